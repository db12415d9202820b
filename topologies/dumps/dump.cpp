#include "topologies/dumps/dump.hpp"

#include <re2/re2.h>

#include <array>

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "topologies/dumps/pasted_text.hpp"

namespace rackcast {
namespace {

/// People save the matrix together with `nvidia-smi`, `nvidia-smi -L` or `-q`, or with
/// `rocm-smi --showproductname` or `--showid`.
std::set<std::string> named_parts(const std::string& text) {
  static const RE2 line(R"((?mi)^\s*GPU \d+: (.+?) \(UUID|^\s*Product Name\s*: (.+)$|)"
                        R"(^\|\s+\d+\s+((?:NVIDIA|Tesla) .+?)\s+(?:On|Off)\s+\||)"
                        R"(^GPU\[\d+\]\s*: (?:Card Series|Device Name):[ \t]*(.+)$)");
  static const RE2 amd_id(
      R"((?mi)^GPU\[\d+\]\s*: (?:Card Model|Device ID|GPU ID):\s*0x(\w{4})\s*$)");
  std::set<std::string> parts;
  re2::StringPiece rest(text);
  for (std::string id; RE2::FindAndConsume(&rest, amd_id, &id);) parts.insert("1002:" + id);
  if (!parts.empty()) return parts;
  rest = text;
  for (std::array<std::string, 4> name;
       RE2::FindAndConsume(&rest, line, name.data(), &name[1], &name[2], &name[3]);)
    parts.emplace(trim(join(name, "")));
  return parts;
}

}  // namespace

Dump read_dump(const std::string& path, std::vector<std::string>& notes) {
  return {path, unpasted(read_text(path)), notes};
}

bool is_topology_dump(const Dump& dump) {
  const std::string& text = dump.text;
  return is_nccl_xml(text) || is_slurm_topology(text) || is_ibnetdiscover(text) ||
         is_rocm_smi(text) || is_nvidia_smi(text);
}

std::optional<DumpedNode> read_dumped_node(const Dump& dump) {
  if (is_nccl_xml(dump.text)) return read_nccl_xml(dump);
  if (is_slurm_topology(dump.text) || is_ibnetdiscover(dump.text)) return std::nullopt;
  DumpedNode node = is_rocm_smi(dump.text) ? read_rocm_smi(dump) : read_nvidia_smi(dump);
  node.parts = named_parts(dump.text);
  return node;
}

DumpedFabric read_dumped_fabric(const Dump& dump) {
  return is_ibnetdiscover(dump.text) ? read_ibnetdiscover(dump) : read_slurm_topology(dump);
}

}  // namespace rackcast
