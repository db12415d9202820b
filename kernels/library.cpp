#include "kernels/library.hpp"

#include <fmt/core.h>

#include <cmath>
#include <stdexcept>

#include "base/math/least_squares.hpp"

namespace rackcast::kernels {
namespace {

// Distances between tables. Another engine on the same chip is nearer than the same engine on a
// sibling chip; a kernel for another type or head size is further than either.
constexpr double shipped_distance = 0.5;
constexpr double near_type_distance = 1;
constexpr double block_distance = 1;
constexpr double engine_distance = 2;
constexpr double sibling_distance = 2.5;
constexpr double variant_distance = 3;
constexpr double far_type_distance = 4;
constexpr double pooled_distance = 100;

/// Any other "engine" is a bare library, whose kernels every engine may call.
bool is_serving_engine(std::string_view engine) {
  return engine == "vllm" || engine == "sglang" || engine == "trtllm";
}

Precision as_measured(Precision type) { return type == Precision::fp16 ? Precision::bf16 : type; }

double type_distance(Precision wanted, Precision found) {
  if (as_measured(wanted) == as_measured(found)) return 0;
  const auto octaves_apart = [](Precision a, Precision b) {
    return std::abs(std::log2(size_of(a) / size_of(b)));
  };
  // The activations decide which tensor cores run; the weights' size decides the traffic.
  return near_type_distance +
         far_type_distance * octaves_apart(activations_of(wanted), activations_of(found)) +
         near_type_distance * octaves_apart(wanted, found);
}

double distance_between(const TableKey& wanted, const TableKey& found) {
  double distance = type_distance(wanted.dtype, found.dtype) + type_distance(wanted.kv, found.kv);
  if (wanted.op != found.op) distance += block_distance;
  if (wanted.engine != found.engine && is_serving_engine(found.engine)) distance += engine_distance;
  if (wanted.variant != found.variant) {
    // Attention's variants come in pairs, one head size with and without a window.
    const int sizes_apart = std::abs(wanted.variant / 2 - found.variant / 2);
    const bool same_regime = wanted.variant % 2 == found.variant % 2;
    distance += variant_distance + sizes_apart + (same_regime ? 0 : 0.5);
  }
  return distance;
}

/// The ops whose tables can price a call of `op`.
std::vector<Op> donors_of(Op op) {
  if (op == Op::mla_prefill) return {op, Op::mla_block_prefill};
  if (op == Op::mla_decode) return {op, Op::mla_block_decode};
  if (op == Op::memory_copy) return {op, Op::launch_graph};
  return {op};
}

struct Candidate {
  std::string_view record;
  FittedTable head;
  double distance = 0;
};

/// Shipped profiles are named GPU-ENGINE, so a prefix keeps the other chips' files untouched.
std::vector<Candidate> shipped_candidates(const TableKey& wanted, std::string_view prefix) {
  std::vector<Candidate> candidates;
  for (const EmbeddedFile& file : kernel_profiles()) {
    if (!file.name.starts_with(prefix)) continue;
    for (const Op op : donors_of(wanted.op)) {
      for (const std::string_view record : shipped_records(file, op)) {
        FittedTable head = read_record_head(record);
        const double distance = distance_between(wanted, head.key);
        candidates.push_back({record, std::move(head), distance});
      }
    }
  }
  return candidates;
}

const Candidate* nearest_of(const std::vector<Candidate>& candidates) {
  const auto nearest = std::ranges::min_element(candidates, {}, &Candidate::distance);
  return nearest == candidates.end() ? nullptr : &*nearest;
}

bool is_measured(const std::string& prefix) {
  return std::ranges::any_of(
      kernel_profiles(), [&](const EmbeddedFile& file) { return file.name.starts_with(prefix); });
}

/// What a kernel loses to softmax, scaling and unpacking runs beside the tensor cores. A chip with
/// its family's SMs but weaker tensor cores, such as the H20, loses a smaller share.
void ease_for_weaker_cores(const Chip& chip, const Chip& donor, Parameters& parameters) {
  const auto per_sm = [](const Chip& each) { return each.math(Precision::bf16) / each.sms; };
  const double strength = std::min(1.0, per_sm(chip) / per_sm(donor));
  for (double* share : {&parameters.math, &parameters.index_math}) {
    if (*share < 1) *share = 1 / (1 + (1 / *share - 1) * strength);
  }
}

/// Each physical parameter's median over the nearest tables of other chips, with no correction.
Estimator pooled_estimator(const Accelerator& gpu, Op op, std::vector<Candidate> candidates) {
  std::erase_if(candidates,
                [&](const Candidate& c) { return c.head.key.gpu == key_name(gpu.name); });
  const auto is_foreign = [&](const Candidate& c) {
    return c.head.architecture != gpu.architecture;
  };
  if (!std::ranges::all_of(candidates, is_foreign)) std::erase_if(candidates, is_foreign);

  const Candidate* nearest = nearest_of(candidates);
  const OpModel& model = model_of(nearest != nullptr ? nearest->head.key.op : op);
  Estimator estimator{&model, Chip(gpu), model.starting_parameters(), {}, Standing::datasheet};
  if (nearest == nullptr) return estimator;
  std::vector<Parameters> pool;
  for (const Candidate& c : candidates) {
    if (c.distance == nearest->distance && c.head.key.op == nearest->head.key.op) {
      pool.push_back(read_record(c.record).parameters);
    }
  }
  for (const FreeParameter& parameter : model.free) {
    std::vector<double> logs;
    logs.reserve(pool.size());
    for (const Parameters& member : pool) logs.push_back(std::log(member.*parameter.field));
    estimator.parameters.*parameter.field = std::exp(quantile(std::move(logs), 0.5));
  }
  Parameters& pooled = estimator.parameters;
  if (!is_foreign(*nearest)) {
    ease_for_weaker_cores(estimator.chip, Chip(load_accelerator(nearest->head.key.gpu)), pooled);
  }
  // A fit may trade the math rate against the feed, which does not carry to a chip of another
  // ridge.
  pooled.math = std::clamp(pooled.math, model.starting_parameters().math / 2, 1.0);
  pooled.padding = std::min<double>(pooled.padding, gpu.tile.rows);
  pooled.burst = std::min(pooled.burst, 1 / estimator.chip.sustained - 1);
  return estimator;
}

void check_format(const Value& fitted) {
  fitted.allow_keys({"format", "gpus", "summary", "tables"});
  const Value& format = fitted.at("format");
  if (format.as_number() != kernel_format) {
    format.fail(
        fmt::format("this program reads kernel profiles of format {}; run `rackcast fit` again",
                    kernel_format));
  }
}

std::vector<FittedTable> tables_for(const Accelerator& gpu, const Value& fitted) {
  if (fitted.is_null()) return {};
  check_format(fitted);
  std::vector<FittedTable> tables;
  for (const Value& item : fitted.at("tables").items()) {
    const std::string record = item.at("fit").as_text();
    try {
      const std::string name = read_record_head(record).key.gpu;
      if (name == key_name(gpu.name) || name == gpu.preset) tables.push_back(read_record(record));
    } catch (const std::invalid_argument& damage) {
      item.fail(fmt::format("{}; run `rackcast fit` again", damage.what()));
    }
  }
  return tables;
}

/// How much faster the user's large products are than expected: square ones for the math, ones of
/// a few rows for the memory. Nothing where their table has none that the limit really binds.
std::optional<double> gemm_speedup(const Estimator& own, const Estimator& expected,
                                   Precision weights, bool compute_bound) {
  const auto side = [&](std::size_t axis, double size) {
    return std::llround(
        std::clamp(size, own.correction.lowest(axis), own.correction.highest(axis)));
  };
  std::vector<double> ratios;
  for (const double n : {4096, 8192, 16384}) {
    for (const double k : {4096, 8192, 16384}) {
      const Gemm probe{.m = side(0, compute_bound ? 4096 : 8),
                       .n = side(1, n),
                       .k = side(2, k),
                       .weights = weights,
                       .quantises_input = false};
      const Timing timing = own.model->time(own.chip, own.parameters, probe);
      const bool binds = compute_bound ? timing.balance > 1 : timing.balance < 0.5;
      if (!binds || timing.served < 3 * own.parameters.launch * own.chip.latency) continue;
      ratios.push_back(expected.served(probe).time / own.served(probe).time);
    }
  }
  return ratios.empty() ? std::nullopt : std::optional(quantile(std::move(ratios), 0.5));
}

}  // namespace

Library::Library(Accelerator gpu, const Value& fitted)
    : gpu_(std::move(gpu)), chip_(gpu_), own_(tables_for(gpu_, fitted)) {
  rescaling_ = measured_rescaling();
}

Estimator Library::estimator(const TableKey& wanted) const {
  std::optional<Match> own = own_match(wanted);
  if (own && own->distance < shipped_distance) return std::move(own->estimator);
  Match shipped = shipped_match(wanted);
  if (own && own->distance < shipped.distance + shipped_distance) return std::move(own->estimator);
  Estimator& estimator = shipped.estimator;
  if (rescaling_) {
    estimator.chip = chip_.rescaled(rescaling_->compute, rescaling_->bandwidth);
    if (estimator.standing != Standing::extrapolated) estimator.standing = Standing::rescaled;
  }
  return std::move(estimator);
}

std::optional<Library::Match> Library::own_match(const TableKey& wanted) const {
  const std::vector<Op> donors = donors_of(wanted.op);
  const FittedTable* nearest = nullptr;
  double least = 0;
  for (const FittedTable& table : own_) {
    if (std::ranges::find(donors, table.key.op) == donors.end()) continue;
    // The engine's own table comes before a bare library's.
    const double distance = distance_between(wanted, table.key) +
                            (table.key.engine == wanted.engine ? 0 : shipped_distance / 2);
    if (nearest != nullptr && distance >= least) continue;
    nearest = &table;
    least = distance;
  }
  if (nearest == nullptr) return std::nullopt;
  Match match{from_table(*nearest, wanted), least};
  match.estimator.keeps_to_roofline = false;
  return match;
}

Library::Match Library::shipped_match(const TableKey& wanted) const {
  const std::string prefix = gpu_.preset + "-";
  const std::vector<Candidate> own_chip = shipped_candidates(wanted, prefix);
  const Candidate* nearest = nearest_of(own_chip);
  if (nearest != nullptr && nearest->distance <= sibling_distance) {
    return {from_table(read_record(nearest->record), wanted), nearest->distance};
  }
  std::vector<Candidate> all = shipped_candidates(wanted, "");
  std::vector<Candidate> family;
  for (const Candidate& candidate : all) {
    if (!is_measured(prefix) || candidate.head.architecture != gpu_.architecture) continue;
    family.push_back(candidate);
    if (candidate.head.key.gpu != gpu_.preset) family.back().distance += sibling_distance;
  }
  nearest = nearest_of(family);
  if (nearest != nullptr)
    return {from_table(read_record(nearest->record), wanted), nearest->distance};

  Estimator pooled = pooled_estimator(gpu_, wanted.op, std::move(all));
  // No table times element-wise kernels, but the chip's products have shown its bandwidth.
  if (wanted.op == Op::memory_copy && is_measured(prefix)) pooled.standing = Standing::calibrated;
  return {std::move(pooled), pooled_distance};
}

Estimator Library::from_table(FittedTable table, const TableKey& wanted) const {
  const TableKey& key = table.key;
  const bool same_chip = key.gpu == gpu_.preset || key.gpu == key_name(gpu_.name);
  const bool same_engine = key.engine == wanted.engine || !is_serving_engine(key.engine);
  Standing standing = Standing::calibrated;
  if (!same_chip || !same_engine || table.datasheet != datasheet_of(chip_, key.dtype)) {
    standing = Standing::rescaled;
  }
  if (type_distance(wanted.dtype, key.dtype) + type_distance(wanted.kv, key.kv) > 0 ||
      wanted.variant != key.variant) {
    standing = Standing::extrapolated;
  }
  // Some blocks' attention outruns the chip's best product, which no table of a kernel alone does.
  if (wanted.op != key.op) table.parameters.math = std::min(table.parameters.math, 1.0);
  return {&model_of(key.op),           chip_,    table.parameters,
          std::move(table.correction), standing, times_whole_block(key.op)};
}

std::optional<Library::Rescaling> Library::measured_rescaling() const {
  std::optional<double> compute;
  std::optional<double> bandwidth;
  // Tables are in the order of their keys, so bf16 speaks first.
  for (const FittedTable& table : own_) {
    if (table.key.op == Op::memory_copy) bandwidth = table.parameters.memory / Parameters{}.memory;
    if (table.key.op != Op::gemm || (compute && bandwidth)) continue;
    const Estimator own = own_match(table.key)->estimator;
    const Estimator expected = shipped_match(table.key).estimator;
    if (!compute) compute = gemm_speedup(own, expected, table.key.dtype, true);
    if (!bandwidth) bandwidth = gemm_speedup(own, expected, table.key.dtype, false);
  }
  if (!compute && !bandwidth) return std::nullopt;
  return Rescaling{compute.value_or(1), bandwidth.value_or(1)};
}

std::optional<Accelerator> profiled_accelerator(const Value& fitted, std::string_view name) {
  const Value* gpus = fitted.find("gpus");
  const Value* sheet = gpus != nullptr ? gpus->find(name) : nullptr;
  return sheet != nullptr ? std::optional(load_accelerator(*sheet)) : std::nullopt;
}

}  // namespace rackcast::kernels
