#include "base/settings/types.hpp"

#include <fmt/core.h>

#include <tuple>

#include "base/text.hpp"

namespace rackcast::schema {

Value ref(std::string_view name) {
  return Value::map({{"$ref", "#/definitions/" + std::string(name)}});
}
Value type(const Value& name) { return Value::map({{"type", name}}); }
Value any_of(std::vector<Value> forms) {
  return Value::map({{"anyOf", Value::list(std::move(forms))}});
}
Value list_of(const Value& item) { return type("array").set("items", item); }

Value described(const Value& form, std::string_view help) {
  Value all = help.empty() ? Value::map() : Value::map({{"description", help}});
  all.merge(form);
  return all;
}

Value preset(EmbeddedFolder presets, Value map) {
  const Value name = type("string").set("examples", Value::list_of(presets, &EmbeddedFile::name));
  map.set_path("properties.preset",
               described(name, "What the other keys override: a preset or a file"));
  return any_of({name, std::move(map)});
}

}  // namespace rackcast::schema

namespace rackcast::setting {
namespace {

const auto as_it_is = [](const auto& value) { return Value(value); };

/// The accessor that gives an Amount.
template <typename Amount>
constexpr auto amount_of = std::get<Amount (Value::*)() const>(
    std::tuple{&Value::as_duration, &Value::as_bytes, &Value::as_bandwidth, &Value::as_flop_rate,
               &Value::as_power});

}  // namespace

bool same(const Value& a, const Value& b) { return to_json(a, false) == to_json(b, false); }

Type<bool> flag() { return {&Value::as_bool, as_it_is, schema::type("boolean")}; }
Type<std::string> text() { return {&Value::as_text, as_it_is, schema::type("string")}; }
Type<Value> unread(Value form) { return {as_it_is, as_it_is, std::move(form)}; }

Type<int> whole(int low, int high) {
  return {[=](const Value& v) { return v.as_int(low, high); }, as_it_is, schema::ref("number")};
}

Type<std::int64_t> whole64(std::int64_t low, std::int64_t high) {
  return {[=](const Value& v) { return v.as_integer(low, high); }, as_it_is, schema::ref("number")};
}

Type<double> number(double low, double high) {
  return {[=](const Value& v) { return v.as_number(low, high); }, as_it_is, schema::ref("number")};
}

Type<double> share(double low, double high) {
  return {[=](const Value& v) { return v.as_share(low, high); }, as_it_is, schema::ref("share")};
}

Type<std::string> one_of(std::vector<std::string_view> names) {
  Value form = Value::map({{"enum", Value::list_of(names)}});
  return {[all = std::move(names)](const Value& v) { return std::string(all[v.as_choice(all)]); },
          as_it_is, std::move(form)};
}

template <typename Amount>
Type<Amount> quantity(std::string_view unit, double low, double high) {
  const auto read = [=](const Value& given) {
    const Amount amount = (given.*amount_of<Amount>)();
    if (amount.value >= low && amount.value <= high) return amount;
    given.fail(fmt::format("{} is out of range; give between {} and {}", to_text(amount),
                           to_text(Amount(low)), to_text(Amount(high))));
  };
  const auto write = [suffix = " " + std::string(unit)](Amount amount) {
    constexpr int exact_digits = 15;
    return number_text(amount / (Value("1" + suffix).*amount_of<Amount>)(), exact_digits) + suffix;
  };
  return {read, write, schema::ref("quantity")};
}
template Type<Duration> quantity(std::string_view, double, double);
template Type<Bytes> quantity(std::string_view, double, double);
template Type<Bandwidth> quantity(std::string_view, double, double);
template Type<FlopRate> quantity(std::string_view, double, double);
template Type<Power> quantity(std::string_view, double, double);

}  // namespace rackcast::setting
