#include "sim/workload/traces/records/collector.hpp"

#include <utility>

#include "base/text.hpp"
#include "sim/workload/synthetic/lengths.hpp"

namespace rackcast::traces {
namespace {

constexpr std::size_t most_classes = 256;
constexpr std::int64_t most_rows = 1'000'000'000;

std::int32_t token_count(const Record& record, Field field, std::int64_t tokens) {
  if (tokens > most_request_tokens)
    record.fail(field, "expected a whole number from 0 to {}, found {}", most_request_tokens,
                tokens);
  return static_cast<std::int32_t>(tokens);
}

}  // namespace

void Collector::note_format(std::string_view format) {
  std::vector<std::string>& formats = trace.reading.formats;
  if (std::ranges::find(formats, format) == formats.end()) formats.emplace_back(format);
}

void Collector::omit(Omission why, const Record& record, int rows) {
  if (rows == 0) return;
  TraceReading::Omitted& omitted = trace.reading.omitted[why];
  if (omitted.rows == 0) omitted.first = {*record.file, record.line};
  omitted.rows += rows;
}

void Collector::add(const Record& record, bool within) {
  std::optional<Omission> omission = span_omission(record);
  if (!omission) omission = agent_log_omission(record);
  Usage usage = omission ? Usage() : usage_.read(record);
  if (!omission) omission = gateway_omission(record, usage);
  if (omission == Omission::uncounted) omission = settle_uncounted(record, usage);
  if (omission == Omission::other) sessions_.note_event(record, clock);
  if (omission) {
    if (omission != Omission::other || !within) omit(*omission, record);
    return;
  }
  if (suspected_total_) sorter_.add(std::exchange(suspected_total_, std::nullopt)->first);
  // A spreadsheet's last row, whatever its label.
  const bool is_sum = !record.has_time() && requests_ >= (trace.timed ? 2 : 3) &&
                      static_cast<double>(*usage.input) == input_sum_ &&
                      static_cast<double>(usage.output.value_or(0)) == output_sum_;
  // Without times, a request may equal the sum by chance, so only the last row is taken for one.
  if (is_sum && (trace.timed || !buckets_.empty() || usage.input > most_request_tokens))
    return omit(Omission::total, record);
  if (const auto requests = buckets_.requests_summed_in(record)) {
    if (requests == 0) return omit(Omission::other, record);
    const TraceRow row = labelled_row(record);
    buckets_.add(record, {row, clock.end(record).value_or(row.ns) - row.ns, *requests, usage});
    columns.note_used(record, Field::end);
  } else {
    add_request(record, usage, is_sum);
  }
  input_sum_ += static_cast<double>(*usage.input);
  output_sum_ += static_cast<double>(usage.output.value_or(0));
}

/// Nothing where the row has been given lengths.
std::optional<Omission> Collector::settle_uncounted(const Record& record, Usage& usage) {
  const std::int64_t requests = record.count(Field::requests).value_or(1);
  if (requests > 1)
    record.fail(Field::input,
                "these requests have no count of their tokens; fill it in or remove the row");
  if (requests == 0) return Omission::other;
  if (trace.options.uncounted_rows != UncountedRows::fill || !last_usage_.input)
    return Omission::uncounted;
  if (usage.input.value_or(0) == 0) usage = {last_usage_.input, usage.output, last_usage_.cached};
  if (usage.output.value_or(0) == 0) usage.output = last_usage_.output;
  ++trace.reading.filled;
  return std::nullopt;
}

void Collector::note_timing(bool timed, const Record& record) {
  trace.timed = trace.timed || timed;
  if (!timed && !first_untimed_) first_untimed_ = record.place(Field::arrival);
  if (trace.timed && first_untimed_)
    throw InputError(*first_untimed_,
                     "this row has no arrival time while others do; fill it in or remove the row");
}

TraceRow Collector::labelled_row(const Record& record) {
  TraceRow row;
  note_timing(record.has(Field::arrival), record);
  if (trace.timed) row.ns = clock.arrival(record);
  sessions_.label(record, row);
  std::vector<std::string>& names = trace.class_names;
  const bool is_first = requests_++ == 0;
  if (requests_ > most_rows) record.fail(Field::input, "more requests than the limit of 10^9");
  if (names.empty() && record.column(Field::group) == nullptr) return row;
  if (names.empty() && !is_first) names.emplace_back("other");
  const std::string_view name = record.has(Field::group) ? record.text(Field::group) : "other";
  row.request_class = static_cast<std::int32_t>(std::ranges::find(names, name) - names.begin());
  if (row.request_class < std::ssize(names)) return row;
  if (names.size() == most_classes)
    record.fail(Field::group, "more classes than the limit of {}", most_classes);
  names.emplace_back(name);
  return row;
}

void Collector::add_request(const Record& record, const Usage& usage, bool may_be_total) {
  if (usage.output > 0) last_usage_ = usage;
  Trace::StoredRow stored{.row = labelled_row(record),
                          .first_hash = trace.hashes.size(),
                          .cancelled = static_cast<std::uint16_t>(usage.output > 0 ? 0 : 1)};
  TraceRow& row = stored.row;
  row.input_tokens = token_count(record, Field::input, *usage.input);
  // A cancelled request's prefill ends with its first token.
  row.output_tokens = std::max(1, token_count(record, Field::output, usage.output.value_or(0)));
  row.cached_tokens = static_cast<std::int32_t>(std::min(usage.cached, *usage.input - 1));
  if (row.session >= 0) sessions_.add_timing(record, clock, stored);
  columns.note_used(record, Field::group);
  buckets_.note_single(record, row.ns, clock);

  hashes_ = record.listed_hashes;
  append_hash_ids(record.text(Field::hashes), hashes_);
  if (!hashes_.empty()) {
    for (std::uint64_t& id : hashes_) id ^= record.turn ? record.turn->hash_salt : 0;
    stored.hash_count = static_cast<std::uint32_t>(hashes_.size());
    trace.hashes.append(hashes_);
    block_size_.add(record, row, std::ssize(hashes_));
  }
  if (may_be_total) {
    suspected_total_.emplace(stored, Place{*record.file, record.line});
    return;
  }
  RequestLinks links = span_links(record);
  links.id = reply_id(record, usage);
  omit(Omission::repeat, record, repeats_.add(stored, links));
}

void Collector::add_made(const TraceRow& row, bool timed, const std::string& path) {
  Record record;
  record.file = &path;
  note_timing(timed, record);
  output_sum_ += row.output_tokens;
  sorter_.add({row});
}

void Collector::check_omissions(std::size_t requests) const {
  // Fewer than this change no answer by more than chance does.
  constexpr std::int64_t least_rows = 10;
  constexpr double least_share = 0.01;
  const auto uncounted = trace.reading.omitted.find(Omission::uncounted);
  if (requests == 0 || output_sum_ == 0)
    throw InputError(
        {trace.options.path},
        fmt::format("holds no request with counts of its input and output tokens among {}; name "
                    "those columns with workload.columns",
                    columns.listed()));
  if (uncounted == trace.reading.omitted.end() || trace.options.uncounted_rows) return;
  const auto& [rows, first] = uncounted->second;
  if (rows < least_rows || static_cast<double>(rows) <= least_share * static_cast<double>(requests))
    return;
  throw InputError(
      first,
      fmt::format("this is the first of {} requests without a token count, beside {} with one; set "
                  "workload.uncounted_rows to fill, which gives each the lengths of the one before "
                  "it, or to skip",
                  with_commas(static_cast<double>(rows)),
                  with_commas(static_cast<double>(requests))));
}

Trace Collector::finish() {
  columns.require(trace.options.path);
  usage_.conclude();
  buckets_.conclude();
  if (suspected_total_) {
    TraceReading::Omitted& totals = trace.reading.omitted[Omission::total];
    if (totals.rows++ == 0) totals.first = suspected_total_->second;
  }
  repeats_.keep_latest(0);
  const ClockFacts facts = clock.conclude(trace);
  if (!buckets_.empty()) {
    buckets_.expand(trace, facts, sorter_);
    note_format("sums that give only mean lengths");
  }
  check_omissions(sorter_.size());
  trace.block_tokens = block_size_.conclude(trace.options);
  trace.rows = sorter_.finish();
  std::int64_t tick_ns = 0;
  if (trace.timed && buckets_.empty()) {
    tick_ns = trace.options.tick_ns ? *trace.options.tick_ns : find_tick(trace, facts);
    trace.reading.tick_ns = tick_ns;
  }
  if (tick_ns > 0 || facts.divisor > 1)
    trace.rows = spread_ties(trace.rows, facts.divisor, tick_ns, held_bytes_);
  survey(trace);
  return std::move(trace);
}

}  // namespace rackcast::traces
