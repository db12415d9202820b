#include "sim/workload/traces/records/buckets.hpp"

#include <numeric>

#include "base/math/random.hpp"
#include "base/text.hpp"
#include "sim/workload/synthetic/lengths.hpp"
#include "sim/workload/traces/records/found_columns.hpp"

namespace rackcast::traces {
namespace {

[[noreturn]] void refuse_sums(const Place& place) {
  throw InputError(
      place,
      "the rows are sums over spans of time, with no count of their requests; name that "
      "column with workload.columns.requests, or set it to none if a row is one request");
}

}  // namespace

void check_summed_requests(const Place& place, double requests) {
  // Each takes room in a temporary file, which a few rows of sums could otherwise fill.
  constexpr double most_summed_requests = 100'000'000;
  if (requests <= most_summed_requests) return;
  throw InputError(
      place,
      fmt::format("the sums are of more than the limit of {} requests; keep the busiest days",
                  with_commas(most_summed_requests)));
}

std::optional<std::int64_t> Buckets::requests_summed_in(const Record& record) const {
  const Column* column = record.column(Field::requests);
  const std::optional<std::int64_t> requests = record.count(Field::requests);
  const bool is_doubtful = column != nullptr && column->trait == Trait::maybe_requests;
  if (is_doubtful && requests.value_or(1) != 1)
    record.fail(Field::requests,
                "may count the requests whose tokens a row sums; if so name it with "
                "workload.columns.requests, and if not set that to none");
  if (column != nullptr && !is_doubtful) {
    if (!requests)
      record.fail(Field::requests,
                  "this row has no count of its requests; fill it in or remove the row");
    // Some logs of single requests count each as one.
    return requests == 1 && buckets_.empty() ? std::nullopt : requests;
  }
  if (record.trait(Field::arrival) == Trait::bucket_start &&
      !is_turned_off(options_, Field::requests))
    refuse_sums(record.place(Field::arrival));
  return std::nullopt;
}

void Buckets::note_single(const Record& record, std::int64_t start_ns, Clock& clock) {
  const bool is_first = singles_++ == 0;
  if (!is_first && common_span_ns_ == 0) return;
  const bool may_sum = start_ns % minute_ns == 0 && !record.has(Field::requests);
  const std::int64_t span = may_sum ? clock.end(record).value_or(start_ns) - start_ns : 0;
  if (is_first) first_span_ = record.place(Field::end);
  common_span_ns_ = span % minute_ns == 0 && (is_first || span == common_span_ns_) ? span : 0;
}

void Buckets::conclude() const {
  if (common_span_ns_ > 0 && singles_ > 1 && !is_turned_off(options_, Field::requests))
    refuse_sums(first_span_);
}

void Buckets::add(const Record& record, const Bucket& bucket) {
  constexpr std::size_t most_buckets = 2'000'000;
  const std::int64_t input = bucket.usage.input.value_or(0);
  if (input < bucket.requests)
    record.fail(Field::requests,
                "{} requests cannot have {} input tokens in all; set "
                "workload.columns.requests to none if a row is one request",
                bucket.requests, input);
  if (std::max(input, bucket.usage.output.value_or(0)) / bucket.requests >= most_request_tokens)
    record.fail(Field::input, "the mean request is past the limit of 10^9 tokens");
  check_summed_requests(record.place(Field::requests),
                        static_cast<double>(requests_ += bucket.requests));
  if (buckets_.size() == most_buckets)
    record.fail(Field::requests, "more rows of sums than the limit of {}",
                with_commas(most_buckets));
  buckets_.push_back(bucket);
}

void Buckets::expand(Trace& trace, const ClockFacts& clock, Sorter& sorter) {
  std::ranges::stable_sort(buckets_, {}, [](const Bucket& bucket) { return bucket.row.ns; });
  std::int64_t grid = 0;
  for (const Bucket& bucket : buckets_)
    grid = std::gcd(grid, bucket.row.ns - buckets_.front().row.ns);
  constexpr std::int64_t busy_requests_per_s = 2;
  std::int64_t& widest = trace.reading.tick_ns;
  Random random(0);
  for (const Bucket& bucket : buckets_) {
    const std::int64_t width =
        options_.tick_ns.value_or(bucket.width_ns > 0 ? bucket.width_ns : grid);
    widest = std::max(widest, width);
    // Many replies of one length end in waves that a router then follows, which real ones do not.
    const bool is_busy =
        bucket.requests > std::max<std::int64_t>(busy_requests_per_s * (width / second_ns), 100);
    const std::int64_t half_reply =
        is_busy ? bucket.usage.output.value_or(0) / bucket.requests / 2 : 0;
    std::int64_t extra = 0;
    for (std::int64_t index = 0; index < bucket.requests; ++index) {
      // What one reply gains, the next loses.
      if (index % 2 == 1) extra = -extra;
      if (index % 2 == 0) extra = index + 1 < bucket.requests ? random.integer(0, half_reply) : 0;
      const auto share = [&](std::int64_t total) {
        return static_cast<std::int32_t>(total / bucket.requests +
                                         (index < total % bucket.requests ? 1 : 0));
      };
      TraceRow row = bucket.row;
      // The very first keeps its time, so that the trace starts where its first bucket does.
      if (sorter.size() > 0 && width > 0)
        row.ns += random.integer(0, std::min(width, 366 * day_ns) - 1);
      row.input_tokens = share(*bucket.usage.input);
      row.output_tokens = static_cast<std::int32_t>(std::clamp<std::int64_t>(
          share(bucket.usage.output.value_or(0)) + extra, 1, most_request_tokens));
      row.cached_tokens =
          std::min(share(std::min(bucket.usage.cached, *bucket.usage.input)), row.input_tokens - 1);
      sorter.add({row});
    }
  }
  if (!trace.timed || options_.tick_ns || trace.unusable_times) return;
  if (widest == 0)
    trace.unusable_times = too_coarse_error(clock.place, "the sums have one time and no end");
  if (widest > longest_tick_ns)
    trace.unusable_times =
        too_coarse_error(clock.place, "the usage is summed over " + to_text(duration_of(widest)));
}

}  // namespace rackcast::traces
