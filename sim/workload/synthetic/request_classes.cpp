#include "sim/workload/synthetic/request_classes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace rackcast {
namespace {

constexpr std::size_t most_classes = 256;
constexpr int most_turns = 10'000;
constexpr Duration longest_think_time = seconds(86400);

void read_system_prompt(const Value& spec, RequestClass& kind) {
  if (!spec.is_map()) {
    kind.system_prompt_tokens = spec.as_int(0, most_request_tokens);
    return;
  }
  spec.allow_keys({"tokens", "count"});
  kind.system_prompt_tokens = spec.at("tokens").as_int(0, most_request_tokens);
  if (const Value* count = spec.find("count"))
    kind.system_prompts = count->as_int(1, 1'000'000'000);
}

RequestClass read_class(const Value& own, const Value& workload) {
  const auto find = [&](std::string_view key) {
    return own.find(key) != nullptr ? own.find(key) : workload.find(key);
  };
  const auto lengths = [&](std::string_view key) {
    return read_lengths(find(key) != nullptr ? *find(key) : own.at(key), most_request_tokens);
  };
  RequestClass kind{.input = lengths("input_tokens"), .output = lengths("output_tokens")};
  if (const Value* share = find("share")) kind.share = share->as_number(0, 1e12);
  if (const Value* prompt = find("system_prompt")) read_system_prompt(*prompt, kind);
  if (const Value* turns = find("turns")) kind.turns = read_lengths(*turns, most_turns);
  if (const Value* cached = find("cached_tokens")) {
    kind.cached_tokens = cached->as_int(0, most_request_tokens);
    if (kind.turns.high == 1 && kind.cached_tokens > kind.system_prompt_tokens + kind.input.high) {
      cached->fail("is more than any prompt holds; cached tokens are a part of input_tokens");
    }
  }
  if (const Value* think = find("think_time")) {
    kind.think_time = think->as_duration();
    if (kind.think_time > longest_think_time) think->fail("expected at most 24 h");
  }
  return kind;
}

Value described_class(const RequestClass& kind) {
  Value map = Value::map(
      {{"input_tokens", describe(kind.input)}, {"output_tokens", describe(kind.output)}});
  if (kind.cached_tokens > 0) map.set("cached_tokens", kind.cached_tokens);
  if (kind.system_prompt_tokens > 0) {
    map.set("system_prompt",
            Value::map({{"tokens", kind.system_prompt_tokens}, {"count", kind.system_prompts}}));
  }
  if (kind.turns.high > 1) map.set("turns", describe(kind.turns));
  if (kind.think_time.value > 0)
    map.set("think_time", Value(kind.think_time.value).as_text() + " s");
  return map;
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

std::span<const std::string_view> request_class_keys() {
  static constexpr auto keys =
      std::to_array<std::string_view>({"share", "input_tokens", "output_tokens", "cached_tokens",
                                       "system_prompt", "turns", "think_time"});
  return keys;
}

void read_request_classes(const Value& spec, Workload& workload) {
  const Value* classes = spec.find("classes");
  if (classes == nullptr) return workload.classes.push_back(read_class(spec, spec));
  for (const auto& [name, item] : named_classes(*classes)) {
    if (workload.classes.size() == most_classes) {
      classes->fail(fmt::format("more classes than the limit of {}", most_classes));
    }
    if (std::ranges::count(workload.class_names, name) > 0) item.fail("two classes have this name");
    item.allow_keys(request_class_keys());
    workload.class_names.push_back(name);
    workload.classes.push_back(read_class(item, spec));
  }
  if (std::ranges::none_of(workload.classes, [](const auto& kind) { return kind.share > 0; })) {
    classes->fail("expected at least one class with a share above 0");
  }
}

void describe_request_classes(const Workload& workload, Value& spec) {
  if (workload.class_names.empty()) return spec.merge(described_class(workload.classes.at(0)));
  Value classes = Value::map();
  for (std::size_t index = 0; index < workload.classes.size(); ++index) {
    const RequestClass& kind = workload.classes[index];
    classes.set(workload.class_names.at(index), described_class(kind).set("share", kind.share));
  }
  spec.set("classes", classes);
}

}  // namespace rackcast
