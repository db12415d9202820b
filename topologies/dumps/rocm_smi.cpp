// Reads the link types that `rocm-smi --showtopo` prints.
#include <fmt/core.h>

#include "base/text.hpp"
#include "topologies/dumps/dump.hpp"

namespace rackcast {

bool is_rocm_smi(const std::string& text) {
  return lower_case(text).find("between two gpus") != std::string::npos;
}

DumpedNode read_rocm_smi(const Dump& dump) {
  constexpr std::size_t most_gpus = 128;
  std::vector<std::vector<int>> between;
  std::optional<std::size_t> gpus;
  bool in_table = false;
  Place place{dump.path};
  for (const std::string_view line : split(dump.text, '\n')) {
    if (gpus == between.size()) break;
    ++place.line;
    const std::string lowered = lower_case(line);
    const std::vector<std::string_view> words = split_words(lowered);
    if (!in_table || words.empty()) {
      in_table = in_table || lowered.find("link type between") != std::string::npos;
      continue;
    }
    if (!gpus) {
      gpus = words.size();
      if (gpus > most_gpus) throw InputError(place, fmt::format("over {} GPUs", most_gpus));
      continue;
    }
    if (words.size() != *gpus + 1 || words[0] != fmt::format("gpu{}", between.size())) {
      throw InputError(place,
                       fmt::format("expected the row of GPU{} with {} link types; save the whole "
                                   "output of `rocm-smi --showtopo` without wrapping",
                                   between.size(), *gpus));
    }
    std::vector<int>& row = between.emplace_back();
    for (const std::string_view type : std::span(words).subspan(1)) {
      if (type != "xgmi" && type != "pcie" && type != "0")
        throw InputError(place, in_quotes(type) + " is no link type; expected XGMI, PCIE or 0");
      row.push_back(type == "xgmi" ? 1 : 0);
    }
  }
  if (gpus != between.size()) {
    throw InputError({dump.path},
                     "has no whole table of link types; save the whole output of "
                     "`rocm-smi --showtopo`");
  }
  DumpedNode node{.gpus = static_cast<int>(between.size()), .xgmi = true};
  classify_links(between, dump, node);
  return node;
}

}  // namespace rackcast
