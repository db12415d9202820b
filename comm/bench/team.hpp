// A set of ranks over MPI, or one process alone, which never starts MPI and so needs no launcher.
#pragma once

#include <mpi.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace rackcast::bench {

/// Every member function but the first five is collective.
class Team {
 public:
  /// This process alone.
  Team() = default;
  /// The last copy calls `release`; without one, `comm` is borrowed.
  explicit Team(MPI_Comm comm, int (*release)(MPI_Comm*) = nullptr);

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool has_mpi() const { return comm_ != nullptr; }
  MPI_Comm comm() const { return *comm_; }
  std::string host() const;

  /// Sleeps while it waits, so that an idle rank takes no core from one that is measuring.
  void barrier() const;
  Duration slowest(Duration mine) const;
  /// Everyone's text, in rank order, on every rank.
  std::vector<std::string> gather(const std::string& mine) const;
  /// Rank 0's text.
  std::string broadcast(const std::string& text) const { return gather(rank_ == 0 ? text : "")[0]; }
  /// Those who gave the same `colour`, ordered by `key`; nothing for a negative colour.
  std::optional<Team> split(int colour, int key) const;

 private:
  std::shared_ptr<MPI_Comm> comm_;
  int rank_ = 0;
  int size_ = 1;
};

/// All ranks. Where a launcher started this process, MPI runs from now until the last copy goes.
Team join_world();

}  // namespace rackcast::bench
