// The schema is generated from the loaders' own tables, so only its assembly is checked here.
#include <set>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/text.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

void gather_references(const Value& part, std::set<std::string>& references) {
  if (const Value* reference = part.find("$ref")) references.insert(reference->as_text());
  if (part.is_list()) {
    for (const Value& item : part.items()) gather_references(item, references);
  } else if (part.is_map()) {
    for (const auto& [key, child] : part.entries()) gather_references(child, references);
  }
}

Value printed_schema() { return parse_json(shell("rackcast show schema").out, "schema"); }

TEST(Schema, TheStarterNamesTheCopyThatTheBuildWrote) {
  const std::string copy = binary_path("scenario.schema.json");
  EXPECT_TRUE(read_text(copy) == shell("rackcast show schema").out);
  EXPECT_TRUE(contains(shell("rackcast init -").out, "/scenario.schema.json\n"));
}

TEST(Schema, DefinesJustThePartsThatItRefersTo) {
  const Value schema = printed_schema();
  std::set<std::string> referred;
  gather_references(schema, referred);
  std::set<std::string> defined;
  for (const auto& [name, part] : schema.at("definitions").entries())
    defined.insert("#/definitions/" + name);
  EXPECT_EQ(referred, defined);
}

TEST(Schema, OffersThePresetsAsExamples) {
  const Value schema = printed_schema();
  const Value presets = parse_json(shell("rackcast show --format json").out, "presets");
  ASSERT_EQ(presets.entries().size(), 5U);
  for (const auto& [kind, names] : presets.entries()) {
    EXPECT_TRUE(contains(to_json(schema.at("definitions").at(kind), false),
                         "\"examples\":" + std::string(trim(to_json(names, false)))));
  }
}

}  // namespace
}  // namespace rackcast::testing
