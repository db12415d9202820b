// Any bytes as a topology dump: what loads is wired into a cluster.
#include "tests/fuzz/harness.hpp"
#include "topologies/cluster.hpp"
#include "topologies/dumps/dump.hpp"

namespace rackcast::fuzz {

void feed(std::string_view input) {
  const std::string path = as_file(input);
  std::vector<std::string> notes;
  if (!is_topology_dump(read_dump(path, notes))) return;
  load_cluster_links(path);
  const ClusterSpec spec = load_cluster(Value::map({{"preset", path}, {"gpu", "h100"}}));
  const Cluster cluster(spec, std::min(spec.nodes.value_or(1), 4));
  check(cluster.gpus() > 0, "a cluster has GPUs");
}

}  // namespace rackcast::fuzz
