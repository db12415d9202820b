// A trace's users several times over. The copies share the trace's bursts, but not its chance
// clumps: a hundred copies of one slow second are not a burst that a hundred times the users make.
#pragma once

#include <unordered_map>

#include "sim/workload/trace.hpp"

namespace rackcast {

/// The requests in `scale` copies of so many rows; at least one.
std::int64_t overlaid_rows(std::int64_t rows, double scale);

/// Walks the copies in order of arrival, lap after lap. The first copy is the trace as it is. Each
/// other is turned about in time, by its own offset, within runs of rows that have one rate. A
/// fraction of a copy keeps that share of the conversations.
class TraceOverlay {
 public:
  /// `replay` must outlive this.
  TraceOverlay(const Replay& replay, double scale);

  void advance();
  const TraceRow& row() const { return direct_ ? cursor_.row() : rows_[current_.index].row; }
  std::span<const std::uint64_t> hashes() const {
    return direct_ ? cursor_.hashes() : rows_[current_.index].hashes;
  }
  /// On the trace's clock, from the first row of its lap.
  Instant offset() const { return {direct_ ? cursor_.row().ns - played_.first_ns : current_.ns}; }
  std::int64_t lap() const { return direct_ ? cursor_.lap() : lap_; }
  /// Differs for each copy in each lap, which stands for other users; 0 for the trace itself.
  std::uint64_t salt() const;

 private:
  struct Row {
    TraceRow row;
    BlockHashes hashes;
    bool in_fraction = false;
  };
  struct Arrival {
    std::int64_t ns = 0;
    int copy = 0;
    int index = 0;

    auto operator<=>(const Arrival&) const = default;
  };

  void read_rows();
  bool fraction_keeps(const Row& row, std::int64_t position);
  void lay_copies(int first, int last);

  const TraceSummary& played_;
  TraceCursor cursor_;  ///< One row ahead of `rows_`.
  bool direct_;
  int whole_copies_;
  std::int64_t fraction_rows_;  ///< In each lap.
  const Trace& trace_;
  std::int64_t lap_ = 0;
  std::int64_t read_ = 0;  ///< In this lap, like `kept_`.
  std::int64_t kept_ = 0;
  std::unordered_map<std::uint64_t, bool> conversations_;  ///< Whether the fraction keeps each.
  std::vector<Row> rows_;
  std::vector<std::int64_t> times_;  ///< Of `rows_`, and of the row after them.
  std::vector<Arrival> arrivals_;    ///< The latest first.
  Arrival current_;
};

}  // namespace rackcast
