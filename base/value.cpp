#include "base/value.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/io/local_number.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_path_steps = 64;

std::string described(const Value& value) {
  if (value.is_null()) return "nothing";
  if (value.is_list()) return "a list";
  if (value.is_map()) return "a map";
  return in_quotes(value.as_text());
}

[[noreturn]] void fail_expecting(const Value& value, std::string_view wanted) {
  value.fail(fmt::format("expected {}, found {}", wanted, described(value)));
}

std::optional<std::size_t> list_index(std::string_view step, std::size_t size) {
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(step.data(), step.data() + step.size(), index);
  if (error != std::errc() || end != step.data() + step.size() || index >= size) return {};
  return index;
}

/// An exact match comes first, because foreign files may hold keys that differ only in case.
template <typename Entries>
auto find_entry(Entries& entries, std::string_view key) {
  const auto exact = std::ranges::find(entries, key, &Value::Entry::key);
  if (exact != entries.end()) return exact;
  return std::ranges::find_if(
      entries, [&](const Value::Entry& entry) { return equal_ignoring_case(entry.key, key); });
}

double number_in(const Value& value, double low, double high, bool whole) {
  if (!value.is_number() && !value.is_text()) {
    fail_expecting(value, whole ? "a whole number" : "a number");
  }
  const std::string text = value.as_text();
  if (whole) value.refuse_grouping_point();
  const auto mark = text.find(',') == std::string::npos ? DecimalMark::point : DecimalMark::unknown;
  const LocalNumber number(text, mark, whole);
  if (!number.within(low, high)) number.refuse(value.place(), low, high);
  return number.value();
}

}  // namespace

Value::Value() = default;
Value::~Value() = default;
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;

// Both assignments go through a temporary because `other` may be a part of this value.
Value& Value::operator=(const Value& other) { return *this = Value(other); }

Value& Value::operator=(Value&& other) noexcept {
  Value taken(std::move(other));
  kind_ = taken.kind_;
  number_ = taken.number_;
  text_ = std::move(taken.text_);
  items_ = std::move(taken.items_);
  entries_ = std::move(taken.entries_);
  place_ = std::move(taken.place_);
  return *this;
}

Value::Value(bool flag) : kind_(Kind::boolean), number_(flag ? 1 : 0) {}
Value::Value(double number) : kind_(Kind::number), number_(number) {}
Value::Value(std::string text) : kind_(Kind::text), text_(std::move(text)) {}
Value::Value(std::string_view text) : Value(std::string(text)) {}
Value::Value(const char* text) : Value(std::string(text)) {}

Value Value::list(std::vector<Value> items) {
  Value value;
  value.kind_ = Kind::list;
  value.items_ = std::move(items);
  return value;
}

Value Value::map(std::initializer_list<Entry> entries) { return from_entries(entries); }
Value Value::map() { return from_entries({}); }

Value Value::from_entries(std::vector<Entry> entries) {
  Value value;
  value.kind_ = Kind::map;
  value.entries_ = std::move(entries);
  return value;
}

Value Value::from_plain(std::string spelling) {
  Value value(std::move(spelling));
  const std::string& text = value.text_;
  const bool is_true = text == "true" || text == "True" || text == "TRUE";
  if (is_true || text == "false" || text == "False" || text == "FALSE") {
    value.kind_ = Kind::boolean;
    value.number_ = is_true ? 1 : 0;
  } else if (text.find_first_not_of("0123456789+-.eE") == std::string::npos) {
    if (const auto number = parse_number(text)) {
      value.kind_ = Kind::number;
      value.number_ = *number;
    }
  }
  return value;
}

void Value::fail(const std::string& message) const { throw InputError(place_, message); }

bool Value::is_finite_number() const { return is_number() && std::isfinite(number_); }

void Value::refuse_grouping_point() const {
  // Only what someone typed has a spelling.
  if (!point_may_group(text_)) return;
  fail(fmt::format("{} is ambiguous, as the point may mark decimals or thousands; write {} or {}",
                   in_quotes(text_), replace_all(text_, ".", ""),
                   number_text(*parse_number(text_))));
}

bool Value::as_bool() const {
  if (kind_ == Kind::boolean) return number_ != 0;
  const std::string word = lower_case(text_);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  fail_expecting(*this, "true or false");
}

std::string Value::as_text() const {
  if (is_text() || !text_.empty()) return text_;
  if (kind_ == Kind::boolean) return number_ != 0 ? "true" : "false";
  constexpr int exact_digits = 17;
  if (is_number()) return number_text(number_, exact_digits);
  fail_expecting(*this, "a single value");
}

double Value::as_number(double low, double high) const {
  if (is_number() && number_ >= low && number_ <= high) return number_;
  return number_in(*this, low, high, false);
}

std::int64_t Value::as_integer(std::int64_t low, std::int64_t high) const {
  const double number = number_in(*this, static_cast<double>(low), static_cast<double>(high), true);
  // The largest int64 rounds up as a double, so the bound itself cannot be cast back.
  return number >= static_cast<double>(high) ? high : static_cast<std::int64_t>(number);
}

std::size_t Value::as_choice(std::span<const std::string_view> names) const {
  const std::string given = as_text();
  auto found = std::ranges::find(names, given);
  if (found == names.end()) found = std::ranges::find(names, folded_name(given), folded_name);
  if (found != names.end()) return found - names.begin();
  fail(fmt::format("unknown value {}; {}", in_quotes(given), suggest(given, names)));
}

const std::vector<Value>& Value::items() const {
  if (!is_list()) fail_expecting(*this, "a list");
  return items_;
}

const std::vector<Value::Entry>& Value::entries() const {
  if (!is_map()) fail_expecting(*this, "a map of keys and values");
  return entries_;
}

const Value* Value::find(std::string_view key) const {
  const auto found = find_entry(entries_, key);
  return found == entries_.end() || found->value.is_null() ? nullptr : &found->value;
}

const Value* Value::find_path(std::string_view path) const {
  const Value* value = this;
  for (const std::string_view step : split(path, '.')) {
    const auto index = list_index(step, value->items_.size());
    value = index ? &value->items_[*index] : value->find(step);
    if (value == nullptr) break;
  }
  return value;
}

const Value& Value::or_null(std::string_view key) const {
  static const Value none;
  const Value* found = find(key);
  return found != nullptr ? *found : none;
}

const Value& Value::at(std::string_view key) const {
  if (const Value* found = find(key)) return *found;
  if (!is_map()) fail_expecting(*this, fmt::format("a map with the key '{}'", key));
  fail(fmt::format("missing key '{}'", key));
}

void Value::allow_keys(std::span<const std::string_view> known) const {
  for (const auto& [key, value] : entries()) {
    const std::string_view given = key;
    const auto name =
        std::ranges::find_if(known, [&](auto k) { return equal_ignoring_case(k, given); });
    const Place& place = value.place_.file.empty() ? place_ : value.place_;
    if (name == known.end()) {
      throw InputError(place,
                       fmt::format("unknown key {}; {}", in_quotes(key), suggest(key, known)));
    }
    if (*name != key && find_entry(entries_, *name)->key != key) {
      throw InputError(place, fmt::format("the key '{}' appears twice; keep one", *name));
    }
  }
}

void Value::allow_keys(std::initializer_list<std::string_view> known) const {
  allow_keys(std::span(known.begin(), known.size()));
}

Value* Value::slot(std::string_view key) {
  if (const auto index = list_index(key, items_.size())) return &items_[*index];
  if (is_null()) kind_ = Kind::map;
  if (!is_map()) fail_expecting(*this, "a map of keys and values");
  const auto found = find_entry(entries_, key);
  if (found != entries_.end()) return &found->value;
  entries_.push_back({std::string(key), Value()});
  return &entries_.back().value;
}

Value& Value::set(std::string_view key, Value value) {
  *slot(key) = std::move(value);
  return *this;
}

Value& Value::push(Value value) {
  if (is_null()) kind_ = Kind::list;
  if (!is_list()) fail_expecting(*this, "a list");
  items_.push_back(std::move(value));
  return *this;
}

void Value::set_path(std::string_view path, Value value) {
  if (value.place_.key.empty()) value.place_.key = path;
  const auto steps = split(path, '.');
  if (steps.size() > most_path_steps || std::ranges::any_of(steps, &std::string_view::empty)) {
    value.fail(fmt::format("{} is not a key path such as deployment.tp", in_quotes(path)));
  }
  Value* parent = this;
  for (const std::string_view step : std::span(steps).first(steps.size() - 1)) {
    parent = parent->slot(step);
    if (parent->is_map() || parent->is_list()) continue;
    Value made = parent->is_text() ? map({{"preset", *parent}}) : map();
    made.place_ = value.place_;
    made.place_.key = path.substr(0, step.data() + step.size() - path.data());
    *parent = std::move(made);
  }
  parent->set(steps.back(), std::move(value));
}

void Value::erase(std::string_view key) {
  if (const auto found = find_entry(entries_, key); found != entries_.end()) entries_.erase(found);
}

void Value::merge(const Value& overrides) {
  if (!is_map() || !overrides.is_map()) {
    *this = overrides;
    return;
  }
  if (!overrides.place_.file.empty()) place_ = overrides.place_;
  // New keys are added last, or a large map of them would be searched once for each.
  std::vector<Entry> added;
  for (const Entry& entry : overrides.entries_) {
    if (find_entry(entries_, entry.key) == entries_.end()) {
      added.push_back(entry);
    } else {
      merge_entry(entry);
    }
  }
  std::ranges::move(added, std::back_inserter(entries_));
}

void Value::merge_entry(const Entry& entry) {
  Value& target = *slot(entry.key);
  if (entry.value.find("preset") != nullptr) {
    target = entry.value;
  } else {
    target.merge(entry.value);
  }
}

}  // namespace rackcast
