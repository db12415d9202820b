// Any bytes as a YAML or JSON file: what loads must come back the same from both writers.
#include "base/document.hpp"

#include "tests/fuzz/harness.hpp"

namespace rackcast::fuzz {

void feed(std::string_view input) {
  const Value document = load_document(as_file(input));
  const std::string json = to_json(document);
  check(must_succeed([&] { return to_json(parse_json(json, "json")); }) == json, "JSON returns");
  // yaml-cpp replaces Unicode's noncharacters, such as U+FFFF.
  for (const auto* bytes : {"\xBF\xBE", "\xBF\xBF", "\xEF\xB7"}) {
    if (json.find(bytes) != std::string::npos) return;
  }
  check(must_succeed([&] { return to_json(parse_yaml(to_yaml(document), "yaml")); }) == json,
        "YAML returns");
  if (input.size() % 2 == 0) {
    check(document.as_bandwidth().value >= 0, "a bandwidth is not negative");
  } else {
    check(document.as_integer(0, 100) <= 100, "a number keeps its bounds");
  }
}

}  // namespace rackcast::fuzz
