#include "sim/plan/engines/speculation.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/math/least_squares.hpp"
#include "base/math/random.hpp"
#include "base/settings.hpp"

namespace rackcast {
namespace {

/// The chance for each draft token at which a step gives `length` tokens on average.
void read_acceptance_length(const Value& length, Speculation& speculation) {
  const double wanted = length.as_number(1, 1 + speculation.draft_tokens);
  const auto excess = [&](double chance) {
    return Speculation{speculation.draft_tokens, chance}.tokens_per_step() - wanted;
  };
  speculation.acceptance = root_nearest_zero(excess, 0, 1);
}

}  // namespace

Drafter Speculation::drafter(const Model& target) const {
  if (draft_tokens == 0) return Drafter::none;
  if (draft_model) return draft_model->draft_head ? Drafter::head : Drafter::model;
  return target.mtp_layers > 0 ? Drafter::own_layers : Drafter::head;
}

double Speculation::tokens_per_step() const {
  double tokens = 1;
  for (int draft = 0; draft < draft_tokens; ++draft) tokens = 1 + acceptance * tokens;
  return tokens;
}

/// Renewal theory gives the mean and the variance of the steps that reach a count of tokens, from
/// those of one step's gain. Requests then differ in how well their text can be drafted.
int Speculation::steps_for(int tokens, std::int64_t number, Random& random) const {
  double mean = 0;
  double square = 0;
  double reached = 1;
  for (int gain = 1; gain <= draft_tokens + 1; ++gain, reached *= acceptance) {
    mean += reached;
    square += (2 * gain - 1) * reached;
  }
  const double steps = tokens / mean + (square - mean) / (2 * mean * mean);
  const double chance = tokens * std::max(0.0, square - mean * mean) / (mean * mean * mean);
  const int fewest = ceil_div(tokens, draft_tokens + 1);
  // Where nearly all drafts are accepted, or nearly none, requests have no room to differ.
  const double room = std::max(0.0, std::min<double>(steps - fewest, tokens - steps));
  // The golden ratio deals out the quantiles evenly from the median on, so that even a few requests
  // have the stated mean. Tukey's lambda curve stands for the normal distribution's.
  const double place = std::fmod(0.5 + static_cast<double>(number) * (std::numbers::phi - 1), 1);
  const double own = 4.91 * (std::pow(place, 0.14) - std::pow(1 - place, 0.14));
  const double off = std::sqrt(chance) * random.normal() + spread * steps * own;
  const double drawn = std::floor(steps + std::clamp(off, -room, room) + random.uniform());
  return static_cast<int>(std::clamp<double>(drawn, fewest, tokens));
}

setting::Type<Speculation> speculation_type() {
  using namespace setting;
  static const Settings<Speculation> table{
      {"draft_tokens", &Speculation::draft_tokens, whole(0, 32), "For each step; 0 for none",
       required},
      {"acceptance", &Speculation::acceptance, number(0, 1),
       "The chance of each draft token, given that those before it were accepted"},
      {"acceptance_length", schema::ref("number"),
       "Mean tokens that a step gives, in place of `acceptance`", read_acceptance_length},
      {"spread", &Speculation::spread, number(0, 1),
       "How much requests differ in the steps that a token takes, as a share of the mean"},
      {"draft_model", &Speculation::draft_model,
       Type<Model>{load_model, [](const Model& model) { return describe(model); },
                   schema::ref("model")},
       "By default a multi-token prediction layer"}};
  const auto read = [](const Value& map) {
    Speculation speculation = table.read(map);
    if (speculation.draft_tokens > 0 &&
        (map.find("acceptance") == nullptr) == (map.find("acceptance_length") == nullptr))
      map.fail("speculation needs one of `acceptance` and `acceptance_length`");
    return speculation;
  };
  return {read, table.type().write, table.schema()};
}

}  // namespace rackcast
