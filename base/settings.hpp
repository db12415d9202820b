// A table that declares each key of a map once; its reader, its description and its JSON Schema
// follow from it.
//
//   const Settings<Fan>& fan_settings() {
//     using namespace setting;  // The types of base/settings/types.hpp.
//     static const Settings<Fan> table{
//         {"blades", &Fan::blades, whole(2, 12), "On one rotor", required},
//         {"mode", &Fan::mode, choice<Mode>({"push", "pull"}), "Which way it blows"},
//         {"spares", &Fan::spares, whole(0, 9), "Kept in store", omit_default},
//         {"motor", motor_settings().inside(&Fan::motor), "A map of its own"},
//         {"cost", schema::ref("quantity"), "Such as 40 USD", read_cost, describe_cost}};
//     return table;
//   }
//
// A key's default is its member's initialiser. Rows are read and described in the table's order.
// For "a preset's name, a file or a map", read what `resolve_preset` gives.
//
// A module exports its part of the scenario's schema as one function, which
// sim/study/scenario_schema.cpp lists under a name. `schema::ref(name)` then stands for that part
// in any table, its own too:
//
//   Value fan_schema() { return schema::preset(fan_presets(), fan_settings().schema()); }
#pragma once

#include <memory>

#include "base/settings/types.hpp"

namespace rackcast {

template <typename T>
class Settings;

/// One key of the map that a T is read from.
template <typename T>
struct Setting {
  using Reader = std::function<void(const Value&, T&)>;
  using Writer = std::function<Value(const T&)>;  ///< Null leaves the key out.

  /// A key with a reader and a writer of its own. Without them the table only knows the key, and
  /// its owner reads it from the map.
  Setting(std::string_view name, const Value& form, std::string_view help, Reader reader = {},
          Writer writer = {}, setting::Presence when = {})
      : key(name),
        schema(schema::described(form, help)),
        read(std::move(reader)),
        write(std::move(writer)),
        presence(when) {}

  /// A key that sets one member, which may be a std::optional. For a member's member, pass
  /// `[](auto& fan) -> auto& { return fan.motor.poles; }`.
  template <typename Member, typename V>
  Setting(std::string_view name, Member member, const setting::Type<V>& type, std::string_view help,
          setting::Presence when = {})
      : Setting(
            name, type.schema, help,
            [member, parse = type.read](const Value& given, T& whole) {
              std::invoke(member, whole) = parse(given);
            },
            [member, bare = setting::Type<V>{{}, type.write}](const T& whole) {
              return bare.describe(std::invoke(member, whole));
            },
            when) {}

  /// A key that holds a map of further keys, which are laid over what T has so far.
  Setting(std::string_view name, const Settings<T>& table, std::string_view help,
          setting::Presence when = {})
      : Setting(
            name, table.schema(), help,
            [=](const Value& given, T& whole) { whole = table.read(given, std::move(whole)); },
            [=](const T& whole) { return table.describe(whole); }, when) {}

  std::string_view key;
  Value schema;
  Reader read;
  Writer write;
  setting::Presence presence;
};

template <typename T>
class Settings {
 public:
  Settings(std::initializer_list<Setting<T>> rows = {}) {
    for (const Setting<T>& row : rows) add(row);
  }
  void add(Setting<T> row) {
    keys_.push_back(row.key);
    rows_.push_back(std::make_shared<const Setting<T>>(std::move(row)));
  }
  /// One map with the keys of both.
  friend Settings operator+(Settings first, const Settings& second) {
    first.rows_.insert(first.rows_.end(), second.rows_.begin(), second.rows_.end());
    first.keys_.insert(first.keys_.end(), second.keys_.begin(), second.keys_.end());
    return first;
  }
  /// The same keys, for a struct that has a T as its member.
  template <typename Outer>
  Settings<Outer> inside(T Outer::*member) const {
    Settings<Outer> table;
    for (const auto& row : rows_) {
      Setting<Outer> moved(row->key, row->schema, {}, {}, {}, row->presence);
      if (row->read)
        moved.read = [=](const Value& given, Outer& o) { row->read(given, o.*member); };
      if (row->write) moved.write = [=](const Outer& outer) { return row->write(outer.*member); };
      table.add(std::move(moved));
    }
    return table;
  }

  std::span<const std::string_view> keys() const { return keys_; }

  /// `start` under the map's keys. An unknown key is refused, with the nearest suggested.
  T read(const Value& map, T start = {}) const {
    map.allow_keys(keys_);
    return read_among(map, std::move(start));
  }
  /// The same for a map that holds the keys of other tables too.
  T read_among(const Value& map, T start = {}) const {
    for (const auto& row : rows_) {
      const Value* given =
          row->presence == setting::required ? &map.at(row->key) : map.find(row->key);
      if (given != nullptr && row->read) row->read(*given, start);
    }
    return start;
  }

  /// A map that `read` reads back.
  Value describe(const T& whole) const {
    const T usual{};
    Value map = Value::map();
    for (const auto& row : rows_) {
      Value value = row->write ? row->write(whole) : Value();
      if (value.is_null()) continue;
      if (row->presence == setting::omit_default && setting::same(value, row->write(usual)))
        continue;
      map.set(row->key, std::move(value));
    }
    return map;
  }

  /// No key is required here, since a preset may supply it.
  Value schema() const {
    Value keys = Value::map();
    for (const auto& row : rows_) keys.set(row->key, row->schema);
    return schema::type("object").set("additionalProperties", false).set("properties", keys);
  }

  /// For a member that is a list of T, or an optional T.
  setting::Type<T> type() const {
    return {[*this](const Value& map) { return read(map); },
            [*this](const T& whole) { return describe(whole); }, schema()};
  }

 private:
  /// Shared, since tables are copied into each other at every start of the program.
  std::vector<std::shared_ptr<const Setting<T>>> rows_;
  std::vector<std::string_view> keys_;
};

}  // namespace rackcast
