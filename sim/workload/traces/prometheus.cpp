// Prometheus's histograms of prompt and reply lengths, as requests with the same buckets and sums.
#include <fmt/core.h>
#include <re2/re2.h>

#include <cmath>
#include <map>
#include <unordered_set>

#include "base/math/random.hpp"
#include "base/text.hpp"
#include "sim/workload/synthetic/lengths.hpp"
#include "sim/workload/traces/formats.hpp"

namespace rackcast::traces {
namespace {

/// Counters run from a server's start, and so many requests show their lengths well enough.
constexpr double most_sampled_requests = 100'000;
constexpr std::size_t most_samples = 2'000'000;

/// The histograms of prompts and of replies, from vLLM, SGLang and TGI. OpenTelemetry's has both.
constexpr auto length_metrics = std::to_array<std::array<std::string_view, 2>>({
    {"vllm_request_prompt_tokens", "vllm_request_generation_tokens"},
    {"sglang_prompt_tokens_histogram", "sglang_generation_tokens_histogram"},
    {"tgi_request_input_length", "tgi_request_generated_tokens"},
    {"gen_ai_client_token_usage/input", "gen_ai_client_token_usage/output"},
});

struct LengthCounts {
  std::map<double, double> up_to;  ///< Requests by each bucket's upper end, cumulative.
  double sum = 0;
  double count = 0;

  void add(const LengthCounts& other, double sign) {
    for (const auto& [end, requests] : other.up_to) up_to[end] += sign * requests;
    sum += sign * other.sum;
    count += sign * other.count;
  }
};

using Scrape = std::array<LengthCounts, 2>;
/// By a series' labels, then by the scrape's time in milliseconds, if it has one.
using Series = std::map<std::string, std::map<std::int64_t, Scrape>>;

/// The ends of the bucket that each of `count` evenly ranked requests falls in, and its place
/// there.
struct Rank {
  double low = 0;
  double high = 0;
  double place = 0;
};

std::vector<Rank> ranks_in(const LengthCounts& counts, std::int64_t count) {
  std::vector<std::pair<double, double>> buckets;
  double finite_most = 0;  // The tokens that the finite buckets can hold.
  for (const auto& [end, requests] : counts.up_to) {
    const double below = buckets.empty() ? 0 : buckets.back().second;
    if (!std::isfinite(end)) continue;
    buckets.emplace_back(end, std::clamp(requests, below, counts.count));
    finite_most += end * (buckets.back().second - below);
  }
  const double mean = counts.sum / counts.count;
  // With only a mean, lengths lie within half of it on either side, as those of a busy bucket do.
  if (buckets.empty()) buckets = {{mean / 2, 0}, {mean * 1.5, counts.count}};
  // The last bucket has no end, so it gets one that leaves room for the sum.
  const auto [last_end, finite] = buckets.back();
  const double needed = (counts.sum - finite_most) / std::max(1.0, counts.count - finite);
  buckets.emplace_back(std::max(2 * last_end, 2 * needed - last_end), counts.count);
  std::vector<Rank> ranks;
  for (std::size_t bucket = 0; std::ssize(ranks) < count;) {
    const double rank =
        (static_cast<double>(ranks.size()) + 0.5) / static_cast<double>(count) * counts.count;
    while (bucket + 1 < buckets.size() && buckets[bucket].second < rank) ++bucket;
    const auto [low, below] = bucket > 0 ? buckets[bucket - 1] : std::pair(0.0, 0.0);
    ranks.push_back(
        {low + 1, buckets[bucket].first, (rank - below) / (buckets[bucket].second - below)});
  }
  return ranks;
}

/// In random order. Lengths lie evenly in their buckets, leaning to one end as far as the sum
/// needs.
std::vector<std::int32_t> lengths_of(const LengthCounts& counts, std::int64_t count,
                                     Random& random) {
  const std::vector<Rank> ranks = ranks_in(counts, count);
  const double wanted = counts.sum / counts.count * static_cast<double>(count);
  double lean = 0;
  const auto length = [&](const Rank& rank) {
    return rank.low + (rank.high - rank.low) * std::clamp(rank.place + lean, 0.0, 1.0);
  };
  const auto total = [&] {
    double sum = 0;
    for (const Rank& rank : ranks) sum += length(rank);
    return sum;
  };
  for (int halving = 1; halving <= 30; ++halving)
    lean += std::ldexp(total() < wanted ? 1 : -1, -halving);
  const double scale = wanted / std::max(total(), 1e-9);
  std::vector<std::int32_t> lengths;
  double owed = 0;  // What rounding has left over.
  for (const Rank& rank : ranks) {
    owed += length(rank) * scale;
    lengths.push_back(
        static_cast<std::int32_t>(std::clamp<double>(std::round(owed), 1, most_request_tokens)));
    owed -= lengths.back();
    std::swap(lengths.back(), lengths[random.integer(0, std::ssize(lengths) - 1)]);
  }
  return lengths;
}

class PrometheusLog {
 public:
  PrometheusLog(LogFile& file, Collector& collector) : place_{file.path}, collector_(collector) {
    for (std::string_view line; file.lines.next(line);)
      read_line(std::string(trim(line)), file.lines.line_number());
  }

  void add_requests() {
    const bool timed =
        std::ranges::any_of(series_, [](const auto& one) { return one.second.size() > 1; });
    Scrape all;
    std::vector<std::tuple<std::int64_t, std::int64_t, Scrape>> intervals;
    for (const auto& [labels, scrapes] : series_) {
      for (auto scrape = scrapes.begin(); scrape != scrapes.end(); ++scrape) {
        if (timed && scrape == scrapes.begin()) continue;
        Scrape grown = scrape->second;
        // Counters that fell were started again.
        if (timed && std::prev(scrape)->second[0].count <= grown[0].count) {
          for (const int side : {0, 1}) grown[side].add(std::prev(scrape)->second[side], -1);
        }
        for (const int side : {0, 1}) all[side].add(grown[side], 1);
        if (timed)
          intervals.emplace_back(std::prev(scrape)->first, scrape->first, std::move(grown));
      }
    }
    if (all[0].count < 1 || all[1].count < 1 || all[0].sum <= 0) {
      throw InputError(
          place_,
          "holds Prometheus metrics, but no histograms with the _sum and _count of prompt and "
          "reply lengths, such as vllm:request_prompt_tokens and vllm:request_generation_tokens");
    }
    if (!timed) return add(all, std::min(all[0].count, most_sampled_requests), std::nullopt);
    check_summed_requests(place_, all[0].count);
    for (const auto& [from, to, grown] : intervals) add(grown, grown[0].count, std::pair(from, to));
  }

 private:
  void read_line(const std::string& line, int number) {
    static const RE2 sample(
        R"(([\w:]+)_(bucket|sum|count)(?:\{(.*?)\})?\s+(\S+)(?:\s+([\d.]+))?(?:\s+#.*)?)");
    static const RE2 bound(R"re(\ble="([^"]*)",?)re");
    static const RE2 token_type(R"re(\bgen_ai_token_type="([^"]*)",?)re");
    std::string name;
    std::string part;
    std::string labels;
    std::string value;
    std::string time;
    if (!RE2::FullMatch(line, sample, &name, &part, &labels, &value, &time)) return;
    std::string end;
    std::string type;
    if (RE2::PartialMatch(labels, bound, &end)) RE2::Replace(&labels, bound, "");
    if (RE2::PartialMatch(labels, token_type, &type)) RE2::Replace(&labels, token_type, "");
    while (labels.ends_with(',')) labels.pop_back();
    name = replace_all(replace_all(name, ":", "_"), "_usage_token", "_usage") +
           (type.empty() ? "" : "/" + type);
    for (const auto& metric : length_metrics) {
      const auto side = std::ranges::find(metric, name) - metric.begin();
      if (side == 2) continue;
      const Place place{place_.file, number};
      const double amount = parse_number(value).value_or(-1);
      if (amount < 0 || amount > 1e18)
        throw InputError(place, "expected a count, found " + in_quotes(value));
      // OpenMetrics gives seconds where Prometheus gives milliseconds.
      const double stamp = std::min(parse_number(time).value_or(0), 4e12);
      const std::int64_t ms = std::llround(stamp < 4e9 ? stamp * 1000 : stamp);
      if (!seen_.insert(hash_of_label(fmt::format("{} {} {} {} {}", name, part, labels, end, ms)))
               .second)
        throw InputError(
            place,
            "this Prometheus series appears twice; keep one scrape, or give each its timestamps");
      if (seen_.size() > most_samples)
        throw InputError(
            place, fmt::format("more samples than the limit of {}", with_commas(most_samples)));
      LengthCounts& counts = series_[labels][ms][side];
      const double upper = parse_number(end).value_or(HUGE_VAL);
      (part == "sum" ? counts.sum
       : part == "count"
           ? counts.count
           : counts.up_to[upper < most_request_tokens ? std::max(upper, 1.0) : HUGE_VAL]) = amount;
      collector_.columns().note_used(side == 0 ? Field::input : Field::output,
                                     line.substr(0, line.find("_" + part)));
    }
  }

  void add(const Scrape& scrape, double requests,
           std::optional<std::pair<std::int64_t, std::int64_t>> ms) {
    if (requests < 1 || scrape[1].count <= 0 || scrape[0].sum <= 0 || scrape[1].sum < 0) return;
    const auto count = std::llround(requests);
    const auto inputs = lengths_of(scrape[0], count, random_);
    const auto outputs = lengths_of(scrape[1], count, random_);
    constexpr std::int64_t ms_ns = 1'000'000;
    if (ms &&
        (ms->second - ms->first) * ms_ns > collector_.options().tick_ns.value_or(longest_tick_ns))
      throw too_coarse_error(place_, "Prometheus's scrapes are over an hour apart");
    for (std::int64_t index = 0; index < count; ++index) {
      const std::int64_t ns = ms ? random_.integer(ms->first * ms_ns, ms->second * ms_ns - 1) : 0;
      collector_.add_made(
          {.ns = ns, .input_tokens = inputs[index], .output_tokens = outputs[index]},
          ms.has_value(), place_);
    }
  }

  Place place_;
  Collector& collector_;
  Series series_;
  std::unordered_set<std::uint64_t> seen_;
  Random random_{0};
};

}  // namespace

bool is_prometheus(std::string_view start) {
  // The first line may be the command that fetched them.
  static const RE2 lines(
      R"(\s*(?:[^\n]*\n\s*)?(?:# (?:TYPE|HELP) [\w:]+ |[\w:]+\{\w+="[^\n]*\} +\S|\w+[:_]\w+_(?:sum|count) +\d))");
  re2::StringPiece text(start.data(), start.size());
  return RE2::Consume(&text, lines);
}

void read_prometheus(LogFile& file, Collector& collector) {
  collector.note_format("Prometheus histograms");
  PrometheusLog(file, collector).add_requests();
}

}  // namespace rackcast::traces
