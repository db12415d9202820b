#include "sim/serving/metrics/cache_use.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast {

void CacheUse::add(const Sequence& served, Duration e2e) {
  constexpr double shortest_pause_s = 0.25;
  const Request& request = served.request;
  for (std::size_t tier = 0; tier < loaded.size(); ++tier)
    loaded.at(tier) += served.load.tokens.at(tier);
  running_token_seconds_ +=
      (request.input_tokens - request.common_tokens + request.output_tokens / 2.0) * e2e.value;
  if (request.history_tokens == 0) return;
  history += request.history_tokens;
  forgotten += std::max(0, request.history_tokens - served.reused_tokens);
  const double own = std::max(0, request.history_tokens - request.common_tokens);
  const double length = 4 * std::log2(std::max(1.0, request.pause.value / shortest_pause_s));
  Pauses& alike = pauses_.at(std::min(pauses_.size() - 1, static_cast<std::size_t>(length)));
  alike.tokens += own;
  alike.token_seconds += own * request.pause.value;
}

void CacheUse::merge(const CacheUse& other) {
  for (std::size_t tier = 0; tier < loaded.size(); ++tier) loaded.at(tier) += other.loaded.at(tier);
  history += other.history;
  forgotten += other.forgotten;
  running_token_seconds_ += other.running_token_seconds_;
  for (std::size_t index = 0; index < pauses_.size(); ++index) {
    pauses_.at(index).tokens += other.pauses_.at(index).tokens;
    pauses_.at(index).token_seconds += other.pauses_.at(index).token_seconds;
  }
}

double CacheUse::token_seconds() const {
  double total = running_token_seconds_;
  for (const Pauses& alike : pauses_) total += alike.token_seconds;
  return total;
}

double CacheUse::lost_within(double token_seconds) const {
  double lost = 0;
  for (const Pauses& alike : pauses_) lost += alike.tokens;
  double left = token_seconds - running_token_seconds_;
  double kept_s = 0;
  for (const Pauses& alike : pauses_) {
    if (alike.tokens == 0) continue;
    // To keep these, every session that has not come back is kept this much longer.
    const double pause_s = alike.token_seconds / alike.tokens;
    const double needed = lost * (pause_s - std::exchange(kept_s, pause_s));
    if (left < needed) return lost - (needed > 0 ? alike.tokens * std::max(0.0, left / needed) : 0);
    left -= needed;
    lost -= alike.tokens;
  }
  return 0;
}

}  // namespace rackcast
