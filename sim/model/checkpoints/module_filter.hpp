// The list of modules that a quantiser left alone: names, globs and `re:` expressions.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/value.hpp"

namespace re2 {
class RE2;
}

namespace rackcast {

class ModuleFilter {
 public:
  explicit ModuleFilter(const Value& patterns);

  /// `module` is a path inside the layer, such as "self_attn.o_proj".
  bool excludes(int layer, std::string_view module) const;
  bool excludes_head() const;

 private:
  static constexpr int any_layer = -1;

  void add_glob(std::string_view pattern);
  void add_expression(const Value& pattern);
  bool matches(int layer, const std::string& path) const;

  /// Lists run to thousands of entries, most of which name one layer.
  std::multimap<int, std::string> globs_by_layer_;
  std::vector<std::shared_ptr<const re2::RE2>> expressions_;
};

}  // namespace rackcast
