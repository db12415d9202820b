// A run's 80% error bands, from its kind and from how far it lies from any measured run.
#pragma once

#include <array>
#include <optional>

#include "sim/study/evidence/evidence.hpp"

namespace rackcast {

/// A measured run beside its prediction by a fit that had not seen it.
struct HeldOutRun {
  const RunTraits* traits = nullptr;
  int distance = 0;  ///< From the runs that the fit did see.
  /// Measured over predicted, in the order of ErrorBands.
  std::array<std::optional<double>, 4> ratios;
};

/// Each end of each band lies, in log time, a sum of terms from the prediction. No term is
/// negative, so no band narrows with the distance.
class BandModel {
 public:
  explicit BandModel(const Value& described);
  /// Quantile regression. Nothing where the runs are too few.
  static std::optional<BandModel> fitted_to(std::span<const HeldOutRun> runs);

  /// `kernel_band` widens the bands of a run that no measured one is like.
  ErrorBands at(const RunTraits& traits, const Evidence& evidence, Band kernel_band) const;
  friend Value describe(const BandModel& model);

  static constexpr std::size_t term_count = 7;
  using Terms = std::array<double, term_count>;

 private:
  BandModel() = default;

  std::array<std::array<Terms, 2>, 4> widths_{};  ///< By band, then its low and its high end.
};

const BandModel& shipped_band_model();

}  // namespace rackcast
