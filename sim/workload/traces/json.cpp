// A log as JSON: an object a line, a list of objects, or objects that list the records within them.
#include <deque>

#include "base/document.hpp"
#include "base/text.hpp"
#include "sim/workload/traces/json_fields.hpp"

namespace rackcast::traces {
namespace {

constexpr std::size_t most_object_bytes = 64'000'000;
constexpr auto unfinished = std::string_view::npos;

bool is_json_remark(std::string_view line) {
  return line.starts_with('#') || line.starts_with("//") || is_code_fence(line);
}

/// Finds where an object ends, across lines, so that a list of any length is parsed item by item.
struct BracketDepth {
  int depth = 0;
  bool in_string = false;

  /// The length of `line` up to where the object closes.
  std::size_t find_end(std::string_view line) {
    for (std::size_t at = 0; at < line.size(); ++at) {
      const char c = line[at];
      if (in_string) {
        in_string = c != '"';
        at += c == '\\' ? 1 : 0;
      } else if (c == '/' && line.substr(at).starts_with("//")) {
        break;
      } else {
        in_string = c == '"';
        depth += c == '{' ? 1 : 0;
        if (c == '}' && --depth == 0) return at + 1;
      }
    }
    return unfinished;
  }
};

class JsonLog {
 public:
  JsonLog(LogFile& file, Collector& collector)
      : file_(file), collector_(collector), fields_(collector) {}

  void read() {
    while (find_object()) {
      line_ = file_.lines.line_number();
      // Most logs have one object on each line.
      if (rest_.size() == line_bytes_ && rest_.ends_with('}') &&
          parse(rest_) == simdjson::SUCCESS) {
        rest_ = {};
      } else if (const std::string_view text = take_object(); parse(text) != simdjson::SUCCESS) {
        if (const auto error = parse(as_strict_json(text)); error != simdjson::SUCCESS)
          refuse(fmt::format("not valid JSON: {}", simdjson::error_message(error)));
      }
      read_object(object_, fields_.root(), 0);
    }
  }

 private:
  bool find_object() {
    while (true) {
      rest_ = trim(rest_);
      if (rest_.empty() || is_json_remark(rest_)) {
        if (!file_.lines.next(rest_)) return false;
        line_bytes_ = trim(rest_).size();
      } else if (std::string_view("[],\x1E").find(rest_[0]) != std::string_view::npos) {
        rest_.remove_prefix(1);
      } else {
        return true;
      }
    }
  }

  std::string_view take_object() {
    BracketDepth brackets;
    gathered_.clear();
    while (rest_.starts_with('{') || !gathered_.empty()) {
      const std::size_t end = brackets.find_end(rest_);
      gathered_.append(rest_.substr(0, end)).push_back('\n');
      if (end != unfinished) {
        rest_.remove_prefix(end);
        line_bytes_ = 0;
        return gathered_;
      }
      if (gathered_.size() > most_object_bytes)
        refuse("this object is larger than the limit of 64 MB; write its records one to a line");
      if (brackets.in_string || !file_.lines.next(rest_)) break;
    }
    refuse(R"(not a whole JSON object such as {"input_tokens": 9, "output_tokens": 5})");
  }

  [[noreturn]] void refuse(const std::string& why) const {
    throw InputError({file_.path, line_}, why);
  }

  simdjson::error_code parse(std::string_view text) {
    return parser_.parse(text.data(), text.size()).get(object_);
  }

  /// Returns whether it, or a record within it, has token counts. One that lists such records only
  /// sums them up.
  bool read_object(simdjson::dom::object object, JsonKey& root, std::size_t depth) {
    if (frames_.size() == depth) frames_.emplace_back();
    JsonRecord& frame = frames_[depth];
    Record& record = frame.record;
    record.start(file_.path, line_);
    frame.lists.clear();
    for (const Field field : {Field::arrival, Field::end, Field::session, Field::block_size}) {
      if (depth > 0) record.inherit(frames_[depth - 1].record, field);
    }
    fields_.fill(object, root, frame);
    if (!frame.lists.empty() && read_conversation(object, frame, fields_, collector_)) return true;
    bool lists_requests = false;
    for (const JsonList& list : frame.lists) {
      if (record.has(Field::input) && !list.is_at_top) continue;
      for (const simdjson::dom::element item : list.objects) {
        if (item.is_object())
          lists_requests |= read_object(item.get_object().value_unsafe(), *list.items, depth + 1);
      }
    }
    if (lists_requests) return true;
    // A bare `input` beside no output is some tool's argument.
    if (record.trait(Field::input) == Trait::maybe_text &&
        record.column(Field::output) == nullptr && depth > 0)
      return false;
    if (record.has(Field::input))
      collector_.note_format(is_agent_log(record)         ? "agent log"
                             : record.has(Field::span_id) ? "spans"
                                                          : "JSON");
    collector_.add(record, depth > 0);
    return record.has(Field::input);
  }

  LogFile& file_;
  Collector& collector_;
  JsonFields fields_;
  simdjson::dom::parser parser_;
  simdjson::dom::object object_;
  std::deque<JsonRecord> frames_;  ///< One for each depth.
  std::string_view rest_;          ///< Of the current line.
  std::size_t line_bytes_ = 0;
  std::string gathered_;
  int line_ = 0;
};

}  // namespace

bool is_json(std::string_view start) {
  for (start = trim(start); is_json_remark(start);)
    start = trim(start.substr(std::min(start.find('\n'), start.size())));
  if (start.starts_with('\x1E')) start.remove_prefix(1);
  const std::string_view first = trim(start.substr(start.starts_with('[') ? 1 : 0));
  return first.starts_with('{') ||
         (start.starts_with('[') && (first == "]" || is_json_remark(first)));
}

void read_json(LogFile& file, Collector& collector) { JsonLog(file, collector).read(); }

}  // namespace rackcast::traces
