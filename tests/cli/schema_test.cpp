// The loaders answer an unknown key or choice with all that they know. So a nonsense word, tried
// wherever the schema has a closed list, shows whether the two agree.
#include <algorithm>
#include <array>
#include <set>

#include "base/document.hpp"
#include "base/text.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

using SchemaWords = std::set<std::string>;
/// Keys from the top of a scenario down; "[]" stands for a list's item.
using SchemaPath = std::vector<std::string>;

constexpr std::string_view nonsense_word = "zzzzzzzzzzzz";

struct ClosedList {
  SchemaPath path;
  SchemaWords words;
  bool is_keys = false;  ///< Else the choices of a value.
};

/// Visits each definition once, by the first path that leads to it.
class SchemaWalk {
 public:
  SchemaWalk() { visit(schema_, {}); }

  const Value& definition(std::string_view name) const {
    return schema_.at("definitions").at(name);
  }
  const std::vector<ClosedList>& lists() const { return lists_; }
  std::size_t unreached() const {
    return schema_.at("definitions").entries().size() - seen_.size();
  }

 private:
  static SchemaPath below(SchemaPath path, std::string key) {
    path.push_back(std::move(key));
    return path;
  }

  void visit_object(const Value& node, const SchemaPath& path) {
    const Value* others = node.find("additionalProperties");
    const Value* properties = node.find("properties");
    if (others != nullptr && others->is_map()) visit(*others, below(path, "name"));
    if (properties == nullptr) return;
    ClosedList keys{path, {}, true};
    for (const auto& [key, property] : properties->entries()) {
      keys.words.insert(key);
      visit(property, below(path, key));
    }
    if (others != nullptr && !others->is_map()) lists_.push_back(keys);
  }

  void visit(const Value& node, const SchemaPath& path) {
    if (const Value* reference = node.find("$ref")) {
      const std::string name = reference->as_text().substr(reference->as_text().rfind('/') + 1);
      if (seen_.insert(name).second) visit(definition(name), path);
    }
    if (const Value* forms = node.find("anyOf")) {
      for (const Value& form : forms->items()) visit(form, path);
    }
    if (const Value* choices = node.find("enum")) {
      ClosedList& list = lists_.emplace_back(ClosedList{path});
      for (const Value& choice : choices->items()) list.words.insert(choice.as_text());
    }
    if (const Value* item = node.find("items")) visit(*item, below(path, "[]"));
    visit_object(node, path);
  }

  Value schema_ = load_document(source_path("schema/scenario.schema.json"));
  SchemaWords seen_;
  std::vector<ClosedList> lists_;
};

/// What a scenario must hold besides, before the loader looks at a path.
Value context_of(const std::string& path) {
  constexpr auto contexts = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"cluster.scale_out.switches", "cluster: {scale_out: {kind: graph}}"},
      {"cluster.scale_out.links",
       "cluster: {scale_out: {kind: graph, switches: [{name: a, nodes: [0]}]}}"},
      {"deployment.prefill", "deployment: {decode: {}}"},
      {"workload.columns", "workload: {trace: trace.csv, input_tokens: null, output_tokens: null}"},
      {"workload.uncounted_rows",
       "workload: {trace: trace.csv, input_tokens: null, output_tokens: null}"},
      {"workload.time_unit",
       "workload: {trace: trace.csv, input_tokens: null, output_tokens: null}"},
      {"workload.date_order",
       "workload: {trace: trace.csv, input_tokens: null, output_tokens: null}"},
  });
  Value scenario = yaml(
      "{model: {preset: llama-3.1-8b}, cluster: {preset: hgx-h200}, candidates: [hgx-h200], slo: "
      "{ttft: {mean: 1 s}}, workload: {rate: 1, requests: 2, input_tokens: 8, output_tokens: 2}}");
  for (const auto& [start, context] : contexts) {
    if (path.starts_with(start)) scenario.merge(yaml(context));
  }
  return scenario;
}

std::string command_reading(const std::string& path) {
  if (path.starts_with("search")) return "shapes --search";
  const bool sized =
      path.starts_with("sizing") || path.starts_with("prices") || path.starts_with("candidates");
  return sized ? "size" : "run";
}

/// What the program says to the nonsense word in the list's place.
std::string refusal_at(const ClosedList& list) {
  const std::string path = join(list.path, ".");
  Value probe = list.is_keys ? Value().set(nonsense_word, 1) : Value(nonsense_word);
  for (std::size_t depth = list.path.size(); depth-- > 0;) {
    const std::string& key = list.path[depth];
    if (depth == 1 && list.path.front() == "candidates") probe.set("cluster", "hgx-h200");
    probe = key == "[]" ? Value::list({probe}) : Value().set(key, probe);
  }
  Value scenario = context_of(path);
  scenario.merge(probe);
  const Scratch scratch;
  scratch.write("trace.csv", "input_tokens,output_tokens\n8,2\n");
  return shell("rackcast " + command_reading(path) + " " +
               scratch.write("probe.json", to_json(scenario)))
      .err;
}

TEST(Schema, ListsTheKeysAndChoicesThatTheLoadersKnow) {
  const SchemaWalk walk;
  EXPECT_EQ(walk.unreached(), 0U);
  ASSERT_GT(walk.lists().size(), 40U);
  for (ClosedList list : walk.lists()) {
    const std::string refusal = refusal_at(list);
    SCOPED_TRACE(join(list.path, ".") + ": " + refusal);
    constexpr std::string_view opening = "use one of: ";
    const std::size_t start = refusal.find(opening);
    EXPECT_NE(start, std::string::npos);
    if (start == std::string::npos) continue;
    SchemaWords known;
    for (const std::string_view word :
         split(std::string_view(refusal).substr(start + opening.size()), ','))
      known.emplace(trim(word));
    // A preset is resolved, and its key removed, before most loaders check the others.
    if (list.words.contains("preset")) known.insert("preset");
    EXPECT_EQ(list.words, known);
  }
}

TEST(Schema, OffersOnlyPresetsThatExist) {
  const SchemaWalk walk;
  const std::string presets = shell("rackcast show --format json").out;
  for (const std::string kind : {"model", "gpu", "cluster", "engine"}) {
    for (const Value& name : walk.definition(kind + "_name").at("examples").items())
      EXPECT_TRUE(contains(presets, '"' + name.as_text() + '"'));
  }
}

}  // namespace
}  // namespace rackcast::testing
