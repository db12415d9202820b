// The physical cost of an operation whose flows are routed: one straight line for each way to run
// it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "comm/patterns.hpp"
#include "comm/tuning.hpp"

namespace rackcast {

/// One algorithm under one protocol.
struct CostLine {
  std::string_view algorithm;
  double latency = 0;  ///< Seconds.
  double slope = 0;    ///< Seconds for each unit.
  double wire = 0;     ///< The part of the slope that the links set.
  const Pattern* pattern = nullptr;
  double volume = 1;  ///< Times the pattern's loads.

  double at(double units) const { return latency + slope * units; }
};

const CostLine& cheapest(std::span<const CostLine> lines, double units);

/// What tells one measured series from another within a library.
struct SeriesKey {
  std::string op;
  int ranks = 1;
  int islands = 1;
  int siblings = 1;
  int experts = 1;
  int top_k = 1;
  double unit_bytes = 1;

  bool is_exchange() const { return op == "dispatch" || op == "combine"; }
  auto operator<=>(const SeriesKey&) const = default;
};

/// Routing happens once, on construction; a fit then tries many tunings. Lines point into the
/// model.
struct CostModel {
  CostModel(std::string_view owner, std::string_view op, const GroupShape& groups)
      : library(owner),
        key{std::string(op), groups.ranks, groups.islands, groups.siblings},
        shape(groups) {}
  virtual ~CostModel() = default;

  virtual std::vector<CostLine> lines(const Tuning& tuning) const = 0;

  std::string library;  ///< The parameters' owner: "nccl", "vllm", "deepep_dispatch".
  SeriesKey key;
  GroupShape shape;
};

/// An engine's name stands only where its own all-reduce could run; elsewhere the library is nccl.
/// Grouped sends are modelled as the all-to-all that they are.
std::unique_ptr<CostModel> model_operation(const Operation& operation, const GroupSet& groups);
std::unique_ptr<CostModel> model_exchange(const Exchange& exchange, const GroupSet& groups);
SeriesKey exchange_key(const Exchange& exchange, const GroupShape& shape);

/// Whether a line's algorithm is an engine's kernel, and not NCCL's.
inline bool is_engines_own(std::string_view algorithm) { return algorithm.ends_with("shot"); }

/// Each tier's efficiency for a protocol that gets `local` inside an island and `net` outside.
ByTier tier_efficiencies(const Tuning& tuning, const GroupShape& shape, double local, double net);

}  // namespace rackcast
