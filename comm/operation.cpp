#include "comm/operation.hpp"

#include <string>

#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr std::array<std::string_view, 5> collective_names{
    "all_reduce", "all_gather", "reduce_scatter", "all_to_all", "send_receive"};

std::string letters_of(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase_if(letters, [](char c) { return c == '_' || c == '-' || c == ' '; });
  return letters;
}

}  // namespace

std::string_view name_of(Collective kind) {
  return collective_names.at(static_cast<std::size_t>(kind));
}

std::optional<Collective> find_collective(std::string_view name) {
  std::string letters = letters_of(name);
  for (const std::string_view suffix : {"mpi", "perf"}) {
    if (letters.ends_with(suffix)) letters.resize(letters.size() - suffix.size());
  }
  if (letters == "sendrecv") return Collective::send_receive;
  for (std::size_t index = 0; index < collective_names.size(); ++index) {
    if (letters == letters_of(collective_names[index])) return static_cast<Collective>(index);
  }
  return std::nullopt;
}

double bus_factor(Collective kind, int ranks) {
  if (kind == Collective::send_receive) return 1;
  return (kind == Collective::all_reduce ? 2.0 : 1.0) * (ranks - 1) / ranks;
}

}  // namespace rackcast
