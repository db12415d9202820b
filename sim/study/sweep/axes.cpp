#include "sim/study/sweep/axes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/text.hpp"

namespace rackcast {
namespace {

/// "100 ms" gives 100 and "ms".
std::pair<double, std::string> amount_and_unit(const Value& value) {
  const std::string text = value.as_text();
  const auto words = split_words(text);
  const auto amount = words.size() == 2 ? parse_number(words[0]) : std::nullopt;
  if (text.ends_with("00")) value.refuse_grouping_point();
  return amount ? std::pair(*amount, std::string(words[1]))
                : std::pair(value.as_number(), std::string());
}

void read_range(const Value& spec, SweptKey& key) {
  spec.allow_keys({"from", "to", "step", "factor", "count"});
  std::tie(key.first, key.unit) = amount_and_unit(spec.at("from"));
  const auto amount = [&](const Value& value) {
    const auto [number, unit] = amount_and_unit(value);
    if (unit != key.unit) value.fail("must have the same unit as `from`");
    return number;
  };
  const double last = amount(spec.at("to"));
  if (spec.entries().size() > 3) spec.fail("give only one of step, factor and count");
  double steps = 0;
  if (const Value* count = spec.find("count")) {
    steps = std::round(count->as_number(2, 1e300)) - 1;
    key.step = (last - key.first) / steps;
  } else if (const Value* factor = spec.find("factor")) {
    key.geometric = true;
    key.step = factor->as_number(0, 1e300);
    steps = std::log(last / key.first) / std::log(key.step);
  } else {
    key.step = spec.find("step") != nullptr ? amount(spec.at("step")) : 1;
    steps = (last - key.first) / key.step;
  }
  if (!std::isfinite(steps) || steps < 0 || !std::isfinite(key.step))
    spec.fail("these steps never lead from `from` to `to`");
  constexpr double rounding = 1e-9;
  key.count = checked_point_count(std::floor(steps + rounding) + 1, spec);
}

bool is_range(const Value& spec) {
  return spec.find("from") != nullptr || spec.find("to") != nullptr;
}

SweptKey read_swept_key(const std::string& path, const Value& spec) {
  SweptKey key{.path = path, .place = spec.place()};
  const std::string top = lower_case(split(path, '.').front());
  if (top == "sweep" || top == "candidates" || top == "sizing" || top == "prices")
    spec.fail(fmt::format("`{}` does not change a run, so it cannot be swept", top));
  if (is_range(spec)) {
    read_range(spec, key);
    return key;
  }
  key.listed = spec.is_list() ? spec.items() : std::vector{spec};
  key.count = key.listed.size();
  if (key.count == 0) spec.fail("the list is empty; give at least one value");
  return key;
}

/// `group` maps the keys of one axis to their values.
void add_axis(const std::vector<Value::Entry>& group, const Value& where,
              std::vector<SweptKey>& keys) {
  if (group.empty())
    where.fail("names no keys; write zip: {deployment.tp: [2, 4], deployment.replicas: [4, 2]}");
  const std::size_t first = keys.size();
  for (const Value::Entry& entry : group) {
    keys.push_back(read_swept_key(entry.key, entry.value));
    keys.back().zipped = keys.size() > first + 1;
    if (keys.back().count != keys[first].count) {
      entry.value.fail(fmt::format("has {} values, but {} has {}; zipped keys need as many each",
                                   keys.back().count, keys[first].path, keys[first].count));
    }
    const auto same = [&](const SweptKey& key) { return equal_ignoring_case(key.path, entry.key); };
    if (std::ranges::count_if(keys, same) > 1) where.fail(entry.key + " is swept twice; keep one");
  }
}

}  // namespace

void add_swept_keys(const Value& map, const std::string& prefix, std::vector<SweptKey>& keys) {
  for (const auto& [name, spec] : map.entries()) {
    if (prefix.empty() && equal_ignoring_case(name, "zip")) {
      for (const Value& group : spec.is_list() ? spec.items() : std::vector{spec})
        add_axis(group.entries(), group, keys);
    } else if (spec.is_map() && !is_range(spec) && !is_auto(spec)) {
      add_swept_keys(spec, prefix + name + ".", keys);
    } else {
      add_axis({Value::Entry{prefix + name, spec}}, spec, keys);
    }
  }
}

Value SweptKey::at(std::size_t index) const {
  if (!listed.empty()) return listed[index];
  const auto steps = static_cast<double>(index);
  // Twelve digits make three steps of 0.1 exactly 0.3.
  const std::string number =
      number_text(geometric ? first * std::pow(step, steps) : first + step * steps, 12);
  Value value = unit.empty() ? Value::from_plain(number) : Value(number + " " + unit);
  value.set_place(place);
  return value;
}

bool is_auto(const Value& spec) {
  return spec.is_text() ? equal_ignoring_case(spec.as_text(), "auto")
                        : spec.find("auto") != nullptr;
}

std::size_t checked_point_count(double points, const Value& where) {
  if (points <= most_sweep_points) return static_cast<std::size_t>(points);
  where.fail(fmt::format("makes {} points, past the limit of {}; use coarser steps or split it",
                         number_text(points, 3), with_commas(most_sweep_points)));
}

}  // namespace rackcast
