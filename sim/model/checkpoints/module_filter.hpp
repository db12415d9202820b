// A quantiser's list of modules, such as those that it left alone: names, globs and `re:`
// expressions.
#pragma once

#include <fmt/core.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <map>
#include <string>

#include "base/value.hpp"

namespace rackcast {

class ModuleFilter {
 public:
  explicit ModuleFilter(const Value& patterns) {
    for (const Value& pattern : patterns.items()) {
      const std::string text = pattern.as_text();
      if (text.size() > longest_module_pattern) pattern.fail("too long for a module's name");
      if (text.starts_with("re:")) {
        add_expression(pattern);
      } else {
        add_glob(text);
      }
    }
    if (globs_by_layer_.count(any_layer) > most_open_patterns) {
      patterns.fail(fmt::format("more than the limit of {} patterns that name no single layer",
                                most_open_patterns));
    }
  }

  /// `module` is a path inside the layer, such as "self_attn.o_proj".
  bool lists(int layer, std::string_view module) const {
    return matches(layer, fmt::format("layers.{}.{}", layer, module));
  }

  bool lists_head() const { return matches(any_layer, "lm_head") || matches(any_layer, "head"); }

 private:
  static constexpr int any_layer = -1;
  static constexpr std::size_t longest_module_pattern = 512;
  static constexpr std::size_t most_open_patterns = 1000;
  static constexpr std::size_t most_expressions = 200;

  void add_glob(std::string_view pattern) {
    while (pattern.starts_with("model.") || pattern.starts_with("language_model.") ||
           pattern.starts_with("backbone."))
      pattern.remove_prefix(pattern.find('.') + 1);
    for (const std::string_view other : {"vision", "visual", "audio", "mtp"}) {
      if (pattern.starts_with(other)) return;
    }
    int layer = any_layer;
    if (constexpr std::string_view stack = "layers."; pattern.starts_with(stack)) {
      const std::string_view rest = pattern.substr(stack.size());
      const char* end = std::from_chars(rest.data(), rest.data() + rest.size(), layer).ptr;
      if (rest.substr(end - rest.data()).find_first_of("*?[") == 0) layer = any_layer;
    }
    // A pattern covers a module if it names any run of the parts of its path.
    globs_by_layer_.emplace(layer, fmt::format("*.{}.*", pattern));
  }

  void add_expression(const Value& pattern) {
    if (expressions_.size() == most_expressions)
      pattern.fail(fmt::format("more regular expressions than the limit of {}", most_expressions));
    const RE2& expression = expressions_.emplace_back(pattern.as_text().substr(3), RE2::Quiet);
    if (expression.ok()) return;
    pattern.fail(
        fmt::format("this regular expression is beyond what is read here ({}); list the modules by "
                    "name instead",
                    expression.error()));
  }

  bool matches(int layer, const std::string& path) const {
    const std::string dotted = ".model." + path + ".";
    for (const int key : {any_layer, layer}) {
      const auto [first, last] = globs_by_layer_.equal_range(key);
      for (auto glob = first; glob != last; ++glob) {
        if (fnmatch(glob->second.c_str(), dotted.c_str(), 0) == 0) return true;
      }
    }
    return std::ranges::any_of(expressions_, [&](const RE2& expression) {
      const auto roots = {
          "",         "model.", "language_model.", "language_model.model.", "model.language_model.",
          "backbone."};
      return std::ranges::any_of(roots, [&](const char* root) {
        const std::string name = root + path;
        return expression.Match(name, 0, name.size(), RE2::ANCHOR_START, nullptr, 0);
      });
    });
  }

  /// Lists run to thousands of entries, most of which name one layer.
  std::multimap<int, std::string> globs_by_layer_;
  std::deque<RE2> expressions_;
};

}  // namespace rackcast
