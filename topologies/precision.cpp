#include "topologies/precision.hpp"

#include <algorithm>
#include <array>

namespace rackcast {
namespace {

constexpr std::array<std::string_view, precision_count> precision_names{
    "bf16",     "fp16", "fp8",     "fp8_block",     "int8",     "nvfp4",     "mxfp4",
    "mxfp4_a8", "int4", "fp8_a16", "fp8_block_a16", "int8_a16", "nvfp4_a16", "mxfp4_a4"};

}  // namespace

std::string_view name_of(Precision precision) {
  return precision_names.at(static_cast<std::size_t>(precision));
}

std::optional<Precision> find_precision(std::string_view name) {
  const auto* found = std::ranges::find(precision_names, name);
  if (found == precision_names.end()) return std::nullopt;
  return static_cast<Precision>(found - precision_names.begin());
}

Precision read_precision(const Value& value) {
  return static_cast<Precision>(value.as_choice(precision_names));
}

}  // namespace rackcast
