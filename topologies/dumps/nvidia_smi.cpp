// Reads the matrix that `nvidia-smi topo -m` prints.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "topologies/dumps/dump.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_devices = 512;

/// What lies between two devices, nearest first.
enum class Reach : std::uint8_t { same_switch, same_socket, other_socket, unknown };

struct Cell {
  Reach reach = Reach::unknown;
  int nvlinks = 0;
};

struct Matrix {
  std::vector<std::string> names;  ///< GPUs first, then NICs.
  int gpus = 0;
  std::vector<std::vector<Cell>> cells;
  std::vector<std::string> cpu_affinity;  ///< Of each GPU.
};

bool is_gpu_name(std::string_view word) {
  return word.size() > 3 && word.starts_with("GPU") &&
         std::isdigit(static_cast<unsigned char>(word[3])) != 0;
}

bool is_matrix_header(const std::vector<std::string_view>& words) {
  return !words.empty() && words[0] == "GPU0" &&
         (words.size() == 1 || (words[1] != "X" && !words[1].starts_with(':')));
}

Cell read_cell(std::string_view word, const Place& place) {
  if (word == "X" || word == "PIX" || word == "PXB") return {Reach::same_switch};
  if (word == "PHB" || word == "NODE") return {Reach::same_socket};
  if (word == "SYS" || word == "SOC") return {Reach::other_socket};
  const auto count = word.starts_with("NV") ? parse_number(word.substr(2)) : std::nullopt;
  if (!count || *count < 1 || *count > 1000) {
    throw InputError(place, fmt::format("'{}' is no connection; expected X, NV#, PIX, PXB, PHB, "
                                        "NODE or SYS",
                                        word));
  }
  return {Reach::unknown, static_cast<int>(*count)};
}

Matrix read_matrix(const std::string& text, const std::string& path) {
  Matrix matrix;
  Place place{path};
  for (const std::string_view line : split(text, '\n')) {
    ++place.line;
    const std::vector<std::string_view> words = split_words(line);
    if (matrix.names.empty()) {
      if (!is_matrix_header(words)) continue;
      matrix.names.assign(words.begin(), std::ranges::find(words, "CPU"));
      matrix.gpus = static_cast<int>(std::ranges::count_if(matrix.names, is_gpu_name));
      if (matrix.names.size() > most_devices) {
        throw InputError(place, fmt::format("over {} devices", most_devices));
      }
      continue;
    }
    const std::size_t size = matrix.names.size();
    if (words.empty() || matrix.cells.size() == size) continue;
    const std::string& expected = matrix.names[matrix.cells.size()];
    if (words[0] != expected || words.size() <= size) {
      throw InputError(place, fmt::format("expected the row of {} with {} connections; save the "
                                          "whole output of `nvidia-smi topo -m` without wrapping",
                                          expected, size));
    }
    std::vector<Cell>& row = matrix.cells.emplace_back();
    for (std::size_t at = 1; at <= size; ++at) row.push_back(read_cell(words[at], place));
    matrix.cpu_affinity.emplace_back(words.size() > size + 1 ? words[size + 1] : "");
  }
  if (matrix.cells.size() < matrix.names.size()) {
    throw InputError({path}, fmt::format("the matrix ends before the row of {}; save the whole "
                                         "output of `nvidia-smi topo -m`",
                                         matrix.names[matrix.cells.size()]));
  }
  return matrix;
}

/// An NVLink hides the PCIe path of two GPUs, which their CPU affinity still tells.
bool within(const Matrix& matrix, int a, int b, Reach limit) {
  const Reach reach = matrix.cells[a][b].reach;
  if (reach != Reach::unknown) return reach <= limit;
  return limit == Reach::same_socket && matrix.cpu_affinity[a] == matrix.cpu_affinity[b];
}

/// Numbers the sets of devices that are within `limit` of each other, directly or through others.
std::vector<int> group_devices(const Matrix& matrix, Reach limit) {
  const int size = static_cast<int>(matrix.names.size());
  std::vector<int> groups(size, -1);
  int count = 0;
  for (int seed = 0; seed < size; ++seed) {
    if (groups[seed] >= 0) continue;
    groups[seed] = count++;
    for (std::vector<int> open{seed}; !open.empty();) {
      const int device = open.back();
      open.pop_back();
      for (int other = 0; other < size; ++other) {
        if (groups[other] >= 0 || !within(matrix, device, other, limit)) continue;
        groups[other] = groups[seed];
        open.push_back(other);
      }
    }
  }
  return groups;
}

std::vector<PcieBranch> find_branches(const Matrix& matrix) {
  const std::vector<int> sockets = group_devices(matrix, Reach::same_socket);
  const std::vector<int> switches = group_devices(matrix, Reach::same_switch);
  std::vector<PcieBranch> branches(std::ranges::max(switches) + 1);
  for (int device = 0; device < std::ssize(switches); ++device) {
    PcieBranch& branch = branches[switches[device]];
    branch.socket = sockets[device];
    branch.switched = !branch.gpus.empty() || !branch.nics.empty();
    if (device < matrix.gpus) {
      branch.gpus.push_back(device);
    } else {
      branch.nics.push_back(device - matrix.gpus);
    }
  }
  return branches;
}

}  // namespace

bool is_nvidia_smi(const std::string& text) {
  return text.find("GPU0") != std::string::npos &&
         std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
           return is_matrix_header(split_words(line));
         });
}

DumpedNode read_nvidia_smi(const Dump& dump) {
  const Matrix matrix = read_matrix(dump.text, dump.path);
  DumpedNode node{.gpus = matrix.gpus,
                  .nics = static_cast<int>(matrix.names.size()) - matrix.gpus,
                  .branches = find_branches(matrix)};
  std::vector<std::vector<int>> between(node.gpus);
  for (int a = 0; a < node.gpus; ++a) {
    for (int b = 0; b < node.gpus; ++b) between[a].push_back(matrix.cells[a][b].nvlinks);
  }
  classify_links(between, dump, node);
  return node;
}

}  // namespace rackcast
