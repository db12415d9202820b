// The keys that describe made-up requests, read and written.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "sim/workload/workload_settings.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_classes = 256;

Setting<RequestClass> system_prompt_setting() {
  using namespace setting;
  const auto tokens = whole(0, most_request_tokens);
  const Settings<RequestClass> map{
      {"tokens", &RequestClass::system_prompt_tokens, tokens, "In each prompt", required},
      {"count", &RequestClass::system_prompts, whole(1, 1'000'000'000), "Equally popular prompts"}};
  return {"system_prompt", schema::any_of({tokens.schema, map.schema()}),
          "Shared tokens in front of each prompt",
          [=](const Value& spec, RequestClass& kind) {
            kind = map.read(spec.is_map() ? spec : Value::map({{"tokens", spec}}), kind);
          },
          [=](const RequestClass& kind) {
            return kind.system_prompt_tokens > 0 ? map.describe(kind) : Value();
          }};
}

const Settings<RequestClass>& class_settings() {
  static const auto table =
      request_settings() +
      Settings<RequestClass>{{"share", &RequestClass::share, setting::number(0, 1e12),
                              "Relative to the other classes"}};
  return table;
}

const Settings<ClassTerms>& terms_settings() {
  using namespace setting;
  static const Settings<ClassTerms> table{
      {"priority", &ClassTerms::priority, whole(-1'000'000, 1'000'000), "A lower number goes first",
       omit_default},
      {"slo", &ClassTerms::slo, unread(schema::ref("slo")), "Limits for this class alone"}};
  return table;
}

std::vector<std::string_view> class_keys() {
  std::vector keys(class_settings().keys().begin(), class_settings().keys().end());
  keys.insert(keys.end(), terms_settings().keys().begin(), terms_settings().keys().end());
  return keys;
}

RequestClass read_class(Value own, const Value& workload) {
  for (const std::string_view key : request_settings().keys()) {
    if (own.find(key) == nullptr) own.set(key, workload.or_null(key));
  }
  const RequestClass kind = class_settings().read_among(own);
  if (kind.turns.high == 1 && kind.cached_tokens > kind.system_prompt_tokens + kind.input.high) {
    own.at("cached_tokens")
        .fail("is more than any prompt holds; cached tokens are a part of input_tokens");
  }
  return kind;
}

/// `classes` is a map by name, or a list whose items have a `name`.
std::vector<Value::Entry> named_classes(const Value& classes) {
  if (classes.is_map()) return classes.entries();
  std::vector<Value::Entry> entries;
  for (const Value& item : classes.items()) entries.push_back({item.at("name").as_text(), item});
  for (Value::Entry& entry : entries) entry.value.erase("name");
  return entries;
}

}  // namespace

const Settings<RequestClass>& request_settings() {
  using namespace setting;
  using Kind = RequestClass;
  static const Settings<Kind> table{
      {"input_tokens", &Kind::input, lengths_up_to(most_request_tokens), "Of a prompt", required},
      {"output_tokens", &Kind::output, lengths_up_to(most_request_tokens), "Of a reply", required},
      {"cached_tokens", &Kind::cached_tokens, whole(0, most_request_tokens),
       "Leading prompt tokens whose KV is already there", omit_default},
      system_prompt_setting(),
      {"turns", &Kind::turns, lengths_up_to(10'000), "Requests in a session", omit_default},
      {"think_time", &Kind::think_time, exact_time({}, seconds(86400)),
       "Mean wait between a reply and that user's next request", omit_default}};
  return table;
}

void read_request_classes(const Value& spec, Workload& workload) {
  const Value* classes = spec.find("classes");
  if (classes == nullptr) return workload.classes.push_back(read_class(spec, spec));
  for (const auto& [name, item] : named_classes(*classes)) {
    if (workload.classes.size() == most_classes)
      classes->fail(fmt::format("more classes than the limit of {}", most_classes));
    if (std::ranges::count(workload.class_names, name) > 0) item.fail("two classes have this name");
    item.allow_keys(class_keys());
    workload.class_names.push_back(name);
    workload.classes.push_back(read_class(item, spec));
    workload.class_terms.push_back(terms_settings().read_among(item));
  }
  if (std::ranges::none_of(workload.classes, [](const auto& kind) { return kind.share > 0; }))
    classes->fail("expected at least one class with a share above 0");
}

void read_terms_of_trace_classes(const Value& classes, Workload& workload) {
  const std::vector<std::string_view> names(workload.class_names.begin(),
                                            workload.class_names.end());
  if (names.empty()) {
    classes.fail(
        "needs a trace that has classes; name its column with workload.columns.class, or remove "
        "`trace` to make requests up");
  }
  workload.class_terms.resize(names.size());
  for (const auto& [name, item] : named_classes(classes)) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) item.fail("the trace has no such class; " + suggest(name, names));
    workload.class_terms[found - names.begin()] = terms_settings().read(item);
  }
}

void describe_request_classes(const Workload& workload, Value& spec) {
  if (workload.class_names.empty() && !workload.replay)
    return spec.merge(request_settings().describe(workload.classes.at(0)));
  Value classes;
  for (std::size_t index = 0; index < workload.class_terms.size(); ++index) {
    Value one = workload.replay ? Value::map() : class_settings().describe(workload.classes[index]);
    one.merge(terms_settings().describe(workload.class_terms[index]));
    if (!one.entries().empty()) classes.set(workload.class_names.at(index), one);
  }
  if (!classes.is_null()) spec.set("classes", classes);
}

Value request_classes_schema() {
  Value one = class_settings().schema();
  one.merge(terms_settings().schema());
  return schema::type("object").set("additionalProperties", one);
}

}  // namespace rackcast
