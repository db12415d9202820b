#include "sim/study/sweep/space.hpp"

#include <fmt/core.h>

#include <algorithm>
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

/// Whether the error is that this model cannot be split as the deployment says.
bool is_layout_fault(const Value& document, const std::string& error) {
  const Value* deployment = document.find("deployment");
  if (deployment == nullptr || !deployment->is_map()) return false;
  // One layer that any degrees divide leaves only the faults of the deployment's own spelling.
  constexpr int divisible = 1 << 12;
  Model lenient{.layers = {Layer{}}};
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
  keys_ = read_swept_keys(axes);
  if (keys_.empty())
    document.fail("has nothing to sweep; add, say, sweep: {deployment.tp: [2, 4, 8]}");
  count_points(axes);
  if (const Value* layouts = axes.find("deployment"); layouts != nullptr && is_auto(*layouts)) {
    const auto swept = std::ranges::find(keys_, "deployment",
                                         [](const SweptKey& key) { return lower_case(key.path); });
    expand_layouts(*swept, *layouts);
    count_points(axes);
  }
  check_values();
}

void SweepSpace::count_points(const Value& where) {
  lengths_.resize(keys_.back().axis + 1);
  for (const SweptKey& key : keys_) lengths_[key.axis] = key.count;
  size_ = checked_point_count(
      std::accumulate(lengths_.begin(), lengths_.end(), 1.0, std::multiplies()), where);
  strides_.resize(lengths_.size());
  std::exclusive_scan(lengths_.rbegin(), lengths_.rend(), strides_.rbegin(), std::size_t{1},
                      std::multiplies());
}

/// The layouts that suit any of the swept models, on the largest of the swept clusters.
void SweepSpace::expand_layouts(SweptKey& swept, const Value& spec) {
  constexpr int usual_gpus = 16;
  constexpr int most_gpus = 1024;
  constexpr std::size_t most_tried = 64;
  swept.listed = {Value::map()};
  std::vector<Model> models{load_model(document(0).at("model"))};
  std::vector<ClusterSpec> clusters{load_cluster(document(0).at("cluster"))};
  bool fills_cluster = clusters.front().nodes.has_value();
  for (const SweptKey& other : keys_) {
    const std::string path = lower_case(other.path);
    fills_cluster = fills_cluster && path != "deployment.replicas" && !path.starts_with("cluster");
    for (std::size_t index = 1; index < std::min(other.count, most_tried); ++index) {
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
  swept.listed.clear();
  for (const Model& model : models) {
    for (Layout layout : valid_layouts(model, replica_gpus)) {
      if (fills_cluster) layout.replicas = std::max(1, gpus / layout.replica_gpus());
      if (std::ranges::count(swept.labels, to_text(layout)) > 0) continue;
      swept.labels.push_back(to_text(layout));
      swept.listed.push_back(describe(layout));
    }
  }
  swept.count = swept.listed.size();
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
  for (const SweptKey& key : keys_) {
    for (std::size_t index = most_checked; index < key.listed.size(); ++index) {
      if (!named_files(key.listed[index]).empty()) error_at(index * strides_[key.axis]);
    }
  }
  for (const std::string& path : named_files(without_private_parts(given_)))
    ReadWatch::announce(path);
}

std::size_t SweepSpace::index_of(const SweptKey& key, std::size_t point) const {
  return point / strides_[key.axis] % key.count;
}

std::vector<std::string> SweepSpace::keys() const {
  std::vector<std::string> paths;
  paths.reserve(keys_.size());
  for (const SweptKey& swept : keys_) paths.push_back(swept.path);
  return paths;
}

std::vector<Value> SweepSpace::labels(std::size_t point) const {
  std::vector<Value> labels;
  for (const SweptKey& key : keys_) {
    const std::size_t index = index_of(key, point);
    const Value value = key.labels.empty() ? key.at(index) : Value(key.labels[index]);
    labels.push_back(value.is_map() || value.is_list() ? Value(trim(to_json(value, false)))
                                                       : value);
  }
  return labels;
}

Value SweepSpace::document(std::size_t point) const {
  // A whole map goes in before any key inside it.
  std::vector<const SweptKey*> order;
  order.reserve(keys_.size());
  for (const SweptKey& swept : keys_) order.push_back(&swept);
  std::ranges::stable_sort(
      order, {}, [](const SweptKey* swept) { return std::ranges::count(swept->path, '.'); });
  Value document = base_;
  for (const SweptKey* swept : order)
    document.set_path(swept->path, swept->at(index_of(*swept, point)));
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
