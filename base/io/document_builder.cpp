#include "base/io/document_builder.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_depth = 64;
constexpr std::size_t most_values = 1'000'000;
constexpr std::size_t most_text_bytes = 256'000'000;

}  // namespace

bool DocumentBuilder::wants_key() const {
  return !frames_.empty() && frames_.back().kind == Value::Kind::map && !frames_.back().key;
}

void DocumentBuilder::key(std::string name, int line) {
  Frame& frame = frames_.back();
  if (!frame.keys.insert(name).second) {
    fail(line, fmt::format("the key {} appears twice; keep one", in_quotes(name)));
  }
  frame.key = std::move(name);
  frame.key_line = line;
}

void DocumentBuilder::open(Value::Kind kind, int line) {
  if (wants_key()) fail(line, "a key must be a name, not a list or a map");
  Place place = next_place(line);
  count(place.key.size(), 1, line);
  frames_.push_back({.kind = kind, .place = std::move(place)});
}

const Value& DocumentBuilder::close() {
  Frame frame = std::move(frames_.back());
  frames_.pop_back();
  Value value = frame.kind == Value::Kind::map ? Value::from_entries(std::move(frame.entries))
                                               : Value::list(std::move(frame.items));
  value.set_place(std::move(frame.place));
  return attach(std::move(value));
}

const Value& DocumentBuilder::add(Value value, int line) {
  value.set_place(next_place(line));
  count(value.place().key.size(), 0, line);
  return attach(std::move(value));
}

void DocumentBuilder::count_copy(const Value& value, int line, std::size_t depth) {
  const bool scalar = value.is_text() || value.is_number();
  count(value.place().key.size() + (scalar ? value.as_text().size() : 0), depth, line);
  if (value.is_list()) {
    for (const Value& item : value.items()) count_copy(item, line, depth + 1);
  } else if (value.is_map()) {
    for (const auto& entry : value.entries()) count_copy(entry.value, line, depth + 1);
  }
}

void DocumentBuilder::fail(int line, const std::string& message) const {
  throw InputError({file_, line, frames_.empty() ? "" : frames_.back().place.key}, message);
}

Place DocumentBuilder::next_place(int line) const {
  if (frames_.empty()) return {file_, line, ""};
  const Frame& frame = frames_.back();
  const std::string& parent = frame.place.key;
  if (!frame.key) return {file_, line, fmt::format("{}[{}]", parent, frame.items.size())};
  return {file_, frame.key_line, parent.empty() ? *frame.key : parent + "." + *frame.key};
}

void DocumentBuilder::count(std::size_t bytes, std::size_t depth, int line) {
  bytes_ += bytes;
  if (frames_.size() + depth > most_depth) {
    throw InputError({file_, line, ""},
                     fmt::format("nested deeper than the limit of {} levels", most_depth));
  }
  if (++values_ > most_values || bytes_ > most_text_bytes) {
    throw InputError(
        {file_, line, ""},
        fmt::format("larger than the limit of {} values or {} MB, with aliases expanded",
                    with_commas(most_values), most_text_bytes / 1'000'000));
  }
}

const Value& DocumentBuilder::attach(Value value) {
  if (frames_.empty()) return root_ = std::move(value);
  Frame& frame = frames_.back();
  if (!frame.key) return frame.items.emplace_back(std::move(value));
  frame.entries.push_back({std::move(*frame.key), std::move(value)});
  frame.key.reset();
  return frame.entries.back().value;
}

}  // namespace rackcast
