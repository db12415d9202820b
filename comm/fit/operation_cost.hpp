// One operation, routed once and priced by the shipped fits on links of any quality.
#pragma once

#include "comm/fit/profile.hpp"

namespace rackcast {

class OperationCost {
 public:
  /// `profiles` must outlive this.
  OperationCost(const Operation& operation, const GroupSet& groups, const ProfileSet& profiles);

  /// Whose measured series are this operation's: "nccl", "vllm", "deepep_dispatch".
  const std::string& library() const { return library_; }
  const SeriesKey& key() const { return key_; }
  const GroupShape& shape() const { return own_.model->shape; }
  bool sends_to_all() const { return own_.model->key.op == name_of(Collective::all_to_all); }
  /// Seconds for each unit, at the links' stated rates.
  double floor_slope() const { return own_.floor_slope * units_; }

  /// Without its loads. Times rise with size, and are never under `floor_slope` allows.
  CurveTable table(const LinkChange& links = {}) const;
  std::vector<LinkLoad> loads() const;

 private:
  /// A physical model, and the corrections that were measured for it.
  struct Corrected {
    Corrected(std::unique_ptr<CostModel> routed, const ProfileSet& profiles);
    CurveTable table(const LinkChange& links) const;

    std::unique_ptr<CostModel> model;
    FitChoice basis;
    Knots factors{};
    std::pair<int, int> measured;
    double floor_slope = 0;
  };

  Corrected own_;
  /// Where an engine's table is borrowed or absent, and NCCL was measured closer to home.
  std::optional<Corrected> nccl_;
  std::string library_;
  SeriesKey key_;
  double units_ = 1;  ///< Of the model, in one of the operation's.
};

/// The seconds for each unit that no measurement can be under. Switches that reduce (SHARP) halve
/// the bytes that an all-reduce puts on the network.
double least_slope(const OperationCost& cost);
/// Works outwards from the knot `anchor`, so that guesses yield to measurements.
void keep_rising(Knots& times, int anchor, double floor_slope);
/// Gives the table this standing between two knots, or everywhere where the first is the greater.
void set_measured_range(CurveTable& table, std::pair<int, int> knots, Standing standing);

}  // namespace rackcast
