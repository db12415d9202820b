// One pass over a trace's requests, for its totals and for what `show trace` prints.
#include <bit>
#include <deque>

#include "base/math/histogram.hpp"
#include "base/math/random.hpp"
#include "sim/workload/traces/records/collector.hpp"

namespace rackcast::traces {
namespace {

/// A set of hashes in at most 32 MB. When it is full it forgets them all, after three million.
class SeenHashes {
 public:
  explicit SeenHashes(std::size_t expected)
      : slots_(std::min<std::size_t>(std::bit_ceil(2 * expected + 2), 1 << 22)) {}

  /// Whether it is new.
  bool insert(std::uint64_t hash) {
    if (4 * size_ >= 3 * slots_.size()) {
      std::ranges::fill(slots_, 0);
      size_ = 0;
    }
    for (std::size_t slot = hash >> 1;; ++slot) {
      std::uint64_t& kept = slots_[slot & (slots_.size() - 1)];
      if (kept == (hash | 1)) return false;
      if (kept != 0) continue;
      kept = hash | 1;
      ++size_;
      return true;
    }
  }

 private:
  std::vector<std::uint64_t> slots_;
  std::size_t size_ = 0;
};

/// The most requests in any window, moved along in hundredths of its length.
struct BusiestWindow {
  static constexpr std::int64_t steps = 100;

  std::int64_t step_ns;
  std::deque<std::pair<std::int64_t, std::int64_t>> counts;  ///< By step, in the latest window.
  std::int64_t within = 0;
  std::int64_t most = 0;
  std::int64_t start_ns = 0;

  void add(std::int64_t ns) {
    const std::int64_t step = ns / step_ns;
    if (counts.empty() || counts.back().first != step) counts.emplace_back(step, 0);
    ++counts.back().second;
    ++within;
    for (; counts.front().first <= step - steps; counts.pop_front())
      within -= counts.front().second;
    if (within <= most) return;
    most = within;
    start_ns = std::max<std::int64_t>(0, step - steps + 1) * step_ns;
  }
};

/// A round length that parts the span into at most 24.
std::int64_t period_for(std::int64_t span_ns) {
  constexpr std::int64_t most_periods = 24;
  for (const std::int64_t period :
       {second_ns, 5 * second_ns, 15 * second_ns, minute_ns, 5 * minute_ns, 15 * minute_ns, hour_ns,
        3 * hour_ns, 12 * hour_ns}) {
    if (span_ns < most_periods * period) return period;
  }
  return (span_ns / (most_periods * day_ns) + 1) * day_ns;
}

TraceSurvey::Tokens tokens_of(const Histogram& lengths) {
  return {lengths.quantile(0.5), lengths.quantile(0.9), lengths.quantile(0.99), lengths.max()};
}

/// The leading tokens whose blocks an earlier prompt had too.
std::int64_t reusable_tokens(const TraceRow& row, std::span<const std::uint64_t> ids,
                             int block_tokens, SeenHashes& seen) {
  std::int64_t blocks = 0;
  std::uint64_t prefix = 0;
  for (const std::uint64_t id : ids) {
    prefix = mix_bits(prefix + mix_bits(id) + 1);
    blocks += seen.insert(prefix) ? 0 : 1;
  }
  return std::clamp<std::int64_t>(blocks * block_tokens, row.cached_tokens, row.input_tokens - 1);
}

}  // namespace

void survey(Trace& trace) {
  TraceSurvey& survey = trace.survey;
  Rows::Reader rows(trace.rows);
  Spool<std::uint64_t>::Reader ids(trace.hashes);
  const std::int64_t last_ns = rows.at(trace.rows.size() - 1).row.ns;
  const std::int64_t first_ns = rows.at(0).row.ns;
  const std::int64_t span_ns = last_ns - first_ns;
  const std::int64_t period_ns = period_for(span_ns);
  // A short last period joins the one before it.
  survey.rates.resize(std::max<std::int64_t>(1, (span_ns + period_ns / 2) / period_ns));
  const std::int64_t window_ns = span_ns >= 2 * minute_ns ? minute_ns : second_ns;
  BusiestWindow busiest{window_ns / BusiestWindow::steps};
  constexpr std::size_t exact_lengths = 4096;
  Histogram inputs(exact_lengths);
  Histogram outputs(exact_lengths);
  std::optional<SeenHashes> sessions;
  SeenHashes prefixes(trace.hashes.size());
  for (std::size_t index = 0; index < trace.rows.size(); ++index) {
    const Trace::StoredRow& stored = rows.at(index);
    const TraceRow& row = stored.row;
    trace.summary.add(row);
    trace.reading.cancelled += stored.cancelled;
    inputs.add(row.input_tokens);
    outputs.add(row.output_tokens);
    ++survey.rates[std::min<std::size_t>((row.ns - first_ns) / period_ns, survey.rates.size() - 1)];
    busiest.add(row.ns - first_ns);
    if (row.session >= 0 && !sessions) sessions.emplace(trace.rows.size());
    if (row.session >= 0 && sessions->insert(mix_bits(row.session))) ++survey.sessions;
    survey.cached_tokens += row.cached_tokens;
    survey.reusable_tokens += static_cast<double>(reusable_tokens(
        row, ids.at(stored.first_hash, stored.hash_count), trace.block_tokens, prefixes));
  }
  survey.input = tokens_of(inputs);
  survey.output = tokens_of(outputs);
  survey.period = duration_of(period_ns);
  survey.busiest_start = duration_of(busiest.start_ns);
  survey.busiest_length = duration_of(window_ns);
  survey.busiest_rate = static_cast<double>(busiest.most) / survey.busiest_length.value;
  const std::int64_t last_period_ns = span_ns - (std::ssize(survey.rates) - 1) * period_ns;
  survey.rates.back() /= duration_of(span_ns > 0 ? last_period_ns : period_ns).value;
  for (double& rate : std::span(survey.rates).first(survey.rates.size() - 1))
    rate /= survey.period.value;
}

}  // namespace rackcast::traces
