// The types that a setting can have, and the pieces of JSON Schema that describe them.
#pragma once

#include <limits>

#include "base/presets.hpp"

namespace rackcast::schema {

/// "number" (which may be text such as 128k), "quantity" (with its unit), "share", or a module's
/// part of the schema, such as "model".
Value ref(std::string_view name);
/// "string", "boolean" and so on, or a list of them.
Value type(const Value& name);
Value any_of(std::vector<Value> forms);
Value list_of(const Value& item);
Value described(const Value& form, std::string_view help);
/// A preset's name or a file, with the presets as examples; or `map`, which gains the key `preset`.
Value preset(EmbeddedFolder presets, Value map);

}  // namespace rackcast::schema

namespace rackcast::setting {

/// A key may be left out unless it is `required`. With `omit_default`, a description leaves it out
/// where it has its default.
enum Presence : std::uint8_t { ordinary, required, omit_default };

/// Whether two values would be written alike.
bool same(const Value& a, const Value& b);

/// How a V is read and checked, how it is written, and its schema. A module can make its own.
template <typename V>
struct Type {
  std::function<V(const Value&)> read;
  std::function<Value(const V&)> write;  ///< Without one, descriptions leave the key out.
  Value schema;

  Value describe(const V& value) const { return write ? write(value) : Value(); }
  template <typename Held>
  Value describe(const std::optional<Held>& maybe) const {
    return maybe ? describe(*maybe) : Value();
  }
  Type written_by(std::function<Value(const V&)> writer) const {
    return {read, std::move(writer), schema};
  }
};

Type<bool> flag();
Type<std::string> text();
Type<int> whole(int low, int high);
Type<std::int64_t> whole64(std::int64_t low, std::int64_t high);
Type<double> number(double low, double high);
/// 0.2 or "20%".
Type<double> share(double low, double high);
/// A Duration, Bytes, Bandwidth, FlopRate or Power, given in any unit and written in `unit`. The
/// bounds are in SI units.
template <typename Amount>
Type<Amount> quantity(std::string_view unit, double low = 0,
                      double high = std::numeric_limits<double>::infinity());
/// Kept as it is written, for another loader to read.
Type<Value> unread(Value form);
/// One of the names, held as its text.
Type<std::string> one_of(std::vector<std::string_view> names);

/// An enum, whose values have these names in this order.
template <typename Enum>
Type<Enum> choice(std::span<const std::string_view> in_order) {
  const std::vector names(in_order.begin(), in_order.end());
  return {[=](const Value& given) { return static_cast<Enum>(given.as_choice(names)); },
          [=](Enum value) { return names.at(static_cast<std::size_t>(value)); },
          one_of(names).schema};
}
template <typename Enum>
Type<Enum> choice(std::initializer_list<std::string_view> names) {
  return choice<Enum>(std::span(names.begin(), names.size()));
}

template <typename V>
Type<std::vector<V>> list_of(const Type<V>& item) {
  return {[=](const Value& given) {
            std::vector<V> all;
            all.reserve(given.items().size());
            for (const Value& each : given.items()) all.push_back(item.read(each));
            return all;
          },
          [=](const std::vector<V>& all) {
            return item.write ? Value::list_of(all, std::cref(item.write)) : Value();
          },
          schema::list_of(item.schema)};
}

/// A list, or one item by itself.
template <typename V>
Type<std::vector<V>> one_or_list(const Type<V>& item) {
  const Type<std::vector<V>> list = list_of(item);
  return {
      [=](const Value& given) { return list.read(given.is_list() ? given : Value::list({given})); },
      list.write, schema::any_of({item.schema, list.schema})};
}

}  // namespace rackcast::setting
