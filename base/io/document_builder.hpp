// Turns a parser's events into a Value, giving each part its place and enforcing the limits.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/value.hpp"

namespace rackcast {

class DocumentBuilder {
 public:
  explicit DocumentBuilder(std::string file) : file_(std::move(file)) {}

  /// Whether the next event names a map's key.
  bool wants_key() const;
  void key(std::string name, int line);
  void open(Value::Kind kind, int line);
  /// These return the finished value, which holds until the next event.
  const Value& close();
  const Value& add(Value value, int line);
  /// Counts a copy of `value` against the limits before it is made.
  void count_copy(const Value& value, int line, std::size_t depth = 0);
  [[noreturn]] void fail(int line, const std::string& message) const;

  Value take() { return std::move(root_); }

 private:
  struct Frame {
    Value::Kind kind = Value::Kind::map;
    Place place;
    std::vector<Value> items;
    std::vector<Value::Entry> entries;
    std::set<std::string> keys;
    std::optional<std::string> key;
    int key_line = 0;
  };

  Place next_place(int line) const;
  void count(std::size_t bytes, std::size_t depth, int line);
  const Value& attach(Value value);

  std::string file_;
  std::vector<Frame> frames_;
  Value root_;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace rackcast
