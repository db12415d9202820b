// Which rank stands for which GPU of which host.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace rackcast::bench {

/// GPUs are numbered node by node, whichever way the launcher dealt out the ranks.
class Layout {
 public:
  /// Throws an InputError unless all hosts have the same number of ranks.
  explicit Layout(std::span<const std::string> host_of_rank);

  int nodes() const { return static_cast<int>(hosts_.size()); }
  int gpus() const { return static_cast<int>(rank_of_gpu_.size()); }
  int per_node() const { return gpus() / nodes(); }
  const std::vector<std::string>& hosts() const { return hosts_; }
  int rank_of(int gpu) const { return rank_of_gpu_.at(gpu); }
  int gpu_of(int rank) const { return gpu_of_rank_.at(rank); }
  /// "node7:3" for that host's fourth GPU.
  std::string name_of_gpu(int gpu) const;
  /// "rank 11 (node7:3)"
  std::string name_of_rank(int rank) const;

 private:
  std::vector<std::string> hosts_;
  std::vector<int> rank_of_gpu_;
  std::vector<int> gpu_of_rank_;
};

}  // namespace rackcast::bench
