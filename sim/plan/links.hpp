// The collectives that one stage of one replica repeats, each solved once on the cluster's graph.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "sim/plan/placement.hpp"
#include "sim/plan/stage.hpp"

namespace rackcast {

/// In three runs: those of tensor, of expert and of context parallelism. Then the pipeline's.
enum class Channel : std::uint8_t {
  tensor_reduce,
  tensor_scatter,
  tensor_gather,
  stage_gather,  ///< All tokens to all of the stage's GPUs, and back.
  stage_scatter,
  expert_gather,  ///< Among the GPUs that share one expert.
  expert_scatter,
  dispatch,
  combine,
  fast_dispatch,  ///< The low-latency mode, where it is a second choice.
  fast_combine,
  context_ring,
  context_all_to_all,
  context_gather,
  pipeline_send,
};
inline constexpr std::size_t channel_count = 15;

struct StageLinks {
  std::array<std::optional<Curve>, channel_count> curves;
  bool exchange_takes_sms = false;
  bool tensor_leaves_domain = false;

  /// Nothing where the stage has no such group.
  auto& operator[](Channel channel) { return curves[static_cast<std::size_t>(channel)]; }
  auto& operator[](Channel channel) const { return curves[static_cast<std::size_t>(channel)]; }
};

/// What a token weighs on its way to its experts, in the format that they compute in.
Bytes dispatch_bytes(const ExpertShape& experts);

/// `next` holds the following stage's GPUs, or is empty.
StageLinks solve_links(const Network& network, const Stage& stage, const Layout& layout,
                       const EngineSettings& engine, const Group& gpus, const Group& next);

/// Whether two stages' collectives take the same time, so that their step costs can be shared.
bool same_times(const StageLinks& a, const StageLinks& b);

/// Whether some group has members in different scale-up domains.
bool leaves_domain(const Cluster& cluster, const std::vector<Group>& groups);

}  // namespace rackcast
