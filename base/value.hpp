// A document tree: what YAML and JSON are read into and what results are written from.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/units.hpp"

namespace rackcast {

/// Maps keep their order. A value read from a file knows its place, and every `as_...` accessor
/// throws an InputError there when the value is of another kind or out of range.
class Value {
 public:
  enum class Kind : std::uint8_t { null, boolean, number, text, list, map };
  struct Entry;

  Value();
  ~Value();
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;

  Value(bool flag);
  Value(double number);
  template <std::integral Integer>
  Value(Integer number) : Value(static_cast<double>(number)) {}
  Value(std::string text);
  Value(std::string_view text);
  Value(const char* text);
  template <typename T>
  Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}

  static Value list(std::vector<Value> items = {});
  /// A list of each item as `convert` gives it.
  template <typename Items, typename Convert = std::identity>
  static Value list_of(const Items& items, Convert convert = {}) {
    Value all = list();
    for (const auto& item : items) all.push(std::invoke(convert, item));
    return all;
  }
  /// `Value::map({{"gpus", 8}, {"name", "h200"}})`
  static Value map(std::initializer_list<Entry> entries);
  static Value map();
  /// The keys must differ.
  static Value from_entries(std::vector<Entry> entries);
  /// An unquoted YAML scalar: a number or a flag where it spells one. `as_text` keeps the spelling.
  static Value from_plain(std::string spelling);

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::null; }
  bool is_number() const { return kind_ == Kind::number; }
  bool is_finite_number() const;
  bool is_text() const { return kind_ == Kind::text; }
  bool is_list() const { return kind_ == Kind::list; }
  bool is_map() const { return kind_ == Kind::map; }

  const Place& place() const { return place_; }
  void set_place(Place place) { place_ = std::move(place); }
  [[noreturn]] void fail(const std::string& message) const;
  /// Fails on a spelling such as "2.000". For counts and sums of money, which have no thousandths.
  void refuse_grouping_point() const;

  bool as_bool() const;
  /// Any scalar as text.
  std::string as_text() const;
  /// Finite and within the bounds. Text such as "128k" and "1e6" counts as a number.
  double as_number(double low = -1e300, double high = 1e300) const;
  std::int64_t as_integer(std::int64_t low, std::int64_t high) const;
  /// 0.2 or "20%".
  double as_share(double low, double high) const;
  int as_int(int low, int high) const { return static_cast<int>(as_integer(low, high)); }
  /// The index of this text among `names`; the error suggests the nearest.
  std::size_t as_choice(std::span<const std::string_view> names) const;
  /// Quantities need their unit ("400 Gb/s", never "400") and are not negative.
  Duration as_duration() const;
  Bytes as_bytes() const;
  Bandwidth as_bandwidth() const;
  FlopRate as_flop_rate() const;
  Power as_power() const;

  const std::vector<Value>& items() const;
  const std::vector<Entry>& entries() const;
  /// Null where this is no map, or the key is absent or holds null.
  const Value* find(std::string_view key) const;
  /// Follows a dotted path.
  const Value* find_path(std::string_view path) const;
  /// Fails with "missing key" where `find` gives null.
  const Value& at(std::string_view key) const;
  /// A null value where the key is absent.
  const Value& or_null(std::string_view key) const;
  /// Fails unless this is a map whose keys are all among `known`; suggests the nearest.
  void allow_keys(std::span<const std::string_view> known) const;
  void allow_keys(std::initializer_list<std::string_view> known) const;

  /// `set` turns a null into a map and `push` turns it into a list. Both return `*this`.
  Value& set(std::string_view key, Value value);
  Value& push(Value value);
  /// Makes maps along a dotted path. A text on the way becomes `{preset: text}`.
  void set_path(std::string_view path, Value value);
  void erase(std::string_view key);
  /// Lays `overrides` over this value: maps merge key by key, anything else is replaced. So is
  /// an inner map where the override names a `preset` of its own.
  void merge(const Value& overrides);

 private:
  Value* slot(std::string_view key);
  void merge_entry(const Entry& entry);

  Kind kind_ = Kind::null;
  double number_ = 0;
  std::string text_;
  std::vector<Value> items_;
  std::vector<Entry> entries_;
  Place place_;
};

struct Value::Entry {
  std::string key;
  Value value;
};

}  // namespace rackcast
