#include "sim/study/measure/results/benchmark_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "sim/model/model.hpp"
#include "sim/plan/engines/settings.hpp"
#include "sim/study/measure/serving/soundness.hpp"
#include "sim/workload/synthetic/lengths.hpp"

namespace rackcast {
namespace {

/// Two means this close are taken to come from one distribution.
constexpr double same_mean = 0.1;
/// Where nothing but the mean is known, lengths spread this far on either side of it.
constexpr double unknown_spread = 0.25;
/// Chat data sets are skewed: in a ShareGPT run of vLLM's, prompts and replies had standard
/// deviations of 1.10 and 0.99 times their means.
constexpr double chat_deviation = 1;
constexpr double chat_longest = 10;  ///< Times the mean.

int whole_tokens(double length) {
  return static_cast<int>(std::clamp<double>(std::round(length), 1, most_request_tokens));
}

bool is_near(double mean, double target) { return std::abs(mean - target) <= same_mean * target; }

Lengths even_around(double mean, double reach) {
  return {whole_tokens(mean - reach), whole_tokens(mean + reach)};
}

/// A log-normal with this deviation, cut at the ends and then moved until it has this mean.
Lengths skewed_around(double mean, const ReportedLengths::Spread& spread) {
  constexpr double z_99 = 2.3263478740408408;
  constexpr int halvings = 40;
  const double tail = std::exp(z_99 * std::sqrt(std::log1p(std::pow(spread.deviation / mean, 2))));
  Lengths lengths{whole_tokens(spread.least), whole_tokens(spread.most)};
  double below = lengths.low;
  double above = lengths.high;
  for (int step = 0; step < halvings; ++step) {
    lengths.median = (below + above) / 2;
    lengths.p99 = lengths.median * tail;
    (lengths.mean() < mean ? below : above) = lengths.median;
  }
  return lengths;
}

/// Uniform where that explains the deviation, or where most lengths sit at the upper end.
Lengths lengths_like(double mean, const ReportedLengths::Spread& spread) {
  const double reach = std::min(mean - spread.least, spread.most - mean);
  if (reach <= 0) return even_around(mean, 0);
  const bool even = is_near(reach / std::sqrt(3.0), spread.deviation);
  return even || mean - spread.least > reach
             ? even_around(mean, std::min(reach, std::sqrt(3.0) * spread.deviation))
             : skewed_around(mean, spread);
}

/// Makes one result's cells, by column.
class BenchmarkRow {
 public:
  BenchmarkRow(const BenchmarkResult& result, const Value& scenario, Warnings& warnings,
               std::vector<std::string>& conflicts)
      : result_(result), scenario_(scenario), warnings_(warnings), conflicts_(conflicts) {
    cells_.set("client", result.client)
        .set("dataset", result.dataset)
        .set("served_model", result.served_model);
    add_model();
    add_server();
    add_drafts();
    add_load();
    cells_.set("requests", result.completed);
    if (result.failed > 0) {
      warn(fmt::format("{} of {} requests failed; only the others are simulated",
                       with_commas(result.failed), with_commas(result.failed + result.completed)));
    }
    add_lengths("input", result.input);
    add_lengths("output", result.output);
    if (result.prefix_tokens >= 1) {
      cells_.set("shared_prefix_tokens", std::round(result.prefix_tokens))
          .set("shared_prefix_count", result.prefix_count);
    }
    for (const auto& [column, value] : result.measured.entries()) cells_.set(column, value);
  }

  const Value& cells() const { return cells_; }

 private:
  void warn(const std::string& message) {
    warnings_.add(Warning::Kind::input, result_.place.file + ": " + message);
  }

  void conflict(const std::string& message) {
    warn(message);
    conflicts_.push_back(message);
  }

  /// The scenario's key for a column of the server's settings.
  static std::string key_of(const std::string& column) {
    constexpr std::array<std::string_view, 7> degrees{"replicas", "tp", "pp", "cp",
                                                      "dp",       "ep", "dcp"};
    if (column == "engine") return column;
    if (column == "kv_dtype") return "precision.kv";
    if (column == "draft_tokens") return "engine.speculation.draft_tokens";
    return (std::ranges::count(degrees, column) > 0 ? "deployment." : "engine.") + column;
  }

  void add_model() {
    const Value* own = scenario_.find("model");
    if (own == nullptr) {
      cells_.set("model", preset_named(result_.served_model));
    } else if (const std::string cause = model_mismatch(result_.served_model, load_model(*own));
               !cause.empty()) {
      conflict(cause);
    }
  }

  void add_server() {
    const bool pools = scenario_.find_path("deployment.prefill") != nullptr;
    for (const auto& [column, value] : result_.server.entries()) {
      const std::string key = key_of(column);
      const Value* own = scenario_.find_path(key);
      const std::string reported = value.as_text();
      if (own == nullptr) {
        if (!pools || column == "engine" || column == "draft_tokens") cells_.set(column, value);
      } else if (column == "engine") {
        if (const std::string engine = EngineSpec(*own).scheduler(); engine != reported)
          conflict(
              fmt::format("was run against {}, but the scenario's engine is {}", reported, engine));
      } else if (own->as_text() != reported) {
        conflict(fmt::format("reports {} {}, but the scenario's {} is used", key, reported,
                             own->as_text()));
      }
    }
  }

  void add_drafts() {
    const bool stated = scenario_.find_path("engine.speculation") != nullptr;
    const bool counted = result_.server.find("draft_tokens") != nullptr;
    if (!counted && result_.odd_drafts.empty() && !(result_.acceptance_length > 1)) {
      if (stated && result_.reports_drafts)
        conflict("the server made no drafts, but the scenario has an engine.speculation");
      return;
    }
    cells_.set("acceptance_length", result_.acceptance_length);
    if (stated || (counted && result_.odd_drafts.empty() && result_.acceptance_length)) return;
    cells_.set("not_simulated",
               fmt::format("the server used speculative decoding{}; describe it in the scenario's "
                           "engine.speculation",
                           !result_.odd_drafts.empty() ? ", with drafts made " + result_.odd_drafts
                           : counted                   ? ", and the file has no acceptance length"
                                                       : ", and the file has no number of drafts"));
  }

  /// By Little's law, from the offered rate and the time that a request took.
  bool fills(double clients) const {
    const auto mean = [&](std::string_view column) {
      const Value* time = result_.measured.find(column);
      return time != nullptr ? time->as_number() : 0;
    };
    const double e2e_ms = mean("e2e_ms") > 0
                              ? mean("e2e_ms")
                              : mean("ttft_ms") + mean("tpot_ms") * (result_.output.mean - 1);
    return result_.rate.value_or(0) * milliseconds(e2e_ms).value >= clients;
  }

  void add_load() {
    cells_.set("concurrency", Value()).set("request_rate", Value());
    if (!result_.load_known) {
      warn("gives neither a rate nor a concurrency, so the scenario's is used");
      return;
    }
    if (!result_.approximation.empty()) conflict(result_.approximation);
    const std::optional<double> clients = result_.concurrency;
    const bool closed = !result_.rate || (clients && fills(*clients));
    if (result_.rate && clients) {
      warn(closed ? "a run with both a rate and a concurrency limit is simulated as a closed loop, "
                    "since the rate would pass the limit"
                  : "a run with both a rate and a concurrency limit is simulated without the "
                    "limit, since on average it stayed below it");
    }
    if (closed) {
      cells_.set("concurrency", clients.value_or(result_.completed));
    } else {
      cells_.set("request_rate", result_.rate).set("burstiness", result_.burstiness.value_or(1));
    }
  }

  /// For a file that has only totals. Nothing where the scenario's lengths have the same mean.
  std::optional<Lengths> assume_lengths(const std::string& name, double mean) {
    const Value* own = scenario_.find_path("workload." + name + "_tokens");
    if (own != nullptr && is_near(read_lengths(*own, most_request_tokens).mean(), mean))
      return std::nullopt;
    const bool chat = result_.dataset == "sharegpt";
    // Replies of one length come from a synthetic data set, whose prompts are of one length too.
    if (!chat && result_.output.mean == std::round(result_.output.mean))
      return even_around(mean, 0);
    warn(fmt::format(
        "gives only the mean of its lengths, so they are taken as {}; for others, give the "
        "scenario's workload lengths of the same mean",
        chat ? "log-normal with a standard deviation as large, as ShareGPT's are"
             : fmt::format("uniform within {}% of it", 100 * unknown_spread)));
    return chat ? skewed_around(mean, {1, chat_longest * mean, chat_deviation * mean})
                : even_around(mean, unknown_spread * mean);
  }

  void add_lengths(const std::string& name, const ReportedLengths& reported) {
    const double mean = std::max(1.0, reported.mean);
    const double ratio = result_.length_ratio;
    cells_.set("mean_" + name + "_tokens", reported.mean);
    if (reported.nominal && is_near(*reported.nominal * (1 + ratio) / 2, mean)) {
      cells_.set(name + "_tokens", reported.nominal).set("length_ratio", ratio);
      return;
    }
    const std::optional<Lengths> lengths = reported.spread ? lengths_like(mean, *reported.spread)
                                           : reported.nominal
                                               ? even_around(mean, mean * (1 - ratio) / (1 + ratio))
                                               : assume_lengths(name, mean);
    if (!lengths) return;
    if (reported.spread && lengths->low < lengths->high) {
      warn(fmt::format("{} lengths are drawn from a {} distribution with the measured mean", name,
                       lengths->median > 0 ? "log-normal" : "uniform"));
    }
    cells_.set(name + "_min", lengths->low).set(name + "_max", lengths->high);
    if (lengths->median > 0)
      cells_.set(name + "_median", lengths->median).set(name + "_p99", lengths->p99);
  }

  const BenchmarkResult& result_;
  const Value& scenario_;
  Warnings& warnings_;
  std::vector<std::string>& conflicts_;
  Value cells_ = Value::map();
};

std::string cell_text(const Value& value) {
  constexpr int measured_digits = 7;
  if (value.is_null()) return {};
  return value.is_number() ? number_text(value.as_number(), measured_digits) : value.as_text();
}

/// A column appears with its first filled cell, except those that mark a table of serving runs.
void append_row(const Value& cells, int line, Table& table) {
  std::vector<std::string> row(table.columns.size());
  for (const auto& [name, value] : cells.entries()) {
    std::string text = cell_text(value);
    if (text.empty() && name != "concurrency" && name != "request_rate") continue;
    if (!table.find_column(name)) table.columns.push_back(name);
    row.resize(table.columns.size());
    row[table.column(name)] = std::move(text);
  }
  table.rows.push_back(std::move(row));
  table.lines.push_back(line);
}

}  // namespace

Table read_benchmark_file(const std::string& path, const Value& scenario, Warnings& warnings,
                          std::vector<std::string>& conflicts) {
  Table table{.file = path};
  for (const BenchmarkResult& result : read_benchmark_results(path))
    append_row(BenchmarkRow(result, scenario, warnings, conflicts).cells(), result.place.line,
               table);
  for (std::vector<std::string>& row : table.rows) row.resize(table.columns.size());
  return table;
}

}  // namespace rackcast
