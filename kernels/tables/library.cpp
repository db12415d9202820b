#include "kernels/tables/library.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>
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

/// A bare library's kernel may be worse than an engine's on a healthy chip, so its rate counts only
/// this far from the one that the chip has shown.
constexpr double library_leeway = 1.15;

/// The shipped profiles are named GPU-ENGINE.
std::set<std::string_view> serving_engines() {
  std::set<std::string_view> names;
  for (const EmbeddedFile& file : kernel_profiles())
    names.insert(file.name.substr(file.name.rfind('-') + 1));
  return names;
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
  if (wanted.variant != found.variant)
    distance += variant_distance + wanted.op->variant_gap(wanted.variant, found.variant);
  return distance;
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
    for (const Op* op : {wanted.op, find_op(wanted.op->donor)}) {
      if (op == nullptr) continue;
      for (const std::string_view record : shipped_records(file, *op)) {
        candidates.push_back({record, read_record_head(record)});
        candidates.back().distance = distance_between(wanted, candidates.back().head.key);
      }
    }
  }
  return candidates;
}

const Candidate* nearest_of(const std::vector<Candidate>& candidates) {
  const auto nearest = std::ranges::min_element(candidates, {}, &Candidate::distance);
  return nearest == candidates.end() ? nullptr : &*nearest;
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
Estimator pooled_estimator(const Accelerator& gpu, const Op& op,
                           std::vector<Candidate> candidates) {
  std::erase_if(candidates,
                [&](const Candidate& c) { return c.head.key.gpu == key_name(gpu.name); });
  const auto is_foreign = [&](const Candidate& c) {
    return c.head.architecture != gpu.architecture;
  };
  if (!std::ranges::all_of(candidates, is_foreign)) std::erase_if(candidates, is_foreign);

  const Candidate* nearest = nearest_of(candidates);
  const Op& model = nearest != nullptr ? *nearest->head.key.op : op;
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
    for (const Parameters& member : pool) logs.push_back(std::log(parameter.in(member)));
    parameter.in(estimator.parameters) = std::exp(quantile(std::move(logs), 0.5));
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

bool is_table_of(const Accelerator& gpu, const TableKey& key) {
  return key.gpu == key_name(gpu.name) || key.gpu == gpu.preset;
}

/// Calls `visit` with each of the section's items that is of this GPU, and with its record.
void for_each_table(const Accelerator& gpu, const Value& fitted,
                    const std::function<void(const Value&, const std::string&)>& visit) {
  if (fitted.is_null()) return;
  fitted.allow_keys({"format", "gpus", "summary", "tables"});
  if (const Value& format = fitted.at("format"); format.as_number() != kernel_format) {
    format.fail(
        fmt::format("this program reads kernel profiles of format {}; run `rackcast fit` again",
                    kernel_format));
  }
  for (const Value& item : fitted.at("tables").items()) {
    const std::string record = item.at("fit").as_text();
    try {
      if (is_table_of(gpu, read_record_head(record).key)) visit(item, record);
    } catch (const std::invalid_argument& damage) {
      item.fail(fmt::format("{}; run `rackcast fit` again", damage.what()));
    }
  }
}

}  // namespace

bool is_serving_engine(std::string_view engine) {
  static const std::set<std::string_view> names = serving_engines();
  return names.contains(engine);
}

bool is_measured_chip(const std::string& preset) {
  const std::string prefix = preset + "-";
  return std::ranges::any_of(
      kernel_profiles(), [&](const EmbeddedFile& file) { return file.name.starts_with(prefix); });
}

bool has_tables_for(const Accelerator& gpu, const Value& fitted) {
  bool found = false;
  for_each_table(gpu, fitted, [&](const Value&, const std::string&) { found = true; });
  return found;
}

Library::Library(Accelerator gpu, const Value& fitted) : gpu_(std::move(gpu)), chip_(gpu_) {
  for_each_table(gpu_, fitted, [&](const Value& item, const std::string& record) {
    const FittedTable table = read_record(record);
    const Value* rates = item.find("rates");
    own_.push_back({table, rates != nullptr ? read_rates(*rates) : rates_behind(table)});
  });
}

/// For a table that was saved without its rates: what its own times show at a few probes.
MeasuredRates Library::rates_behind(const FittedTable& table) const {
  const Op& op = *table.key.op;
  MeasuredRates rates;
  if (op.chip_probes != nullptr) {
    Estimator own = from_table(table, table.key);
    own.keeps_to_roofline = false;
    std::vector<Measurement> probes = op.chip_probes(table.correction, table.key.dtype);
    for (Measurement& probe : probes) probe.latency = in_us(own.measured(op, *probe.call).time);
    rates = rates_of(table.key, probes);
  }
  return {rates.compute, rates.bandwidth, 0, false};
}

MeasuredRates Library::rates_of(const TableKey& key, std::span<const Measurement> rows) const {
  std::vector<Estimator> expected{shipped_match(key).estimator};
  for (const std::string_view engine : serving_engines()) {
    if (is_serving_engine(key.engine)) break;
    TableKey engines_own = key;
    engines_own.engine = engine;
    expected.push_back(shipped_match(engines_own).estimator);
    if (key.op->needs_table) continue;
    // No shipped table times this op, so it may stream only as fast as the chip's products do.
    engines_own.op = find_op("gemm");
    expected.back().parameters.memory = shipped_match(engines_own).estimator.parameters.memory;
  }
  return rates_shown(*key.op, rows, expected);
}

/// From the nearest table of the same op, or else from one that shows the chip's own rates. Only
/// 16-bit rows, for which all engines call the same library, can make other kernels faster.
std::optional<double> Library::rate_for(const TableKey& wanted,
                                        std::optional<double> MeasuredRates::*limit) const {
  const auto nearest = [&](const auto& counts, const TableKey& to) -> const OwnTable* {
    const OwnTable* found = nullptr;
    for (const OwnTable& own : own_) {
      if (!(own.rates.*limit) || !counts(*own.table.key.op)) continue;
      if (found == nullptr ||
          distance_between(to, own.table.key) < distance_between(to, found->table.key))
        found = &own;
    }
    return found;
  };
  const auto rate_of = [&](const OwnTable* own) -> std::optional<double> {
    if (own == nullptr) return std::nullopt;
    const TableKey& key = own->table.key;
    const bool speaks = key.dtype == Precision::bf16 ||
                        (key.op == wanted.op && type_distance(key.dtype, wanted.dtype) == 0);
    return speaks ? own->rates.*limit : std::min(1.0, *(own->rates.*limit));
  };
  const std::optional<double> of_chip =
      rate_of(nearest([](const Op& op) { return op.chip_probes != nullptr; },
                      {find_op("gemm"), {}, wanted.engine}));
  const OwnTable* same =
      nearest([&](const Op& op) { return &op == wanted.op && op.needs_table; }, wanted);
  if (same == nullptr) return of_chip;
  const double rate = *rate_of(same);
  if (!of_chip || is_serving_engine(same->table.key.engine)) return rate;
  return std::clamp(rate, *of_chip / library_leeway, *of_chip * library_leeway);
}

/// A user's table stands in for its own engine's kernel. A bare library's does so only where the
/// shipped kernel rests on a datasheet; elsewhere it tells the rates at which that kernel runs.
Estimator Library::estimator(const TableKey& wanted) const {
  const Match shipped = shipped_match(wanted);
  if (own_.empty()) return shipped.estimator;
  const bool from_datasheet = shipped.estimator.standing == Standing::datasheet;
  Estimator rescaled = shipped.estimator;
  const std::optional<double> compute = rate_for(wanted, &MeasuredRates::compute);
  const std::optional<double> bandwidth = rate_for(wanted, &MeasuredRates::bandwidth);
  if (compute || bandwidth) {
    rescaled.chip = chip_.rescaled(compute.value_or(1), bandwidth.value_or(1));
    if (rescaled.standing != Standing::extrapolated) rescaled.standing = Standing::rescaled;
  }

  const OwnTable* nearest = nullptr;
  double least = shipped.distance + shipped_distance;
  for (const OwnTable& own : own_) {
    const TableKey& key = own.table.key;
    const bool is_own_engine = key.engine == wanted.engine;
    if ((key.op != wanted.op && key.op->name != wanted.op->donor) ||
        !(is_own_engine || is_serving_engine(key.engine) || from_datasheet))
      continue;
    const double distance =
        distance_between(wanted, key) + (is_own_engine ? 0 : shipped_distance / 2);
    if (distance >= least) continue;
    nearest = &own;
    least = distance;
  }
  if (nearest == nullptr) return rescaled;
  Estimator estimator = from_table(nearest->table, wanted);
  // A library's rows are explained by any one engine's kernel, which need not be this one.
  if (nearest->rates.explain_rows && (is_serving_engine(wanted.engine) || from_datasheet)) {
    rescaled.standing = std::min(rescaled.standing, estimator.standing);
    return rescaled;
  }
  estimator.keeps_to_roofline = false;
  // A library's rows were set against the fastest engine, so they have no floor in this one.
  const double fastest = is_serving_engine(wanted.engine) ? nearest->rates.fastest : 0;
  estimator.replaced = std::make_shared<const Replaced>(Replaced{
      shipped.estimator, from_datasheet ? std::nullopt : std::optional(rescaled), fastest});
  return estimator;
}

Library::Match Library::shipped_match(const TableKey& wanted) const {
  // `chip: null` hides a sibling's measurements too.
  const bool borrows =
      !gpu_.preset.empty() && !gpu_.sibling.empty() && !is_measured_chip(gpu_.preset);
  const std::string& measured_chip = borrows ? gpu_.sibling : gpu_.preset;
  const std::string prefix = measured_chip + "-";
  const std::vector<Candidate> own_chip = shipped_candidates(wanted, prefix);
  const Candidate* nearest = nearest_of(own_chip);
  if (nearest != nullptr && nearest->distance <= sibling_distance) {
    return {from_table(read_record(nearest->record), wanted), nearest->distance};
  }
  std::vector<Candidate> all = shipped_candidates(wanted, "");
  const bool is_measured = is_measured_chip(measured_chip);
  std::vector<Candidate> family;
  for (const Candidate& candidate : all) {
    // AMD's tables are too few for each architecture to have every type.
    const bool is_akin = candidate.head.architecture == gpu_.architecture ||
                         (gpu_.is_amd() && candidate.head.architecture.starts_with("cdna"));
    if (!is_measured || !is_akin) continue;
    family.push_back(candidate);
    if (candidate.head.key.gpu != measured_chip) family.back().distance += sibling_distance;
  }
  nearest = nearest_of(family);
  if (nearest != nullptr)
    return {from_table(read_record(nearest->record), wanted), nearest->distance};

  Estimator pooled = pooled_estimator(gpu_, *wanted.op, std::move(all));
  if (!wanted.op->needs_table && is_measured)
    pooled.standing = borrows ? Standing::rescaled : Standing::calibrated;
  return {std::move(pooled), pooled_distance};
}

Estimator Library::from_table(FittedTable table, const TableKey& wanted) const {
  const TableKey& key = table.key;
  const bool same_chip = is_table_of(gpu_, key);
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
  // A fit may also trade the math rate against the feed, a limit that narrower weights would lift.
  if (wanted.op != key.op || size_of(wanted.dtype) < size_of(key.dtype))
    table.parameters.math = std::min(table.parameters.math, 1.0);
  // For the same reason, both have to scale alike on another architecture.
  if (!same_chip && table.architecture != gpu_.architecture) {
    const auto ridge = [](const Chip& chip) { return chip.math(Precision::bf16) / chip.fabric; };
    table.parameters.feed *= ridge(chip_) / ridge(Chip(load_accelerator(key.gpu)));
  }
  return {key.op, chip_, table.parameters, std::move(table.correction), standing};
}

}  // namespace rackcast::kernels
