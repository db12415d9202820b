#include "base/document.hpp"

#include <fmt/core.h>

#include <array>

#include "base/math/random.hpp"
#include "base/presets.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

std::string compact(const Value& value) { return to_json(value, false); }

Value random_document(Random& random, int depth) {
  constexpr auto texts =
      std::to_array<const char*>({"", "yes", "null", "1e3", "12", "a: b", "- x", " a", "#",
                                  "é\"\\\n\t", "400 Gb/s", "~", "<<"});
  const auto text = [&] { return texts.at(random.integer(0, texts.size() - 1)); };
  const auto kind = random.integer(0, depth > 0 ? 5 : 3);
  if (kind == 0) return random.uniform() < 0.5 ? Value() : Value(true);
  if (kind == 1) return random.normal() * 1e6;
  if (kind <= 3) return text();
  Value value = kind == 4 ? Value::list() : Value::map();
  for (auto count = random.integer(0, 4); count > 0; --count) {
    const Value part = random_document(random, depth - 1);
    kind == 4 ? value.push(part) : value.set(text(), part);
  }
  return value;
}

TEST(Document, WhatIsWrittenReadsBack) {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    const Value value = random_document(random, 3);
    EXPECT_EQ(compact(yaml(to_yaml(value))), compact(value)) << to_yaml(value);
    EXPECT_EQ(compact(parse_json(to_json(value), "test.json")), compact(value));
  }
}

TEST(Document, ADuplicateKeyIsRefusedAtItsLine) {
  EXPECT_TRUE(contains(error_of([] { yaml("a: 1\nb: 2\na: 3"); }), "test.yaml:3: the key 'a'"));
  EXPECT_TRUE(contains(error_of([] { parse_json("{\"a\": 1,\n\"a\": 2}", "f"); }), "f:2: the key"));
}

TEST(Document, AliasesAndMergeKeysExpand) {
  EXPECT_EQ(compact(yaml("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}").at("b")), "{\"q\":3,\"p\":1}\n");
}

TEST(Document, AnAliasBombIsRefused) {
  std::string text = fmt::format("a0: &a0 {}\n", std::string(50'000, 'x'));
  for (int level = 1; level < 30; ++level) {
    text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", level, level - 1);
  }
  EXPECT_TRUE(contains(error_of([&] { yaml(text); }), "larger than the limit"));
  EXPECT_TRUE(contains(error_of([] { yaml("&a [*a]"); }), "its own anchor"));
}

TEST(Document, DeepNestingIsRefused) {
  for (const std::size_t depth : {100, 1'000'000}) {
    const std::string text = std::string(depth, '[') + std::string(depth, ']');
    EXPECT_TRUE(contains(error_of([&] { yaml(text); }), "64 levels"));
    EXPECT_TRUE(contains(error_of([&] { parse_json(text, "f"); }), "64 levels"));
  }
}

TEST(Document, OnlyOneDocumentIsTaken) {
  EXPECT_EQ(yaml("---\na: 1\n...\n").at("a").as_number(), 1);
  EXPECT_TRUE(contains(error_of([] { yaml("a: 1\n---\nb: 2\n"); }), "second YAML document"));
  EXPECT_THROW(yaml("{a: 1},"), InputError);
}

TEST(Document, JsonTakesWhatPythonWrites) {
  const Value value = parse_json("{\"a\": [NaN, -Infinity,],\n\"NaN\": \"Infinity\"}", "f", 7);
  EXPECT_EQ(compact(value), "{\"a\":[null,null],\"NaN\":\"Infinity\"}\n");
  EXPECT_EQ(value.at("NaN").place().line, 8);
  EXPECT_TRUE(contains(error_of([] { parse_json("{\n\"a\" 1}", "f"); }), "f:2: not valid JSON"));
  EXPECT_EQ(compact(Value(std::numeric_limits<double>::infinity())), "null\n");
}

TEST(Document, BytesThatAreNotUtf8AreWrittenAsValidJson) {
  EXPECT_EQ(compact("caf\xE9"), "\"caf\uFFFD\"\n");
  for (const auto* bytes : {"\xED\xBB\xBF", "\xE0\x80\x80", "\xF4\x90\x80\x80", "\xC3"}) {
    EXPECT_TRUE(parse_json(to_json(bytes), "f").is_text());
  }
}

TEST(Document, ASeparatorThatMayPartThousandsIsRefused) {
  for (const auto* text : {"a: [1,024, 8,192]", "a: [1,200, 2,400]", "a: [512, 8,192]",
                           "a: [1,000]", "a: {price: 300,000 USD}"})
    EXPECT_TRUE(contains(error_of([&] { yaml(text); }), "is ambiguous")) << text;
  EXPECT_EQ(yaml("[64,128,256]").items().size(), 3U);
  EXPECT_EQ(yaml("[0.5,100, 2]").items().size(), 3U);
  EXPECT_TRUE(contains(error_of([] { yaml("2.000").as_int(0, 9999); }), "write 2000 or 2"));
  EXPECT_EQ(yaml("2.0").as_int(0, 9999), 2);
  EXPECT_EQ(yaml("2.039").as_number(), 2.039);
  EXPECT_EQ(yaml("1,200").as_int(0, 9999), 1200);
}

TEST(Document, APastedFileReadsLikeATypedOne) {
  const Scratch scratch;
  const Value value = load_document(scratch.write("a.yaml", "```yaml\na:\u00A01\n```\n"));
  EXPECT_EQ(value.at("a").as_number(), 1);
  EXPECT_EQ(value.at("a").place().line, 2);
}

const std::array<EmbeddedFile, 2> toy_presets{{
    {"large", "preset: small\nsize: 8\n"},
    {"small", "size: 1\ngpu: {sms: 4}\nlink: {speed: 5, kind: ring}\n"},
}};

TEST(Presets, AMapOverridesAFileThatOverridesAPreset) {
  const Scratch scratch;
  scratch.write("parts/ours.yaml", "preset: large\nlink: {speed: 6}\n");
  const Value spec =
      load_document(scratch.write("top.yaml", "preset: parts/ours.yaml\ngpu: {memory: 2}\n"));
  const Value resolved = resolve_preset(spec, toy_presets, "toy");
  EXPECT_EQ(compact(resolved),
            compact(yaml("{size: 8, gpu: {sms: 4, memory: 2}, link: {speed: 6, kind: ring}, "
                         "name: ours}")));
  EXPECT_EQ(resolved.find_path("link.speed")->place().file, scratch.path("parts/ours.yaml"));
  EXPECT_TRUE(is_from_preset(resolved.at("size"), "toy"));
}

TEST(Presets, AFileThatIncludesItselfIsRefused) {
  const Scratch scratch;
  const Value spec(scratch.write("loop.yaml", "preset: loop.yaml\n"));
  EXPECT_TRUE(
      contains(error_of([&] { resolve_preset(spec, toy_presets, "toy"); }), "includes itself"));
}

TEST(Presets, AMisspeltNameGetsTheNearest) {
  EXPECT_TRUE(contains(error_of([] { resolve_preset(yaml("smal"), toy_presets, "toy"); }),
                       "did you mean 'small'?"));
}

}  // namespace
}  // namespace rackcast::testing
