// YAML into a Value, from yaml-cpp's events so that aliases are counted before they are expanded.
#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <set>
#include <sstream>

#include "base/document.hpp"
#include "base/io/document_builder.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

/// The scanner holds every token of a line of brackets before the first event, at some 200 bytes
/// each, so the depth limit alone does not bound its memory.
constexpr std::size_t most_open_brackets = 10'000;

/// Expands YAML's merge key: `<<: *defaults` supplies the keys that the map itself lacks.
Value with_merge_keys(const Value& value) {
  Value result = value.is_list() ? Value::list_of(value.items(), with_merge_keys) : value;
  if (value.is_map()) {
    std::set<std::string> seen;
    std::vector<Value::Entry> entries;
    const auto keep_first = [&](const Value::Entry& entry) {
      if (seen.insert(entry.key).second) entries.push_back(entry);
    };
    for (const auto& [key, part] : value.entries()) {
      if (key != "<<") keep_first({key, with_merge_keys(part)});
    }
    if (const Value* merged = value.find("<<")) {
      const Value sources = with_merge_keys(merged->is_list() ? *merged : Value::list({*merged}));
      for (const Value& source : sources.items()) {
        for (const auto& entry : source.entries()) keep_first(entry);
      }
    }
    result = Value::from_entries(std::move(entries));
  }
  result.set_place(value.place());
  return result;
}

/// A list or a map that is being read.
struct OpenCollection {
  YAML::anchor_t anchor = YAML::NullAnchor;
  bool is_flow = false;
  int items = 0;
  bool spaced = false;
  std::string_view number;

  /// Finds the thousands separators in `[1,024, 8,192]`, which YAML takes for four items. A comma
  /// before three digits is one if they start with 0, or if the list's other commas have a space.
  /// `at` is where the next item starts in `text`. Empty until there is such a number.
  std::string_view grouped_number(std::string_view text, std::size_t at) {
    constexpr std::string_view digits = "0123456789";
    if (at < 2 || at > text.size() || items++ == 0) return {};
    if (text[at - 1] != ',') spaced = true;
    const std::size_t start = text.find_last_not_of(digits, at - 2) + 1;
    const std::size_t end = std::min(text.find_first_not_of(digits, at), text.size());
    const bool is_grouped = text[at - 1] == ',' && end - at == 3 && start > 0 && start < at - 1 &&
                            at - 1 - start <= 3 && text[start - 1] != '.' && text[start] != '0';
    if (is_grouped && text[at] == '0') return text.substr(start, end - start);
    if (is_grouped && number.empty()) number = text.substr(start, end - start);
    return spaced ? number : "";
  }
};

class YamlEvents : public YAML::EventHandler {
 public:
  YamlEvents(std::string_view text, const std::string& file) : text_(text), builder_(file) {}

  Value take() { return has_merge_key_ ? with_merge_keys(builder_.take()) : builder_.take(); }

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (builder_.wants_key()) builder_.fail(mark.line + 1, "a key is missing before ':' or ','");
    remember(anchor, builder_.add(Value(), mark.line + 1));
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const int line = mark.line + 1;
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) builder_.fail(line, "an alias cannot stand inside its own anchor");
    builder_.count_copy(found->second, line);
    if (builder_.wants_key()) return builder_.key(found->second.as_text(), line);
    builder_.add(found->second, line);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const bool plain = tag == "?";
    if (plain && !open_.empty() && open_.back().is_flow) check_grouping(mark);
    if (builder_.wants_key()) {
      has_merge_key_ = has_merge_key_ || (plain && text == "<<");
      remember(anchor, Value(text));
      return builder_.key(text, mark.line + 1);
    }
    remember(anchor, builder_.add(plain ? Value::from_plain(text) : Value(text), mark.line + 1));
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(Value::Kind::list, mark, anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(Value::Kind::map, mark, anchor, style);
  }
  void OnSequenceEnd() override { OnMapEnd(); }
  void OnMapEnd() override {
    remember(open_.back().anchor, builder_.close());
    open_.pop_back();
  }

 private:
  void open(Value::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor,
            YAML::EmitterStyle::value style) {
    builder_.open(kind, mark.line + 1);
    open_.push_back({anchor, style == YAML::EmitterStyle::Flow});
  }

  void check_grouping(const YAML::Mark& mark) {
    const std::string_view number = open_.back().grouped_number(text_, mark.pos);
    if (number.empty()) return;
    builder_.fail(mark.line + 1,
                  fmt::format("{} is ambiguous, as a comma within brackets starts the next item; "
                              "write {} or {}",
                              in_quotes(number), replace_all(number, ",", ""),
                              replace_all(number, ",", ", ")));
  }

  void remember(YAML::anchor_t anchor, const Value& value) {
    if (anchor == YAML::NullAnchor) return;
    builder_.count_copy(value, value.place().line);
    anchors_[anchor] = value;
  }

  std::string_view text_;
  DocumentBuilder builder_;
  std::map<YAML::anchor_t, Value> anchors_;
  std::vector<OpenCollection> open_;
  bool has_merge_key_ = false;
};

}  // namespace

Value parse_yaml(std::string_view text, const std::string& file) {
  std::size_t open = 0;
  for (const char c : text) {
    if ((c == ']' || c == '}') && open > 0) --open;
    if ((c == '[' || c == '{') && ++open > most_open_brackets)
      throw InputError({file, 0, ""}, "nested deeper than the limit of 64 levels");
  }
  std::istringstream stream{std::string(text)};
  try {
    YAML::Parser parser(stream);
    YamlEvents first(text, file);
    parser.HandleNextDocument(first);
    YamlEvents second(text, file);
    const bool has_second = parser.HandleNextDocument(second);
    if (const Value extra = second.take(); !extra.is_null()) {
      extra.fail("a second YAML document starts here; keep one in each file");
    }
    if (has_second && parser) throw InputError({file, 0, ""}, "not valid YAML after the document");
    Value document = first.take();
    if (document.place().file.empty()) document.set_place({file, 1, ""});
    return document;
  } catch (const YAML::Exception& error) {
    const bool has_tab = text.find("\n\t") != std::string_view::npos;
    throw InputError({file, error.mark.line + 1, ""},
                     "not valid YAML: " + error.msg +
                         (has_tab ? "; indent with spaces, not tabs"
                                  : "; check the indentation, brackets and quotes"));
  }
}

}  // namespace rackcast
