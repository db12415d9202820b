#include "sim/study/evidence/band_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/math/least_squares.hpp"

namespace rackcast {
namespace {

using Terms = BandModel::Terms;

/// Those between the first and the last are traits.
constexpr std::array<const char*, BandModel::term_count> term_names{
    "any run", "amd", "speculation", "two pools", "real text", "PCIe", "distance"};
constexpr std::array band_names{"ttft", "tpot", "ttft_p99", "tpot_p99"};
constexpr std::array band_members{&ErrorBands::ttft, &ErrorBands::tpot, &ErrorBands::ttft_tail,
                                  &ErrorBands::tpot_tail};
constexpr std::array end_names{"low", "high"};
/// The share of runs beyond each end.
constexpr double outside_share = 0.1;

Terms terms_of(const RunTraits& traits, int distance) {
  Terms terms{1};
  for (std::size_t i = 1; i + 1 < terms.size(); ++i)
    terms.at(i) = traits.has(term_names.at(i)) ? 1 : 0;
  terms.back() = distance;
  return terms;
}

double width_at(const Terms& widths, const Terms& terms) {
  return std::inner_product(widths.begin(), widths.end(), terms.begin(), 0.0);
}

/// The widths under which `outside_share` of the errors exceed their sum, overall and among the
/// runs of each term. A smooth step in place of the count lets them be found one after another.
/// A term that few runs have keeps its width in `usual`, where that is given.
Terms fit_widths(const std::map<Terms, std::vector<double>>& errors, const Terms* usual) {
  constexpr std::size_t few = 150;
  constexpr int rounds = 25;
  constexpr double softness = 0.005;
  constexpr double widest = 3;
  Terms widths = usual != nullptr ? *usual : Terms{};
  const auto is_rare = [&](std::size_t term) {
    std::size_t count = 0;
    for (const auto& [terms, some] : errors) count += terms.at(term) > 0 ? some.size() : 0;
    return term > 0 && count < few;
  };
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t term = 0; term < widths.size(); ++term) {
      if (usual != nullptr && is_rare(term)) continue;
      const auto too_few_outside = [&](double width) {
        Terms tried = widths;
        tried.at(term) = width;
        double excess = 0;
        for (const auto& [terms, sorted] : errors) {
          const double end = width_at(tried, terms);
          const auto beyond = [&](double limit) {
            return static_cast<double>(sorted.end() - std::ranges::upper_bound(sorted, limit));
          };
          const double outside =
              (beyond(end - softness) + beyond(end) + beyond(end + softness)) / 3;
          excess += terms.at(term) * (outside_share * static_cast<double>(sorted.size()) - outside);
        }
        return excess;
      };
      widths.at(term) = root_nearest_zero(too_few_outside, 0, widest);
    }
  }
  return widths;
}

}  // namespace

BandModel::BandModel(const Value& described) {
  for (std::size_t band = 0; band < widths_.size() && !described.is_null(); ++band) {
    for (std::size_t end = 0; end < end_names.size(); ++end) {
      const Value& given = described.at(band_names.at(band)).at(end_names.at(end));
      for (std::size_t term = 0; term < term_count; ++term)
        widths_.at(band).at(end).at(term) = given.at(term_names.at(term)).as_number(0, 10);
    }
  }
}

std::optional<BandModel> BandModel::fitted_to(std::span<const HeldOutRun> runs) {
  constexpr std::size_t least_runs = 30;
  BandModel model;
  for (std::size_t band = 0; band < model.widths_.size(); ++band) {
    const auto has_ratio = [&](const HeldOutRun& run) { return run.ratios.at(band).has_value(); };
    if (std::cmp_less(std::ranges::count_if(runs, has_ratio), least_runs)) {
      if (band < 2) return std::nullopt;
      model.widths_.at(band) = shipped_band_model().widths_.at(band);
      continue;
    }
    for (std::size_t end = 0; end < end_names.size(); ++end) {
      std::map<Terms, std::vector<double>> errors;
      for (const HeldOutRun& run : runs) {
        if (const auto& ratio = run.ratios.at(band))
          errors[terms_of(*run.traits, run.distance)].push_back(std::log(*ratio) *
                                                                (end == 0 ? -1 : 1));
      }
      for (auto& [terms, some] : errors) std::ranges::sort(some);
      const Terms* of_mean = band >= 2 ? &model.widths_.at(band - 2).at(end) : nullptr;
      model.widths_.at(band).at(end) = fit_widths(errors, of_mean);
    }
  }
  return model;
}

ErrorBands BandModel::at(const RunTraits& traits, const Evidence& evidence,
                         Band kernel_band) const {
  const Terms terms = terms_of(traits, evidence.distance);
  ErrorBands bands;
  for (std::size_t band = 0; band < widths_.size(); ++band) {
    const auto width = [&](std::size_t end) {
      return std::hypot(
          width_at(widths_.at(band).at(end), terms),
          evidence.runs == 0 ? std::log(end == 0 ? kernel_band.low : kernel_band.high) : 0);
    };
    bands.*band_members.at(band) = {std::exp(-width(0)), std::exp(width(1))};
  }
  return bands;
}

Value describe(const BandModel& model) {
  Value map = Value::map();
  for (std::size_t band = 0; band < band_names.size(); ++band) {
    Value ends = Value::map();
    for (std::size_t end = 0; end < end_names.size(); ++end) {
      Value terms = Value::map();
      for (std::size_t term = 0; term < term_names.size(); ++term)
        terms.set(term_names.at(term),
                  std::round(1e3 * model.widths_.at(band).at(end).at(term)) / 1e3);
      ends.set(end_names.at(end), terms);
    }
    map.set(band_names.at(band), ends);
  }
  return map;
}

const BandModel& shipped_band_model() {
  static const BandModel model(shipped_engine_fits().or_null("bands"));
  return model;
}

}  // namespace rackcast
