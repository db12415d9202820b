#include "sim/study/sweep/space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/math/random.hpp"
#include "base/text.hpp"
#include "sim/study/scenario_files.hpp"

namespace rackcast {
namespace {

[[noreturn]] void refuse_points(const Value& where, double points) {
  where.fail(fmt::format("makes {} points, past the limit of {}; use coarser steps or split it",
                         number_text(points, 3), with_commas(most_sweep_points)));
}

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
  const Value* step = spec.find("step");
  const Value* factor = spec.find("factor");
  const Value* count = spec.find("count");
  if (spec.entries().size() > 3) spec.fail("give only one of step, factor and count");
  double steps = 0;
  if (count != nullptr) {
    steps = std::round(count->as_number(2, 1e300)) - 1;
    key.step = (last - key.first) / steps;
  } else if (factor != nullptr) {
    key.geometric = true;
    key.step = factor->as_number(0, 1e300);
    steps = std::log(last / key.first) / std::log(key.step);
  } else {
    key.step = step != nullptr ? amount(*step) : 1;
    steps = (last - key.first) / key.step;
  }
  if (!std::isfinite(steps) || steps < 0 || !std::isfinite(key.step)) {
    spec.fail("these steps never lead from `from` to `to`");
  }
  constexpr double rounding = 1e-9;
  const double points = std::floor(steps + rounding) + 1;
  if (points > most_sweep_points) refuse_points(spec, points);
  key.count = static_cast<std::size_t>(points);
}

bool is_range(const Value& spec) {
  return spec.find("from") != nullptr || spec.find("to") != nullptr;
}

bool is_auto(const Value& spec) {
  return spec.is_text() ? equal_ignoring_case(spec.as_text(), "auto")
                        : spec.find("auto") != nullptr;
}

SweptKey read_swept_key(const std::string& path, const Value& spec) {
  SweptKey key{.path = path, .place = spec.place()};
  const std::string top = lower_case(split(path, '.').front());
  if (top == "sweep" || top == "candidates" || top == "sizing" || top == "prices") {
    spec.fail(fmt::format("`{}` does not change a run, so it cannot be swept", top));
  }
  if (is_range(spec)) {
    read_range(spec, key);
    return key;
  }
  key.listed = spec.is_list() ? spec.items() : std::vector{spec};
  key.count = key.listed.size();
  if (key.count == 0) spec.fail("the list is empty; give at least one value");
  return key;
}

std::vector<SweptKey> read_zipped_keys(const Value& group) {
  std::vector<SweptKey> keys;
  for (const auto& [path, spec] : group.entries()) {
    keys.push_back(read_swept_key(path, spec));
    if (keys.back().count == keys.front().count) continue;
    spec.fail(fmt::format("has {} values, but {} has {}; zipped keys need as many each",
                          keys.back().count, keys.front().path, keys.front().count));
  }
  if (keys.empty())
    group.fail("names no keys; write zip: {deployment.tp: [2, 4], deployment.replicas: [4, 2]}");
  return keys;
}

/// Whether the error is that this model cannot be split as the deployment says.
bool is_layout_fault(const Value& document, const std::string& error) {
  const Value* deployment = document.find("deployment");
  if (deployment == nullptr || !deployment->is_map()) return false;
  // One layer that any degrees divide leaves only the faults of the deployment's own spelling.
  constexpr int divisible = 1 << 12;
  Model lenient{.layers = {Layer{{.heads = divisible, .kv_heads = 1}, {}}}};
  Value spelling = *deployment;
  const auto relax = [&](Value pool) {
    for (const char* degree : {"tp", "pp", "cp", "dp", "ep"}) {
      if (const Value* given = pool.find(degree)) given->as_int(1, divisible);
      pool.erase(degree);
    }
    for (const char* dependent : {"stage_layers", "placement"}) pool.erase(dependent);
    return pool;
  };
  try {
    for (const char* phase : {"prefill", "decode"}) {
      if (const Value* pool = spelling.find(phase)) spelling.set(phase, relax(*pool));
    }
    load_deployment(relax(spelling), lenient);
    const Model model = load_model(document.at("model"));
    try {
      load_deployment(*deployment, model);
    } catch (const InputError& fault) {
      return fault.what() == error;
    }
  } catch (const InputError&) {
    return false;
  }
  return false;
}

void hash_text(std::string_view text, std::uint64_t& hash) {
  for (std::size_t at = 0; at < text.size(); at += sizeof hash) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data() + at, std::min(sizeof word, text.size() - at));
    hash = mix_bits(hash ^ word);
  }
  hash = mix_bits(hash + text.size());
}

/// With its name, but not its folder, which depends on where the sweep is started from.
std::uint64_t hash_of_file(const std::string& path) {
  std::uint64_t hash = 0;
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return hash;
  hash_text(file_name(path), hash);
  std::string chunk(std::size_t{1} << 20, '\0');
  for (std::ifstream file(path, std::ios::binary);
       file.read(chunk.data(), std::ssize(chunk)).gcount() > 0;)
    hash_text({chunk.data(), static_cast<std::size_t>(file.gcount())}, hash);
  return hash;
}

}  // namespace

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

SweepSpace::SweepSpace(const Value& document) : given_(document), base_(document) {
  const ReadWatch watch([&, thread = std::this_thread::get_id()](const std::string& path) {
    std::error_code absent;
    if (std::this_thread::get_id() == thread)
      files_.insert(std::filesystem::canonical(path, absent));
  });
  Value axes = document.find("sweep") != nullptr ? document.at("sweep") : Value::map();
  if (const Value* deployment = document.find("deployment");
      deployment != nullptr && is_auto(*deployment)) {
    if (axes.find("deployment") == nullptr) axes.set("deployment", *deployment);
    base_.erase("deployment");
  }
  base_.erase("sweep");
  if (const Value* fields = axes.find("pareto")) pareto_ = *fields;
  axes.erase("pareto");
  read_axes(axes, "");
  if (keys_.empty())
    document.fail("has nothing to sweep; add, say, sweep: {deployment.tp: [2, 4, 8]}");
  count_points(axes);
  if (const Value* layouts = axes.find("deployment"); layouts != nullptr && is_auto(*layouts)) {
    expand_layouts(*std::ranges::find_if(keys_,
                                         [](const AxisKey& swept) {
                                           return equal_ignoring_case(swept.key.path, "deployment");
                                         }),
                   *layouts);
    count_points(axes);
  }
  check_values();
}

void SweepSpace::read_axes(const Value& map, const std::string& prefix) {
  for (const auto& [name, spec] : map.entries()) {
    if (prefix.empty() && equal_ignoring_case(name, "zip")) {
      for (const Value& group : spec.is_list() ? spec.items() : std::vector{spec})
        add_axis(read_zipped_keys(group), group);
    } else if (spec.is_map() && !is_range(spec) && !is_auto(spec)) {
      read_axes(spec, prefix + name + ".");
    } else {
      add_axis({read_swept_key(prefix + name, spec)}, spec);
    }
  }
}

void SweepSpace::add_axis(std::vector<SweptKey> keys, const Value& where) {
  lengths_.push_back(keys.front().count);
  for (SweptKey& key : keys) {
    if (std::ranges::any_of(keys_, [&](const AxisKey& other) {
          return equal_ignoring_case(other.key.path, key.path);
        })) {
      where.fail(key.path + " is swept twice; keep one");
    }
    keys_.push_back({std::move(key), lengths_.size() - 1});
  }
}

void SweepSpace::count_points(const Value& where) {
  const double points =
      std::accumulate(lengths_.begin(), lengths_.end(), 1.0, std::multiplies<double>());
  if (points > most_sweep_points) refuse_points(where, points);
  size_ = 1;
  strides_.resize(lengths_.size());
  for (std::size_t axis = lengths_.size(); axis-- > 0;) {
    strides_[axis] = size_;
    size_ *= lengths_[axis];
  }
}

/// The layouts that suit any of the swept models, on the largest of the swept clusters.
void SweepSpace::expand_layouts(AxisKey& swept, const Value& spec) {
  constexpr int usual_gpus = 16;
  constexpr int most_gpus = 1024;
  constexpr std::size_t most_tried = 64;
  swept.key.listed = {Value::map()};
  std::vector<Model> models{load_model(document(0).at("model"))};
  std::vector<ClusterSpec> clusters{load_cluster(document(0).at("cluster"))};
  bool fills_cluster = clusters.front().nodes.has_value();
  for (const AxisKey& other : keys_) {
    const std::string path = lower_case(other.key.path);
    fills_cluster = fills_cluster && path != "deployment.replicas" && !path.starts_with("cluster");
    for (std::size_t index = 1; index < std::min(other.key.count, most_tried); ++index) {
      const std::size_t point = index * strides_[other.axis];
      if (path.starts_with("model")) models.push_back(load_model(document(point).at("model")));
      if (path.starts_with("cluster"))
        clusters.push_back(load_cluster(document(point).at("cluster")));
    }
  }
  int gpus = 1;
  for (const ClusterSpec& cluster : clusters) {
    gpus = std::max(gpus, cluster.nodes ? *cluster.nodes * cluster.gpus_per_node
                                        : std::max(usual_gpus, cluster.gpus_per_domain));
  }
  const int replica_gpus =
      spec.is_map() ? spec.at("auto").as_int(1, most_gpus) : std::min(gpus, most_gpus);
  if (spec.is_map()) spec.allow_keys({"auto"});
  swept.key.listed.clear();
  for (const Model& model : models) {
    for (Layout layout : valid_layouts(model, replica_gpus)) {
      if (fills_cluster) layout.replicas = std::max(1, gpus / layout.replica_gpus());
      if (std::ranges::count(swept.key.labels, to_text(layout)) > 0) continue;
      swept.key.labels.push_back(to_text(layout));
      swept.key.listed.push_back(describe(layout));
    }
  }
  lengths_[swept.axis] = swept.key.count = swept.key.listed.size();
}

/// A value is wrong by itself where it fails alike beside the other axes' first and last values.
void SweepSpace::check_values() {
  const auto error_at = [&](std::size_t point) -> std::string {
    Value tried = document(point);
    for (int attempt = 0; attempt < 2; ++attempt) {
      try {
        ScenarioSpec loaded = read_scenario(tried, similar_ ? &*similar_ : nullptr);
        for (const PoolSpec& pool : loaded.system.deployment.pools) shape_pool(loaded.system, pool);
        const std::vector<std::string> lines = trace_lines(loaded.workload);
        if (!lines.empty() && std::ranges::search(trace_summary_, lines).empty())
          trace_summary_.insert(trace_summary_.end(), lines.begin(), lines.end());
        if (!similar_) similar_ = std::move(loaded);
        break;
      } catch (const InputError& error) {
        if (!is_layout_fault(tried, error.what())) return error.what();
        tried.erase("deployment");
      }
    }
    return "";
  };
  constexpr std::size_t most_checked = 100;
  for (std::size_t axis = 0; axis < lengths_.size(); ++axis) {
    const std::size_t last = lengths_[axis] - 1;
    for (std::size_t step = 0; step <= std::min(last, most_checked); ++step) {
      const std::size_t index = step == most_checked ? last : step;
      const std::string error = error_at(index * strides_[axis]);
      if (!error.empty() && error == error_at(size_ - 1 - (last - index) * strides_[axis]))
        throw InputError(error);
    }
  }
  // Every file that a point will read is read now, so that it is known.
  for (const auto& [key, axis] : keys_) {
    for (std::size_t index = most_checked; index < key.listed.size(); ++index) {
      if (!named_files(key.listed[index]).empty()) error_at(index * strides_[axis]);
    }
  }
  for (const std::string& path : named_files(without_private_parts(given_)))
    ReadWatch::announce(path);
}

std::size_t SweepSpace::index_on(std::size_t axis, std::size_t point) const {
  return point / strides_[axis] % lengths_[axis];
}

std::vector<std::string> SweepSpace::keys() const {
  std::vector<std::string> paths;
  paths.reserve(keys_.size());
  for (const AxisKey& swept : keys_) paths.push_back(swept.key.path);
  return paths;
}

std::vector<Value> SweepSpace::labels(std::size_t point) const {
  std::vector<Value> labels;
  for (const auto& [key, axis] : keys_) {
    const std::size_t index = index_on(axis, point);
    const Value value = key.labels.empty() ? key.at(index) : Value(key.labels[index]);
    labels.push_back(value.is_map() || value.is_list() ? Value(trim(to_json(value, false)))
                                                       : value);
  }
  return labels;
}

Value SweepSpace::document(std::size_t point) const {
  // A whole map goes in before any key inside it.
  std::vector<const AxisKey*> order;
  order.reserve(keys_.size());
  for (const AxisKey& swept : keys_) order.push_back(&swept);
  std::ranges::stable_sort(
      order, {}, [](const AxisKey* swept) { return std::ranges::count(swept->key.path, '.'); });
  Value document = base_;
  for (const AxisKey* swept : order)
    document.set_path(swept->key.path, swept->key.at(index_on(swept->axis, point)));
  return document;
}

ScenarioSpec SweepSpace::scenario(std::size_t point) const {
  return read_scenario(document(point), similar_ ? &*similar_ : nullptr);
}

std::string SweepSpace::fingerprint() const {
  Value inputs = given_;
  if (const Value* axes = given_.find("sweep")) {
    Value swept = *axes;
    swept.erase("pareto");
    inputs.set("sweep", swept);
  }
  std::uint64_t hash = 0;
  hash_text(to_json(inputs, false), hash);
  for (const std::string& path : files_) hash += hash_of_file(path);
  return fmt::format("{:016x}", hash);
}

}  // namespace rackcast
