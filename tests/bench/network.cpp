// Speed and memory of building clusters, pricing collectives and sharing links.
#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <numeric>

#include "base/document.hpp"
#include "base/math/random.hpp"
#include "comm/traffic.hpp"

namespace rackcast {
namespace {

ClusterSpec h100_fat_tree(bool ecmp) {
  Value spec = parse_yaml("{preset: hgx-h100, scale_out: {kind: fat_tree}}", "benchmark");
  if (ecmp) spec.set_path("scale_out.routing", "ecmp");
  return load_cluster(spec);
}

Network network_on(const ClusterSpec& spec, int nodes) {
  return Network(std::make_shared<const Cluster>(spec, nodes));
}

Group first_gpus(int count) {
  Group group(count);
  std::iota(group.begin(), group.end(), 0);
  return group;
}

void build_100000_gpus(benchmark::State& state) {
  const ClusterSpec spec = h100_fat_tree(state.range(0) != 0);
  for ([[maybe_unused]] auto pass : state) benchmark::DoNotOptimize(Cluster(spec, 12'500).gpus());
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  state.counters["process_peak_MB"] = static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}
BENCHMARK(build_100000_gpus)->ArgName("ecmp")->Arg(0)->Arg(1)->Unit(benchmark::kMillisecond);

void all_to_all_of_1024(benchmark::State& state) {
  const Network network = network_on(h100_fat_tree(state.range(0) != 0), 12'500);
  for ([[maybe_unused]] auto pass : state) {
    benchmark::DoNotOptimize(network.collective(Collective::all_to_all, {first_gpus(1024)}));
  }
}
BENCHMARK(all_to_all_of_1024)->ArgName("ecmp")->Arg(0)->Arg(1)->Unit(benchmark::kMillisecond);

void one_node_and_ten_curves(benchmark::State& state) {
  const ClusterSpec spec = load_cluster(Value("hgx-h200"));
  for ([[maybe_unused]] auto pass : state) {
    const Network network = network_on(spec, 1);
    for (int curve = 0; curve < 10; ++curve) {
      benchmark::DoNotOptimize(network.collective(Collective(curve % 5), {first_gpus(8)}, "vllm"));
    }
  }
}
BENCHMARK(one_node_and_ten_curves)->Unit(benchmark::kMicrosecond);

void exchange_in_a_rack(benchmark::State& state) {
  const Network network = network_on(load_cluster(Value("gb200-nvl72")), 18);
  const Exchange dispatch{ExchangeKind::low_latency, false, 288, 8, Bytes(7168)};
  for ([[maybe_unused]] auto pass : state) {
    benchmark::DoNotOptimize(network.exchange(dispatch, {first_gpus(72)}));
  }
}
BENCHMARK(exchange_in_a_rack)->Unit(benchmark::kMicrosecond);

void curve_lookup(benchmark::State& state) {
  const Network network = network_on(load_cluster(Value("hgx-h200")), 1);
  const Curve curve = network.collective(Collective::all_reduce, {first_gpus(8)});
  Bytes size{1};
  for ([[maybe_unused]] auto pass : state) benchmark::DoNotOptimize(curve.at(size += Bytes(7)));
}
BENCHMARK(curve_lookup);

/// Keeps so many hand-overs in flight from 8 nodes to 8 others; one pass ends one.
void hand_overs(benchmark::State& state) {
  const Network network = network_on(load_cluster(Value("hgx-h200")), 16);
  const auto width = static_cast<int>(state.range(1));
  Traffic traffic(network);
  Random random(1);
  Instant now;
  std::vector<Transfer> transfers(width);
  const auto start = [&] {
    const auto from = static_cast<int>(8 * random.integer(0, 7));
    const auto to = static_cast<int>(8 * random.integer(8, 15));
    const Bytes size{1e8 * random.exponential()};
    for (int rank = 0; rank < width; ++rank) transfers[rank] = {from + rank, to + rank, size};
    traffic.start(now, transfers, 0);
  };
  std::vector<std::uint64_t> finished(state.range(0));
  for ([[maybe_unused]] auto pass : state) {
    for (; !finished.empty(); finished.pop_back()) start();
    while (finished.empty()) traffic.advance(now = traffic.next_completion(), finished);
  }
}
BENCHMARK(hand_overs)->ArgNames({"in_flight", "gpus"})->ArgsProduct({{1, 8, 300}, {1, 8}});

}  // namespace
}  // namespace rackcast
