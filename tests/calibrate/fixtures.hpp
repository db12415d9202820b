// Imagined clusters for the tests of planning and output.
#pragma once

#include "calibrate/plan/plan.hpp"
#include "tests/support.hpp"

namespace rackcast::bench {

using rackcast::testing::contains;
using rackcast::testing::error_of;

inline Layout layout_of(int nodes, int per_node) {
  std::vector<std::string> hosts(nodes * per_node);
  for (int rank = 0; rank < nodes * per_node; ++rank) {
    hosts[rank] = "node" + std::to_string(rank / per_node);
  }
  return Layout(hosts);
}

inline DeviceInfo hopper() {
  return {.name = "NVIDIA H100 80GB HBM3",
          .architecture = "hopper",
          .sms = 132,
          .memory = std::int64_t{80} << 30,
          .usable = std::int64_t{50} << 30,
          .cache = 50 << 20,
          .memory_bandwidth = gigabytes_per_second(3352)};
}

inline Plan plan_for(const Layout& layout, const PlanSettings& settings) {
  return make_plan(settings, layout, hopper(),
                   {GemmType::bf16, GemmType::fp8, GemmType::fp8_block});
}

}  // namespace rackcast::bench
