// The command of the router in front of a deployment's replicas.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/plan/launch/server.hpp"

namespace rackcast {

struct RouterLaunch {
  LaunchLine line;  ///< It reads its servers from the variables that `servers_variable` names.
  /// The same for Kubernetes, finding the pods by `serves_label`. Empty where it cannot.
  std::string discovering;
  std::string image;
  /// The annotation in which a prefill pod tells it `Port::bootstrap`; empty where it needs none.
  std::string_view bootstrap_annotation;
};

/// It holds each replica's host:port, with spaces between.
std::string_view servers_variable(Phase phase);
/// Its value is the pool's phase.
inline constexpr std::string_view serves_label = "rackcast/serves";

/// vLLM's router is a fork of SGLang's, and they differ in little but these.
struct Gateway {
  std::string_view program;
  std::string_view two_pools;  ///< The flag for them.
  std::string_view bootstrap_annotation;
};
/// The engine's `own`, unless the router follows the caches.
RouterLaunch gateway_launch(const Gateway& own, std::span<const Pool> pools);

}  // namespace rackcast
