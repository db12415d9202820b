// Fits a correction's grids by penalised, reweighted least squares.
#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "kernels/tables/correction.hpp"

namespace rackcast::kernels {
namespace {

using SparseRows = Eigen::SparseMatrix<float, Eigen::RowMajor>;

constexpr std::size_t most_knots = 96;
/// Errors below this count by their square and larger ones by their size.
constexpr float noise_level = 0.02F;
/// A row this far from the rest has met a mistuned kernel, and counts less the further it is.
constexpr float outlier_level = 0.4F;
constexpr int reweightings = 4;
constexpr int solver_steps = 20;
/// An axis's own curve is shared by many rows, so it is held far more loosely than a grid's cell.
constexpr float curve_looseness = 0.3F;

/// The commonest sizes that lie at least `spacing` apart, and both ends of the range.
std::vector<float> choose_knots(const std::map<float, int>& counts, double spacing) {
  std::vector<std::pair<float, int>> by_count(counts.begin(), counts.end());
  std::ranges::stable_sort(by_count, std::greater(), &std::pair<float, int>::second);
  const float first = counts.begin()->first;
  // An axis with one size still needs a cell to interpolate in.
  std::vector<float> knots{first, counts.size() > 1 ? counts.rbegin()->first : first + 1e-4F};
  for (const auto& [position, count] : by_count) {
    const auto next = std::ranges::lower_bound(knots, position);
    if (*next == position || *next - position < spacing || position - next[-1] < spacing) continue;
    knots.insert(next, position);
    if (knots.size() > most_knots) return choose_knots(counts, std::max(2 * spacing, 0.02));
  }
  return knots;
}

/// The unknowns are a constant, a curve along each axis, and each term's grid, in that order.
class GridSystem {
 public:
  GridSystem(const CorrectionLayout& layout, const std::vector<Knots>& knots)
      : layout_(layout), knots_(knots) {
    for (std::size_t axis = 0; axis < knots.size(); ++axis) curves_.push_back(reserve(size(axis)));
    for (const auto [first, second] : layout.terms)
      grids_.push_back(reserve(size(first) * size(second)));
  }

  /// A row for each sample, then the penalties, whose targets are zero.
  SparseRows matrix(std::span<const CorrectionSample> samples) {
    for (const CorrectionSample& sample : samples) add_sample(sample);
    for (std::size_t axis = 0; axis < knots_.size(); ++axis) {
      add_penalties(curves_[axis], 1, size(axis), false, curve_looseness);
    }
    for (std::size_t i = 0; i < grids_.size(); ++i) {
      const auto [first, second] = layout_.terms[i];
      add_penalties(grids_[i], size(first), size(second), !layout_.axes[first].label, 1);
    }
    return Eigen::Map<const SparseRows>(std::ssize(starts_) - 1, unknowns_, std::ssize(weights_),
                                        starts_.data(), columns_.data(), weights_.data());
  }

  /// Folds the constant and the curves into the grids, so that an estimate reads the grids alone.
  std::vector<std::vector<float>> grids(const Eigen::VectorXf& solution) const {
    std::vector<std::vector<float>> grids;
    for (std::size_t i = 0; i < grids_.size(); ++i) {
      const TermLayout term = layout_.terms[i];
      const bool first = home_of(term.first) == i;
      const bool second = home_of(term.second) == i;
      const int width = size(term.second);
      std::vector<float>& grid = grids.emplace_back(knots_[term.first].size() * width);
      for (int cell = 0; cell < std::ssize(grid); ++cell) {
        grid[cell] = solution[grids_[i] + cell] + (i == 0 ? solution[0] : 0) +
                     (first ? solution[curves_[term.first] + cell / width] : 0) +
                     (second ? solution[curves_[term.second] + cell % width] : 0);
      }
    }
    return grids;
  }

 private:
  int size(std::size_t axis) const { return static_cast<int>(knots_[axis].size()); }
  int reserve(int count) { return std::exchange(unknowns_, unknowns_ + count); }

  /// The term that takes an axis's curve. An axis without one has no curve.
  std::optional<std::size_t> home_of(std::size_t axis) const {
    for (std::size_t i = 0; i < layout_.terms.size(); ++i) {
      const TermLayout term = layout_.terms[i];
      if (!layout_.axes[term.first].label && (term.first == axis || term.second == axis)) return i;
    }
    return std::nullopt;
  }

  void add(int unknown, float weight) {
    if (weight == 0) return;
    columns_.push_back(unknown);
    weights_.push_back(weight);
  }

  void end_row() { starts_.push_back(static_cast<int>(columns_.size())); }

  void add_between(int base, AxisPosition position, float weight) {
    const int unknown = base + static_cast<int>(position.index);
    add(unknown, weight * (1 - position.share));
    add(unknown + 1, weight * position.share);
  }

  void add_sample(const CorrectionSample& sample) {
    std::array<AxisPosition, most_axes> positions;
    add(0, 1);
    for (std::size_t axis = 0; axis < knots_.size(); ++axis) {
      positions[axis] = knots_[axis].locate(octaves(sample.coordinates[axis]));
      if (home_of(axis)) add_between(curves_[axis], positions[axis], 1);
    }
    for (std::size_t i = 0; i < grids_.size(); ++i) {
      const TermLayout term = layout_.terms[i];
      const AxisPosition row = positions[term.first];
      const int width = size(term.second);
      const int base = grids_[i] + static_cast<int>(row.index) * width;
      add_between(base, positions[term.second], 1 - row.share);
      add_between(base + width, positions[term.second], row.share);
    }
    end_row();
  }

  void add_difference(int unknown, int neighbour, float weight) {
    add(unknown, weight);
    add(neighbour, -weight);
    end_row();
  }

  void add_penalties(int base, int height, int width, bool rows_adjoin, float looseness) {
    const auto smoothing = static_cast<float>(std::sqrt(layout_.smoothing * looseness));
    const auto shrinkage = static_cast<float>(std::sqrt(layout_.shrinkage * looseness));
    for (int cell = 0; cell < height * width; ++cell) {
      const int unknown = base + cell;
      add(unknown, shrinkage);
      end_row();
      if ((cell + 1) % width != 0) add_difference(unknown, unknown + 1, smoothing);
      if (rows_adjoin && cell + width < height * width) {
        add_difference(unknown, unknown + width, smoothing);
      }
    }
  }

  const CorrectionLayout& layout_;
  const std::vector<Knots>& knots_;
  int unknowns_ = 1;
  std::vector<int> curves_;
  std::vector<int> grids_;
  std::vector<int> starts_{0};
  std::vector<int> columns_;
  std::vector<float> weights_;
};

}  // namespace

Correction fit_correction(const CorrectionLayout& layout,
                          std::span<const CorrectionSample> samples) {
  std::vector<Knots> knots;
  for (std::size_t axis = 0; axis < layout.axes.size(); ++axis) {
    std::map<float, int> counts;
    for (const CorrectionSample& sample : samples) ++counts[octaves(sample.coordinates[axis])];
    knots.emplace_back(choose_knots(counts, layout.axes[axis].spacing));
  }
  GridSystem system(layout, knots);
  const SparseRows matrix = system.matrix(samples);
  const auto count = std::ssize(samples);
  Eigen::VectorXf targets = Eigen::VectorXf::Zero(matrix.rows());
  for (Eigen::Index i = 0; i < count; ++i) targets[i] = static_cast<float>(samples[i].log_factor);

  Eigen::VectorXf solution = Eigen::VectorXf::Zero(matrix.cols());
  Eigen::VectorXf weights = Eigen::VectorXf::Ones(matrix.rows());
  Eigen::LeastSquaresConjugateGradient<SparseRows> solver;
  solver.setMaxIterations(solver_steps);
  solver.setTolerance(1e-5F);
  for (int round = 0; round < reweightings; ++round) {
    const Eigen::ArrayXf errors = (targets - matrix * solution).head(count);
    const Eigen::ArrayXf damping =
        (1 + (errors / noise_level).square()).sqrt() * (1 + (errors / outlier_level).square());
    weights.head(count) = damping.sqrt().inverse();
    const SparseRows weighted = weights.asDiagonal() * matrix;
    solution =
        solver.compute(weighted).solveWithGuess(weights.cwiseProduct(targets), solution).eval();
  }
  std::vector<std::vector<float>> grids = system.grids(solution);
  return {layout, std::move(knots), std::move(grids)};
}

}  // namespace rackcast::kernels
