#include "sim/workload/trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <filesystem>
#include <mutex>

#include "base/files.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr int mooncake_block_tokens = 512;
constexpr double most_unsorted_rows = 12e6;

/// The powers of two that fit every row's count of hash ids, as a bit each.
class BlockSizeGuess {
 public:
  void add(const TraceRow& row, std::int64_t ids) {
    if (ids == 0) return;
    any_ = true;
    for (unsigned left = sizes_; left != 0; left &= left - 1) {
      const int shift = std::countr_zero(left);
      // A last, partly filled block may or may not have an id.
      const std::int64_t size = std::int64_t{1} << shift;
      if (std::abs(ids * size - row.input_tokens) >= size) sizes_ &= ~(1U << shift);
    }
  }

  int block_tokens(Trace& trace) const {
    if (!any_) return 0;
    if (trace.options.block_tokens > 0) return trace.options.block_tokens;
    if (sizes_ == 0) {
      trace.warnings.push_back(
          fmt::format("{}: no block size fits the hash ids, so each is taken as {} tokens; set "
                      "workload.block_tokens if it is not",
                      file_name(trace.options.path), mooncake_block_tokens));
    }
    if (sizes_ == 0 || (sizes_ & mooncake_block_tokens) != 0) return mooncake_block_tokens;
    return 1 << std::countr_zero(sizes_);
  }

 private:
  unsigned sizes_ = (1U << 14) - 1;
  bool any_ = false;
};

void hold(Trace& trace, const TraceRow& row, const BlockHashes& hashes, std::size_t most_bytes) {
  if (std::ssize(trace.rows) != trace.summary.rows) return;
  trace.rows.push_back({row, static_cast<std::uint32_t>(trace.hashes.size()),
                        static_cast<std::uint32_t>(hashes.size())});
  trace.hashes.insert(trace.hashes.end(), hashes.begin(), hashes.end());
  if (std::span(trace.rows).size_bytes() + std::span(trace.hashes).size_bytes() > most_bytes) {
    trace.rows = std::vector<Trace::HeldRow>();
    trace.hashes = BlockHashes();
  }
}

void check_streamable(const Trace& trace) {
  const Place place{trace.options.path, 0, ""};
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(trace.options.path, ignored)) {
    throw InputError(place, "a trace this large is read twice, which a pipe cannot be; save it");
  }
  const double waiting = trace.summary.rate().value_or(0) * 1e-9 * trace.disorder_ns;
  if (waiting > most_unsorted_rows) {
    throw InputError(place, fmt::format("rows are out of order by more than the limit of {} "
                                        "places; sort the file by time",
                                        with_commas(most_unsorted_rows)));
  }
}

}  // namespace

void TraceSummary::add(const TraceRow& row) {
  first_ns = rows == 0 ? row.ns : std::min(first_ns, row.ns);
  last_ns = rows == 0 ? row.ns : std::max(last_ns, row.ns);
  ++rows;
  input_tokens += row.input_tokens;
  output_tokens += row.output_tokens;
  longest_input = std::max<std::int64_t>(longest_input, row.input_tokens);
  longest_request = std::max<std::int64_t>(longest_request, row.input_tokens + row.output_tokens);
}

std::optional<double> TraceSummary::rate() const {
  if (last_ns == first_ns) return std::nullopt;
  return static_cast<double>(rows - 1) / (Instant{last_ns} - Instant{first_ns}).value;
}

Trace read_trace(const TraceOptions& options, std::size_t held_bytes) {
  Trace trace{.options = options};
  TraceReader reader(options);
  BlockSizeGuess block_size;
  BlockHashes hashes;
  for (TraceRow row; reader.next(row, hashes);) {
    hold(trace, row, hashes, held_bytes);
    block_size.add(row, std::ssize(hashes));
    trace.summary.add(row);
    trace.disorder_ns = std::max(trace.disorder_ns, trace.summary.last_ns - row.ns);
  }
  trace.options.date_order = reader.clock().date_order();
  if (reader.clock().misread_dates()) return read_trace(trace.options, held_bytes);
  trace.warnings = reader.conclude();
  trace.timed = reader.timed();
  trace.class_names = reader.class_names();
  trace.block_tokens = block_size.block_tokens(trace);
  if (trace.rows.empty()) check_streamable(trace);
  if (trace.disorder_ns > 0) {
    std::ranges::stable_sort(trace.rows, {},
                             [](const Trace::HeldRow& held) { return held.row.ns; });
  }
  return trace;
}

std::shared_ptr<const Trace> shared_trace(const TraceOptions& options) {
  // A small file is quick to read, and could be rewritten within one tick of the file clock.
  constexpr std::uintmax_t least_remembered_bytes = 16'000;
  constexpr std::size_t most_remembered = 4;
  std::error_code error;
  const std::tuple identity(options, std::filesystem::absolute(options.path, error),
                            std::filesystem::last_write_time(options.path, error),
                            std::filesystem::file_size(options.path, error));
  if (std::get<3>(identity) < least_remembered_bytes) {
    return std::make_shared<const Trace>(read_trace(options));
  }
  ReadWatch::announce(options.path);
  static std::mutex mutex;
  static std::deque<std::pair<decltype(identity), std::shared_ptr<const Trace>>> memo;
  const std::lock_guard lock(mutex);
  for (const auto& [known, trace] : memo) {
    if (known == identity) return trace;
  }
  if (memo.size() == most_remembered) memo.pop_front();
  return memo.emplace_back(identity, std::make_shared<const Trace>(read_trace(options))).second;
}

void TraceCursor::advance() {
  if (trace_->rows.empty()) {
    advance_stream();
    hashes_ = current_.hashes;
  } else {
    const Trace::HeldRow& held = trace_->rows[taken_ % trace_->summary.rows];
    current_.row = held.row;
    hashes_ = std::span(trace_->hashes).subspan(held.first_hash, held.hash_count);
  }
  ++taken_;
}

void TraceCursor::advance_stream() {
  const auto later = [](const StreamedRow& a, const StreamedRow& b) {
    return std::pair(a.row.ns, a.position) > std::pair(b.row.ns, b.position);
  };
  if (taken_ % trace_->summary.rows == 0) {
    reader_.emplace(trace_->options);
    read_ = 0;
    latest_ns_ = trace_->summary.first_ns;
  }
  while (read_ < trace_->summary.rows &&
         (waiting_.empty() || latest_ns_ - waiting_.front().row.ns < trace_->disorder_ns)) {
    if (!reader_->next(current_.row, current_.hashes)) {
      throw InputError({trace_->options.path, 0, ""}, "the file changed during the run");
    }
    current_.position = read_++;
    latest_ns_ = std::max(latest_ns_, current_.row.ns);
    waiting_.push_back(std::move(current_));
    std::ranges::push_heap(waiting_, later);
  }
  std::ranges::pop_heap(waiting_, later);
  current_ = std::move(waiting_.back());
  waiting_.pop_back();
}

Replay replay_of(std::shared_ptr<const Trace> trace, std::int64_t requests) {
  TraceSummary summary = trace->summary;
  if (requests < summary.rows) {
    summary = {};
    for (TraceCursor cursor(*trace); summary.rows < requests; summary.add(cursor.row())) {
      cursor.advance();
    }
  }
  return {std::move(trace), summary};
}

}  // namespace rackcast
