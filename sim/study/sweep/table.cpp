#include "sim/study/sweep/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/document.hpp"
#include "base/io/table.hpp"
#include "base/text.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/run_result.hpp"

namespace rackcast {
namespace {

std::vector<std::string> list_sweep_fields() {
  std::vector<std::string> fields{"gpus", "nodes"};
  const auto add = [&](std::string_view group, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) fields.push_back(fmt::format("{}.{}", group, name));
  };
  for (const char* metric : {"ttft_ms", "itl_ms", "tpot_ms", "e2e_ms"})
    add(metric, {"mean", "p50", "p90", "p99", "max"});
  add("throughput", {"requests_per_s", "output_tokens_per_s", "output_tokens_per_s_per_gpu",
                     "output_tokens_per_s_per_user", "input_tokens_per_s",
                     "input_tokens_per_s_per_gpu", "goodput_requests_per_s"});
  add("requests", {"arrived", "completed", "rejected", "preemptions"});
  add("memory", {"weight_bytes_per_gpu", "kv_bytes_per_token_per_gpu", "kv_capacity_tokens",
                 "kv_bytes_per_gpu", "activation_bytes_per_gpu", "runtime_bytes_per_gpu",
                 "total_bytes_per_gpu"});
  add("slo", {"met", "attainment"});
  fields.insert(fields.end(), {"saturated", "duration_s", "prefix_hit_share"});
  for (std::size_t part = 0; part < part_count; ++part)
    add("time_share", {name_of(static_cast<Part>(part))});
  for (const char* band : {"error_band.ttft_ms", "error_band.tpot_ms"}) add(band, {"low", "high"});
  add("standing_share", {"calibrated", "rescaled", "extrapolated", "datasheet"});
  fields.insert(fields.end(), {"standing", "warnings", "slo.reasons"});
  return fields;
}

/// An error without its file and line, which depend on the folder that the sweep was started from.
std::string without_place(const std::string& error, const Value& document) {
  const std::string file = document.place().file + ":";
  if (!error.starts_with(file)) return error;
  return error.substr(std::min(error.size(), error.find_first_not_of("0123456789: ", file.size())));
}

/// The status comes first.
std::size_t cell_of(std::string_view field) {
  return 1 + static_cast<std::size_t>(std::ranges::find(sweep_fields(), field) -
                                      sweep_fields().begin());
}

Value cells_of_row(std::string_view cells) { return parse_json(cells, "a sweep's row"); }

std::string csv_cell(const Value& value) {
  if (value.is_null()) return "";
  return value.is_number() ? number_text(value.as_number()) : value.as_text();
}

}  // namespace

std::span<const std::string> sweep_fields() {
  static const std::vector<std::string> fields = list_sweep_fields();
  return fields;
}

SweepRow simulate_point(const SweepSpace& space, std::size_t point) {
  Value cells;
  try {
    const ScenarioSpec scenario = space.scenario(point);
    const RunResult result = run(scenario, make_plan(scenario), {},
                                 {.finds_sustained_rate = false, .memo = &space.capacities()});
    Value fields = describe(result);
    fields.set("warnings", join(result.warnings.texts(), "; "));
    fields.set_path("slo.reasons", join(reasons_of(result.verdict, result.plan), "; "));
    cells.push("ok");
    for (const std::string& path : sweep_fields()) {
      const Value* field = fields.find_path(path);
      cells.push(field != nullptr ? *field : Value());
    }
  } catch (const Infeasible& reason) {
    cells.push(reason.what());
  } catch (const InputError& reason) {
    cells.push(without_place(reason.what(), space.document(point)));
  }
  return {point, std::string(trim(to_json(cells, false)))};
}

std::string to_line(const SweepRow& row) { return fmt::format("{} {}\n", row.point, row.cells); }

std::optional<SweepRow> parse_row(std::string_view line, std::size_t points) {
  SweepRow row;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), row.point);
  if (error != std::errc() || row.point >= points) return std::nullopt;
  row.cells = trim(line.substr(end - line.data()));
  try {
    const Value cells = cells_of_row(row.cells);
    const auto& items = cells.items();
    if (items.empty() || !items.front().is_text()) return std::nullopt;
    return items.size() == (items.front().as_text() == "ok" ? sweep_fields().size() + 1 : 1)
               ? std::optional(row)
               : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::vector<std::size_t> pareto_front(std::span<const std::array<double, 2>> scores) {
  std::vector<std::size_t> order;
  for (std::size_t index = 0; index < scores.size(); ++index) {
    if (!std::isnan(scores[index][0]) && !std::isnan(scores[index][1])) order.push_back(index);
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) { return scores[index]; });
  std::vector<std::size_t> front;
  for (const std::size_t index : order) {
    if (front.empty() || scores[index][1] > scores[front.back()][1] ||
        scores[index] == scores[front.back()])
      front.push_back(index);
  }
  std::ranges::reverse(front);
  return front;
}

PointTable::PointTable(const SweepSpace& space)
    : space_(&space),
      cells_(space.size()),
      scores_(space.size(), {std::numeric_limits<double>::quiet_NaN(), 0}) {
  const Value fields = space.pareto().is_null()
                           ? Value::list({"throughput.output_tokens_per_s_per_user",
                                          "throughput.output_tokens_per_s_per_gpu"})
                           : space.pareto();
  if (!fields.is_list() || fields.items().size() != 2) {
    fields.fail(
        "name two fields, as in [ttft_ms.p99, throughput.requests_per_s]; {max: FIELD} or {min: "
        "FIELD} sets a direction");
  }
  std::vector<std::string_view> names(sweep_fields().begin(), sweep_fields().end());
  std::erase_if(names, [](std::string_view name) {
    return name == "slo.met" || name == "saturated" || name == "standing" || name == "warnings" ||
           name == "slo.reasons";
  });
  for (std::size_t axis = 0; axis < objectives_.size(); ++axis) {
    const Value& spec = fields.items()[axis];
    if (spec.is_map()) spec.allow_keys({"max", "min"});
    const Value& field =
        !spec.is_map() ? spec : spec.at(spec.find("max") != nullptr ? "max" : "min");
    const std::string_view name = names[field.as_choice(names)];
    const bool more_is_better = name.starts_with("throughput.") || name == "slo.attainment" ||
                                name == "requests.completed" ||
                                name == "memory.kv_capacity_tokens" || name == "prefix_hit_share";
    objectives_.at(axis) = {cell_of(name) - 1,
                            spec.is_map() ? spec.find("max") != nullptr : more_is_better};
  }
}

void PointTable::add(SweepRow row) {
  if (has(row.point)) return;
  ++finished_;
  const Value cells = cells_of_row(row.cells);
  cells_[row.point] = std::move(row.cells);
  if (cells.items().size() == 1) return;
  ++ok_;
  static const std::size_t met_cell = cell_of("slo.met");
  static const std::size_t rejected_cell = cell_of("requests.rejected");
  rejecting_ += cells.items()[rejected_cell].as_number() > 0 ? 1 : 0;
  if (!cells.items()[met_cell].as_bool()) return;
  ++met_;
  for (std::size_t axis = 0; axis < objectives_.size(); ++axis) {
    const Value& cell = cells.items()[objectives_.at(axis).field + 1];
    const double sign = objectives_.at(axis).maximise ? 1 : -1;
    scores_[row.point].at(axis) =
        cell.is_number() ? sign * cell.as_number() : std::numeric_limits<double>::quiet_NaN();
  }
}

std::vector<bool> PointTable::front() const {
  std::vector<bool> on_front(cells_.size());
  for (const std::size_t point : pareto_front(scores_)) on_front[point] = true;
  return on_front;
}

Value PointTable::heading() const {
  const auto objective = [&](std::size_t axis) {
    return Value::map({{"field", sweep_fields()[objectives_.at(axis).field]},
                       {"maximise", objectives_.at(axis).maximise}});
  };
  const std::vector<std::string> keys = space_->keys();
  const std::vector<std::string>& lines = space_->trace_summary();
  return Value::map({{"format", sweep_format},
                     {"rackcast", rackcast_version()},
                     {"keys", Value::list({keys.begin(), keys.end()})},
                     {"trace_summary", Value::list({lines.begin(), lines.end()})},
                     {"point_count", cells_.size()},
                     {"ok_count", ok_},
                     {"met_count", met_},
                     {"rejecting_count", rejecting_},
                     {"pareto", Value::map({{"x", objective(0)}, {"y", objective(1)}})}});
}

Value PointTable::point_fields(std::size_t point, bool on_front) const {
  const std::vector<std::string> keys = space_->keys();
  std::vector<Value> labels = space_->labels(point);
  const Value row = cells_of_row(cells_[point]);
  const std::vector<Value>& cells = row.items();
  std::vector<Value::Entry> entries;
  entries.reserve(keys.size() + sweep_fields().size() + 2);
  for (std::size_t key = 0; key < keys.size(); ++key)
    entries.push_back({keys[key], std::move(labels[key])});
  entries.push_back({"status", cells.front()});
  entries.push_back({"pareto", on_front});
  for (std::size_t field = 0; field < sweep_fields().size(); ++field) {
    entries.push_back({sweep_fields()[field], cells.size() > 1 ? cells[field + 1] : Value()});
  }
  return Value::from_entries(std::move(entries));
}

void PointTable::write_csv(const TextSink& sink) const {
  const std::vector<bool> on_front = front();
  std::vector<std::string> line = space_->keys();
  line.insert(line.end(), {"status", "pareto"});
  line.insert(line.end(), sweep_fields().begin(), sweep_fields().end());
  sink(csv_line(line));
  for (std::size_t point = 0; point < cells_.size(); ++point) {
    const Value fields = point_fields(point, on_front[point]);
    std::ranges::transform(fields.entries(), line.begin(),
                           [](const Value::Entry& entry) { return csv_cell(entry.value); });
    sink(csv_line(line));
  }
}

void PointTable::write_json(const TextSink& sink) const {
  const std::vector<bool> on_front = front();
  const std::string open = to_json(heading(), false);
  sink(open.substr(0, open.rfind('}')) + ",\"points\":[");
  for (std::size_t point = 0; point < cells_.size(); ++point) {
    sink(fmt::format("{}\n{}", point > 0 ? "," : "",
                     trim(to_json(point_fields(point, on_front[point]), false))));
  }
  sink("\n]}\n");
}

Value PointTable::describe(std::size_t most_points) const {
  const std::vector<bool> on_front = front();
  const auto front_size = static_cast<std::size_t>(std::ranges::count(on_front, true));
  // Indexed by whether a point is on the front.
  const std::array<std::size_t, 2> totals{cells_.size() - front_size, front_size};
  const std::size_t kept_front = std::min(
      front_size, std::max(most_points / 2, most_points - std::min(most_points, totals[0])));
  const std::array<std::size_t, 2> kept{std::min(totals[0], most_points - kept_front), kept_front};
  std::array<std::size_t, 2> seen{};
  Value points = Value::list();
  for (std::size_t point = 0; point < cells_.size(); ++point) {
    const std::size_t group = on_front[point] ? 1 : 0;
    if (seen.at(group)++ * kept.at(group) % totals.at(group) < kept.at(group))
      points.push(point_fields(point, on_front[point]));
  }
  Value document = heading();
  document.set("points", std::move(points));
  return document;
}

}  // namespace rackcast
