#include "sim/plan/launch/router.hpp"

#include <fmt/core.h>

namespace rackcast {
namespace {

/// The successor of SGLang's router. The older ones give up on caches altogether whenever any two
/// replicas' loads differ by a threshold, which in a large pool is always or too late.
constexpr std::string_view cache_gateway = "smg launch";
constexpr std::string_view cache_gateway_image = "lightseekorg/smg:1.13.0";

void add_gateway_policy(std::span<const Pool> pools, LaunchLine& line) {
  const RouterKind kind = pools.front().router;
  if (kind == RouterKind::round_robin) {
    line.add("--policy round_robin");
  } else if (kind == RouterKind::least_load) {
    // The engines' own routers have no such policy, but with no tolerance this is the shortest
    // queue.
    line.add("--policy cache_aware --balance-abs-threshold 0 --balance-rel-threshold 1");
  } else {
    line.add("--policy cache_aware");
    line.add("--dp-aware", pools.front().layout.dp > 1);
    line.add("--decode-policy least_load", pools.size() > 1);
  }
}

}  // namespace

std::string_view servers_variable(Phase phase) {
  if (phase == Phase::both) return "SERVERS";
  return phase == Phase::prefill ? "PREFILL_SERVERS" : "DECODE_SERVERS";
}

RouterLaunch gateway_launch(const Gateway& own, std::span<const Pool> pools) {
  const bool has_two = pools.size() > 1;
  const bool follows_caches = pools.front().router == RouterKind::cache_affinity;
  const Gateway gateway =
      follows_caches ? Gateway{cache_gateway, "--pd-disaggregation", own.bootstrap_annotation}
                     : own;
  LaunchLine listed{std::string(gateway.program)};
  listed.number("--host 0.0.0.0 --port", router_port);
  listed.number("--worker-startup-timeout-secs", startup_seconds);
  listed.add(gateway.two_pools, has_two);
  add_gateway_policy(pools, listed);

  LaunchLine found = listed;
  found.add("--service-discovery --service-discovery-namespace \"$NAMESPACE\"");
  found.number("--service-discovery-port", first_port);
  for (const Pool& pool : pools) {
    const std::string_view role = name_of(pool.phase);
    const std::string_view servers = servers_variable(pool.phase);
    if (!has_two) {
      listed.add(fmt::format("--worker-urls $(printf 'http://%s ' ${})", servers));
      found.add(fmt::format("--selector {}={}", serves_label, role));
      continue;
    }
    const std::string bootstrap =
        pool.phase == Phase::prefill && !gateway.bootstrap_annotation.empty()
            ? fmt::format(" $((${{s##*:}} + {}))", static_cast<int>(Port::bootstrap))
            : "";
    listed.add(fmt::format(R"($(for s in ${}; do echo "--{} http://$s{}"; done))", servers, role,
                           bootstrap));
    found.add(fmt::format("--{0}-selector {1}={0}", role, serves_label));
  }
  return {
      listed, found.command,
      follows_caches ? std::string(cache_gateway_image) : server_facts(pools.front()).router_image,
      gateway.bootstrap_annotation};
}

}  // namespace rackcast
