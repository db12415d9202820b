#include "sim/workload/traces/json_fields.hpp"

#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace rackcast::traces {
namespace {

using simdjson::dom::element;
using simdjson::dom::element_type;

constexpr std::size_t most_remembered_keys = 20'000;
constexpr int most_nesting = 16;

/// A fraction keeps its point, which tells seconds from milliseconds.
std::string_view scalar_text(element value, std::array<char, 40>& digits) {
  char* const first = digits.data();
  char* const last = first + digits.size();
  switch (value.type()) {
    case element_type::STRING:
      return trim(value.get_string().value_unsafe());
    case element_type::INT64:
      return {first, std::to_chars(first, last, value.get_int64().value_unsafe()).ptr};
    case element_type::UINT64:
      return {first, std::to_chars(first, last, value.get_uint64().value_unsafe()).ptr};
    case element_type::BOOL:
      return value.get_bool().value_unsafe() ? "true" : "false";
    case element_type::DOUBLE: {
      const double number = value.get_double().value_unsafe();
      if (std::abs(number) > 1e20 || (number != 0 && std::abs(number) < 1e-9))
        return {first, std::to_chars(first, last, number).ptr};
      char* end = std::to_chars(first, last, number, std::chars_format::fixed).ptr;
      if (number == std::floor(number)) end = std::copy_n(".0", 2, end);
      return {first, end};
    }
    default:
      return {};
  }
}

/// OTLP and Jaeger list attributes as {"key": ..., "value": ...}.
bool is_attribute(element item) {
  return item["key"].is_string() && item["value"].error() == simdjson::SUCCESS;
}

/// OTLP wraps a value in its type, as in {"intValue": "500"}.
element attribute_value(element item) {
  const element value = item["value"].value_unsafe();
  if (!value.is_object()) return value;
  const simdjson::dom::object typed = value.get_object().value_unsafe();
  return typed.size() == 1 ? typed.begin().value() : value;
}

}  // namespace

JsonKey& JsonFields::root() {
  if (key_count_ >= most_remembered_keys) {
    root_ = {};
    key_count_ = 0;
  }
  return root_;
}

JsonKey* JsonFields::key_under(JsonKey& parent, std::string_view name) {
  if (const auto known = parent.keys.find(name); known != parent.keys.end())
    return known->second.get();
  constexpr std::size_t longest_path = 256;
  if (parent.depth == most_nesting || parent.path.size() + name.size() > longest_path)
    return nullptr;
  // Keys that are data, such as user names, are not all kept, but those that mean something are.
  auto key = std::make_unique<JsonKey>();
  key->path = parent.path.empty() ? std::string(name) : parent.path + "." + std::string(name);
  key->name = name;
  key->depth = parent.depth + 1;
  key->column = collector_.columns.match(key->path);
  key->is_foreign =
      is_foreign_key(name) &&
      std::ranges::none_of(collector_.trace.options.columns, [&](const std::string& chosen) {
        return folded_name(chosen).starts_with(folded_name(key->path));
      });
  if (++key_count_ > 10 * most_remembered_keys && !key->column) return nullptr;
  name = key->name;
  return parent.keys.emplace(name, std::move(key)).first->second.get();
}

void JsonFields::fill(simdjson::dom::object object, JsonKey& root, JsonRecord& out) {
  JsonKey** expected = &root.first;
  for (const auto [name, value] : object) {
    if (*expected == nullptr || (*expected)->name != name) *expected = key_under(root, name);
    if (*expected == nullptr) continue;
    JsonKey& key = **expected;
    if (!key.is_foreign) take(value, key, out);
    expected = &key.next;
  }
}

void JsonFields::take(element value, JsonKey& key, JsonRecord& out) {
  if (value.is_object()) return fill(value.get_object().value_unsafe(), key, out);
  if (value.is_array()) return take_list(value.get_array().value_unsafe(), key, out);
  if (!key.column) return;
  // Spelling a fraction is slow, and a duration is of no use.
  constexpr double least_unix_time = 1e9;
  if (key.column->trait == Trait::mostly_duration && value.is_double() &&
      value.get_double().value_unsafe() < least_unix_time)
    return;
  out.record.offer(*key.column, scalar_text(value, key.digits));
}

void JsonFields::take_list(simdjson::dom::array list, JsonKey& key, JsonRecord& out) {
  if (list.size() == 0) return;
  const element first = *list.begin();
  if (key.column && key.column->field == Field::hashes) {
    out.record.offer(*key.column, {});
    BlockHashes& hashes = out.record.listed_hashes;
    hashes.clear();
    for (const element id : list) {
      if (std::uint64_t number = 0; id.get(number) == simdjson::SUCCESS) {
        hashes.push_back(number);
      } else {
        append_hash_ids(scalar_text(id, key.digits), hashes);
      }
    }
  } else if (is_attribute(first)) {
    for (const element item : list) {
      JsonKey* named =
          is_attribute(item) ? key_under(key, item["key"].get_string().value_unsafe()) : nullptr;
      if (named != nullptr) take(attribute_value(item), *named, out);
    }
  } else if (first.is_object()) {
    if (!key.items) key.items = std::make_unique<JsonKey>(JsonKey{.depth = key.depth});
    out.lists.push_back({list, key.items.get(), key.path.find('.') == std::string::npos});
  } else if (list.size() == 1 && key.path.starts_with("fields.") && !first.is_array()) {
    take(first, key, out);  // Elasticsearch returns each field as a list.
  }
}

}  // namespace rackcast::traces
