#include "calibrate/plan/layout.hpp"

#include <fmt/core.h>

#include <map>

#include "base/error.hpp"

namespace rackcast::bench {

Layout::Layout(std::span<const std::string> host_of_rank) : gpu_of_rank_(host_of_rank.size()) {
  std::map<std::string, std::vector<int>> ranks_on;
  for (int rank = 0; rank < std::ssize(host_of_rank); ++rank) {
    std::vector<int>& ranks = ranks_on[host_of_rank[rank]];
    if (ranks.empty()) hosts_.push_back(host_of_rank[rank]);
    ranks.push_back(rank);
  }
  const std::size_t expected = ranks_on[hosts_.front()].size();
  for (const std::string& host : hosts_) {
    if (ranks_on[host].size() != expected) {
      throw InputError(fmt::format(
          "{} has {} ranks and {} has {}; start the same number on each host, one a GPU, as with "
          "mpirun --map-by ppr:8:node",
          hosts_.front(), expected, host, ranks_on[host].size()));
    }
    for (const int rank : ranks_on[host]) {
      gpu_of_rank_[rank] = gpus();
      rank_of_gpu_.push_back(rank);
    }
  }
}

std::string Layout::name_of_gpu(int gpu) const {
  return fmt::format("{}:{}", hosts_.at(gpu / per_node()), gpu % per_node());
}

std::string Layout::name_of_rank(int rank) const {
  return fmt::format("rank {} ({})", rank, name_of_gpu(gpu_of(rank)));
}

}  // namespace rackcast::bench
