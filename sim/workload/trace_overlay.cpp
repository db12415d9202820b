#include "sim/workload/trace_overlay.hpp"

#include <algorithm>
#include <cmath>

#include "base/math/random.hpp"

namespace rackcast {
namespace {

/// Copies are mixed within so many rows at most, whose count varies by an eighth by chance.
constexpr int mixed_rows = 64;

/// The rows of [first, last) whose rate differs most from that of the others, if chance does not
/// explain it: the likelihood ratio of two exponential laws of the gaps against one.
std::optional<std::pair<int, int>> find_burst(std::span<const std::int64_t> times, int first,
                                              int last) {
  // Poisson arrivals pass this in about one run of rows in twenty.
  double best = 8;
  const auto span = static_cast<double>(times[last] - times[first]);
  const int rows = last - first;
  const auto surprise = [&](double time, int count) {
    constexpr double least_share = 1e-3;
    return -count * std::log(time / count / (span / rows) + least_share);
  };
  std::optional<std::pair<int, int>> burst;
  for (int from = first; from < last && span > 0; ++from) {
    for (int to = from + 1; to < last; ++to) {
      const auto inside = static_cast<double>(times[to] - times[from]);
      const double gain = surprise(inside, to - from) + surprise(span - inside, rows - (to - from));
      if (gain <= best) continue;
      best = gain;
      burst = {from, to};
    }
  }
  return burst;
}

}  // namespace

std::int64_t overlaid_rows(std::int64_t rows, double scale) {
  return std::max<std::int64_t>(1, std::llround(static_cast<double>(rows) * scale));
}

TraceOverlay::TraceOverlay(const Replay& replay, double scale)
    : played_(replay.summary),
      cursor_(*replay.trace),
      direct_(scale == 1 && played_.rows == replay.trace->summary.rows),
      whole_copies_(static_cast<int>(scale)),
      fraction_rows_(overlaid_rows(played_.rows, scale) - whole_copies_ * played_.rows),
      trace_(*replay.trace) {
  if (!direct_) cursor_.advance();
}

std::uint64_t TraceOverlay::salt() const {
  const auto users = static_cast<std::uint64_t>(lap()) + (std::uint64_t{1} << 40) * current_.copy;
  return users == 0 ? 0 : mix_bits(users);
}

void TraceOverlay::advance() {
  if (direct_) return cursor_.advance();
  while (arrivals_.empty()) {
    read_rows();
    lay_copies(0, static_cast<int>(rows_.size()));
    std::ranges::sort(arrivals_, std::greater());
  }
  current_ = arrivals_.back();
  arrivals_.pop_back();
}

void TraceOverlay::read_rows() {
  if (read_ == played_.rows) {
    ++lap_;
    read_ = kept_ = 0;
    conversations_.clear();
    cursor_ = TraceCursor(trace_);
    cursor_.advance();
  }
  rows_.resize(std::min<std::int64_t>(mixed_rows, played_.rows - read_));
  times_.clear();
  for (Row& row : rows_) {
    row.row = cursor_.row();
    row.hashes.assign(cursor_.hashes().begin(), cursor_.hashes().end());
    row.in_fraction = fraction_rows_ > 0 && fraction_keeps(row, read_);
    kept_ += row.in_fraction ? 1 : 0;
    times_.push_back(row.row.ns - played_.first_ns);
    if (++read_ < played_.rows) cursor_.advance();
  }
  // A lap ends one mean gap after its last row.
  times_.push_back(read_ < played_.rows
                       ? cursor_.row().ns - played_.first_ns
                       : times_.back() + times_.back() / std::max<std::int64_t>(1, read_ - 1));
}

/// A row goes with its session, or with the earlier row whose prompt it continues, as far as that
/// leaves the count near its share.
bool TraceOverlay::fraction_keeps(const Row& row, std::int64_t position) {
  constexpr double most_rows_off = 32;
  constexpr std::size_t most_remembered = 1'000'000;
  const double due = static_cast<double>(fraction_rows_) * static_cast<double>(position + 1) /
                     static_cast<double>(played_.rows);
  const double lead = static_cast<double>(kept_) + 0.5 - due;
  bool keeps = lead <= 0;

  // The last block is partly filled, so a later prompt repeats only those before it.
  std::vector<std::uint64_t> keys;
  if (row.row.session >= 0) {
    keys.push_back(row.row.session);
  } else if (row.hashes.size() > 2) {
    keys.assign(row.hashes.rbegin() + 1, row.hashes.rend() - 1);
  }
  const auto known =
      std::ranges::find_if(keys, [&](std::uint64_t key) { return conversations_.contains(key); });
  if (known != keys.end() && std::abs(lead) < most_rows_off) keeps = conversations_[*known];
  if (conversations_.size() == most_remembered) conversations_.clear();
  if (!keys.empty()) conversations_[keys.front()] = keeps;

  const std::int64_t wanted = fraction_rows_ - kept_;
  return wanted > 0 && (keeps || wanted == played_.rows - position);
}

void TraceOverlay::lay_copies(int first, int last) {
  if (first == last) return;
  const int copies = whole_copies_ + (fraction_rows_ > 0 ? 1 : 0);
  if (const auto burst = copies > 1 ? find_burst(times_, first, last) : std::nullopt) {
    lay_copies(first, burst->first);
    lay_copies(burst->first, burst->second);
    lay_copies(burst->second, last);
    return;
  }
  const std::int64_t start = times_[first];
  const std::int64_t span = std::max<std::int64_t>(1, times_[last] - start);
  Random random(read_, first);
  for (int copy = 0; copy < copies; ++copy) {
    const std::int64_t turn = random.integer(0, span - 1);
    for (int index = first; index < last; ++index) {
      if (copy == whole_copies_ && !rows_[index].in_fraction) continue;
      arrivals_.push_back(
          {copy == 0 ? times_[index] : start + (times_[index] - start + turn) % span, copy, index});
    }
  }
}

}  // namespace rackcast
