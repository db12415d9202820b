// Prometheus's histograms of prompt and reply lengths, as requests with the same buckets and sums.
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

/// In pairs, of prompts and of replies: from vLLM, SGLang, TGI and OpenTelemetry.
constexpr auto length_metrics = std::to_array<std::string_view>(
    {"vllm_request_prompt_tokens", "vllm_request_generation_tokens",
     "sglang_prompt_tokens_histogram", "sglang_generation_tokens_histogram",
     "tgi_request_input_length", "tgi_request_generated_tokens", "gen_ai_client_token_usage/input",
     "gen_ai_client_token_usage/output"});

struct LengthCounts {
  std::map<double, double> up_to;  ///< Requests by each bucket's upper end, cumulative.
  double sum = 0;
  double count = 0;
};

using Scrape = std::array<LengthCounts, 2>;
/// By a series' labels, then by the scrape's time in milliseconds, if it has one.
using Series = std::map<std::string, std::map<std::int64_t, Scrape>>;

void add_scrape(Scrape& total, const Scrape& other, double sign) {
  for (const int side : {0, 1}) {
    for (const auto& [end, count] : other[side].up_to) total[side].up_to[end] += sign * count;
    total[side].sum += sign * other[side].sum;
    total[side].count += sign * other[side].count;
  }
}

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

Series read_series(LogFile& file, FoundColumns& columns) {
  static const RE2 sample(
      R"(([\w:]+)_(bucket|sum|count)(?:\{(.*?)\})?\s+(\S+)(?:\s+([\d.]+))?(?:\s+#.*)?)");
  static const RE2 bound(R"re(\ble="([^"]*)",?)re");
  static const RE2 token_type(R"re(\bgen_ai_token_type="([^"]*)",?)re");
  Series series;
  std::unordered_set<std::uint64_t> seen;
  for (std::string_view line; file.lines.next(line);) {
    line = trim(line);
    std::array<std::string, 7> texts;
    auto& [name, part, labels, value, time, end, type] = texts;
    if (!RE2::FullMatch(line, sample, &name, &part, &labels, &value, &time)) continue;
    if (RE2::PartialMatch(labels, bound, &end)) RE2::Replace(&labels, bound, "");
    if (RE2::PartialMatch(labels, token_type, &type)) RE2::Replace(&labels, token_type, "");
    while (labels.ends_with(',')) labels.pop_back();
    name = replace_all(replace_all(name, ":", "_"), "_usage_token", "_usage");
    if (!type.empty()) name += "/" + type;
    const auto* metric = std::ranges::find(length_metrics, name);
    if (metric == length_metrics.end()) continue;
    const auto side = (metric - length_metrics.begin()) % 2;
    const Place place{file.path, file.lines.line_number()};
    const double amount = parse_number(value).value_or(-1);
    if (amount < 0 || amount > 1e18)
      throw InputError(place, "expected a count, found " + in_quotes(value));
    // OpenMetrics gives seconds where Prometheus gives milliseconds.
    const double stamp = std::min(parse_number(time).value_or(0), 4e12);
    const std::int64_t ms = std::llround(stamp < 4e9 ? stamp * 1000 : stamp);
    const std::string id = fmt::format("{} {} {} {} {}", name, part, labels, end, ms);
    if (!seen.insert(hash_of_label(id)).second)
      throw InputError(
          place,
          "this Prometheus series appears twice; keep one scrape, or give each its timestamps");
    if (seen.size() > most_samples)
      throw InputError(place, "more samples than the limit of " + with_commas(most_samples));
    LengthCounts& counts = series[labels][ms][side];
    const double upper = parse_number(end).value_or(HUGE_VAL);
    if (part == "sum") counts.sum = amount;
    if (part == "count") counts.count = amount;
    if (part == "bucket")
      counts.up_to[upper < most_request_tokens ? std::max(upper, 1.0) : HUGE_VAL] = amount;
    columns.note_used(side == 0 ? Field::input : Field::output,
                      line.substr(0, line.find("_" + part)));
  }
  return series;
}

/// What the counters grew by between two scrapes, whose times are 0 where there are no two.
struct Growth {
  Scrape counts;
  std::int64_t from_ms = 0;
  std::int64_t to_ms = 0;
};

void add_requests(const Growth& growth, double requests, const std::string& path, Random& random,
                  Collector& collector) {
  constexpr std::int64_t ms_ns = 1'000'000;
  const auto& [prompts, replies] = growth.counts;
  if (requests < 1 || replies.count <= 0 || prompts.sum <= 0 || replies.sum < 0) return;
  const auto count = std::llround(requests);
  const auto inputs = lengths_of(prompts, count, random);
  const auto outputs = lengths_of(replies, count, random);
  const std::int64_t from = growth.from_ms * ms_ns;
  const std::int64_t to = growth.to_ms * ms_ns;
  if (to - from > collector.trace.options.tick_ns.value_or(longest_tick_ns))
    throw too_coarse_error({path}, "Prometheus's scrapes are over an hour apart");
  for (std::int64_t index = 0; index < count; ++index) {
    const std::int64_t ns = to > 0 ? random.integer(from, to - 1) : 0;
    collector.add_made({.ns = ns, .input_tokens = inputs[index], .output_tokens = outputs[index]},
                       to > 0, path);
  }
}

}  // namespace

bool is_prometheus(std::string_view start) {
  // The first line may be the command that fetched them.
  static const RE2 lines(
      R"(\s*(?:[^\n]*\n\s*)?(?:# (?:TYPE|HELP) [\w:]+ |[\w:]+\{\w+="[^\n]*\} +\S|\w+[:_]\w+_(?:sum|count) +\d))");
  re2::StringPiece text(start);
  return RE2::Consume(&text, lines);
}

void read_prometheus(LogFile& file, Collector& collector) {
  collector.note_format("Prometheus histograms");
  const Series series = read_series(file, collector.columns);
  const bool timed =
      std::ranges::any_of(series, [](const auto& one) { return one.second.size() > 1; });
  Scrape all;
  std::vector<Growth> growths;
  for (const auto& [labels, scrapes] : series) {
    if (!timed) add_scrape(all, scrapes.begin()->second, 1);
    for (auto before = scrapes.begin(), after = std::next(before); after != scrapes.end();
         before = after++) {
      Scrape grown = after->second;
      // Counters that fell were started again.
      if (before->second[0].count <= grown[0].count) add_scrape(grown, before->second, -1);
      add_scrape(all, grown, 1);
      growths.push_back({std::move(grown), before->first, after->first});
    }
  }
  if (all[0].count < 1 || all[1].count < 1 || all[0].sum <= 0)
    throw InputError(
        {file.path},
        "holds Prometheus metrics, but no histograms with the _sum and _count of prompt and "
        "reply lengths, such as vllm:request_prompt_tokens and vllm:request_generation_tokens");
  Random random(0);
  if (!timed)
    return add_requests({all}, std::min(all[0].count, most_sampled_requests), file.path, random,
                        collector);
  check_summed_requests({file.path}, all[0].count);
  for (const Growth& growth : growths)
    add_requests(growth, growth.counts[0].count, file.path, random, collector);
}

}  // namespace rackcast::traces
