#include "topologies/fabric.hpp"

#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/push_relabel_max_flow.hpp>
#include <boost/range/iterator_range_core.hpp>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace rackcast {
namespace {

/// Each edge carries a number: its link, or its arc of a flow network.
using NumberedGraph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, int>;
using EdgeList = std::vector<std::pair<std::size_t, std::size_t>>;

NumberedGraph make_graph(const EdgeList& edges, const std::vector<int>& numbers,
                         std::size_t vertices) {
  return {boost::edges_are_unsorted_multi_pass, edges.begin(), edges.end(), numbers.begin(),
          vertices};
}

/// Arc `n ^ 1` is the opposite of arc `n`.
std::int64_t max_flow(const EdgeList& arcs, const std::vector<std::int64_t>& capacities, int source,
                      int sink) {
  std::vector<int> numbers(arcs.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  NumberedGraph graph = make_graph(arcs, numbers, std::max(source, sink) + 1);
  std::vector<NumberedGraph::edge_descriptor> opposite(arcs.size());
  for (const auto edge : boost::make_iterator_range(edges(graph))) opposite[graph[edge] ^ 1] = edge;
  std::vector<std::int64_t> residuals(arcs.size());
  const auto by_arc = [&](auto& values) {
    return boost::make_iterator_property_map(values.begin(), get(boost::edge_bundle, graph));
  };
  return boost::push_relabel_max_flow(graph, source, sink, by_arc(capacities), by_arc(residuals),
                                      by_arc(opposite), get(boost::vertex_index, graph));
}

}  // namespace

struct Fabric::Graph {
  NumberedGraph switches;
};

Fabric::Fabric(const Wiring& wiring, int first_switch) : first_switch_(first_switch) {
  EdgeList edges;
  std::vector<int> links;
  for (int id = 0; id < std::ssize(wiring.links); ++id) {
    const Link& link = wiring.links[id];
    if (link.tier != Tier::fabric || link.capacity.value == 0) continue;
    edges.emplace_back(link.from - first_switch, link.to - first_switch);
    links.push_back(id);
  }
  graph_ = std::make_shared<Graph>(
      Graph{make_graph(edges, links, wiring.devices.size() - first_switch)});
}

void Fabric::next_links(int device, const std::vector<int>& hops, std::vector<int>& links) const {
  const NumberedGraph& graph = graph_->switches;
  const std::size_t from = device - first_switch_;
  links.clear();
  for (const auto edge : boost::make_iterator_range(out_edges(from, graph))) {
    if (hops[target(edge, graph)] < hops[from]) links.push_back(graph[edge]);
  }
}

std::vector<int> Fabric::hops_to(int device) const {
  const NumberedGraph& graph = graph_->switches;
  const std::size_t start = device - first_switch_;
  std::vector<int> hops(num_vertices(graph), unreachable);
  std::vector<boost::default_color_type> colours(hops.size(), boost::white_color);
  boost::queue<std::size_t> queue;
  hops[start] = 0;
  boost::breadth_first_visit(
      graph, start, queue,
      boost::make_bfs_visitor(boost::record_distances(hops.data(), boost::on_tree_edge())),
      colours.data());
  return hops;
}

Bandwidth bisection_bandwidth(const Cluster& cluster) {
  const std::vector<Device>& devices = cluster.devices();
  const int islands = ceil_div(cluster.gpus(), cluster.gpus_per_island());
  const int half = islands > 1 ? islands / 2 * cluster.gpus_per_island() : cluster.gpus() / 2;
  if (half == 0) return {};
  // Each half's senders collapse into one vertex: NICs between islands, GPUs inside one.
  const int source = static_cast<int>(devices.size());
  const int sink = source + 1;
  const DeviceKind endpoint = islands > 1 ? DeviceKind::nic : DeviceKind::gpu;
  const auto vertex = [&](int device) {
    if (devices[device].kind != endpoint) return device;
    const int gpu = islands > 1 ? devices[device].node * cluster.spec().gpus_per_node : device;
    return gpu < half ? source : sink;
  };
  // GPUs that all have scale-up links to each other do not use PCIe besides.
  const bool uses_pcie = cluster.spec().scale_up.kind == ScaleUpKind::pcie ||
                         cluster.spec().gpus_per_domain < cluster.spec().gpus_per_node;
  // Capacities are whole kB/s, since push-relabel needs exact arithmetic.
  constexpr Bandwidth unit(1e3);
  EdgeList arcs;
  std::vector<std::int64_t> capacities;
  for (const Link& link : cluster.links()) {
    const bool between = link.tier == Tier::nic || link.tier == Tier::fabric;
    const bool inside = link.tier == Tier::scale_up || (uses_pcie && !between);
    if (!(islands > 1 ? between : inside) || vertex(link.from) == vertex(link.to)) continue;
    arcs.emplace_back(vertex(link.from), vertex(link.to));
    arcs.emplace_back(vertex(link.to), vertex(link.from));
    capacities.push_back(std::llround(link.capacity / unit));
    capacities.push_back(0);
  }
  return unit * static_cast<double>(max_flow(arcs, capacities, source, sink));
}

}  // namespace rackcast
