#include "sim/workload/arrivals.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/workload/workload_settings.hpp"

namespace rackcast {
namespace {

double phase_requests(const RatePhase& phase) {
  return phase.length.value * (phase.rate + phase.final_rate) / 2;
}

/// When the phase has brought `requests`: the root of rate t + slope t^2 / 2 = requests.
Duration time_into_phase(const RatePhase& phase, double requests) {
  if (requests <= 0) return {};
  const double slope = (phase.final_rate - phase.rate) / phase.length.value;
  const double rate_then = std::sqrt(std::max(0.0, phase.rate * phase.rate + 2 * slope * requests));
  return std::min(phase.length, seconds(2 * requests / (phase.rate + rate_then)));
}

double read_rate(const Value& spec, double least) {
  const std::string text = spec.as_text();
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) return spec.as_number(least, most_rate);
  std::string_view count = trim(std::string_view(text).substr(0, slash));
  for (const std::string_view noun : {"requests", "req"}) {
    if (count.ends_with(noun)) count.remove_suffix(noun.size());
  }
  const auto placed = [&](Value part) {
    part.set_place(spec.place());
    return part;
  };
  const Duration period = placed("1 " + text.substr(slash + 1)).as_duration();
  return placed(placed(count).as_number(0) / period.value).as_number(least, most_rate);
}

setting::Type<std::vector<RatePhase>> schedule_type() {
  using namespace setting;
  const auto rate = request_rate(0);
  const Settings<RatePhase> phase{
      {"duration", &RatePhase::length, exact_time(milliseconds(1), seconds(366 * 86400)),
       "Of this phase", required},
      {"rate", rate.schema, "At its start",
       [=](const Value& given, RatePhase& p) { p.rate = p.final_rate = rate.read(given); },
       &RatePhase::rate, required},
      {"ramp_to", rate.schema, "At its end",
       [=](const Value& given, RatePhase& p) { p.final_rate = rate.read(given); },
       [](const RatePhase& p) { return p.final_rate != p.rate ? Value(p.final_rate) : Value(); }}};
  const auto list = list_of(phase.type());
  const auto read = [=](const Value& spec) {
    std::vector<RatePhase> schedule = list.read(spec);
    if (cycle_requests(schedule) > least_rate * cycle_length(schedule).value) return schedule;
    spec.fail("expected a phase with a rate above 0, such as {duration: 10 min, rate: 4}");
  };
  return {read, list.write, list.schema};
}

}  // namespace

setting::Type<double> request_rate(double least) {
  return {[=](const Value& spec) { return read_rate(spec, least); },
          [](double rate) { return rate; }, schema::type(Value::list({"number", "string"}))};
}

setting::Type<Duration> exact_time(Duration shortest, Duration longest) {
  return setting::quantity<Duration>("s", shortest.value, longest.value)
      .written_by([](Duration time) { return Value(time.value).as_text() + " s"; });
}

const Settings<Arrivals>& arrival_settings() {
  using namespace setting;
  static const Settings<Arrivals> table{
      {"arrivals", &Arrivals::kind,
       choice<Arrivals::Kind>({"poisson", "uniform", "all_at_once", "trace"}),
       "How arrivals are spaced"},
      {"burstiness", &Arrivals::burstiness, number(0.01, 1e6),
       "Shape of the gamma gaps; 1 is Poisson", omit_default},
      {"schedule", &Arrivals::schedule, schedule_type(), "A rate that changes with time",
       omit_default}};
  return table;
}

Duration cycle_length(std::span<const RatePhase> schedule) {
  Duration length;
  for (const RatePhase& phase : schedule) length += phase.length;
  return length;
}

double cycle_requests(std::span<const RatePhase> schedule) {
  double requests = 0;
  for (const RatePhase& phase : schedule) requests += phase_requests(phase);
  return requests;
}

Duration at_mean_rate(std::span<const RatePhase> schedule, Duration span) {
  if (schedule.empty()) return span;
  const Duration cycle = cycle_length(schedule);
  const Duration whole_cycles = cycle * std::floor(span / cycle);
  Duration left = span - whole_cycles;
  double requests = 0;
  for (const RatePhase& phase : schedule) {
    const double part = std::clamp(left / phase.length, 0.0, 1.0);
    requests += phase_requests(
        {phase.length * part, phase.rate, std::lerp(phase.rate, phase.final_rate, part)});
    left -= phase.length;
  }
  return whole_cycles + cycle * (requests / cycle_requests(schedule));
}

double rate_at(std::span<const RatePhase> schedule, Duration time) {
  Duration left = seconds(std::fmod(time.value, cycle_length(schedule).value));
  for (const RatePhase& phase : schedule) {
    if (left < phase.length) return std::lerp(phase.rate, phase.final_rate, left / phase.length);
    left -= phase.length;
  }
  return schedule.back().final_rate;
}

ArrivalClock::ArrivalClock(Arrivals arrivals, double rate, std::int64_t count, Random random)
    : arrivals_(std::move(arrivals)),
      rate_(rate),
      random_(random),
      requests_before_{0},
      time_before_(1) {
  scale_next(count);
  for (const RatePhase& phase : arrivals_.schedule) {
    requests_before_.push_back(requests_before_.back() + phase_requests(phase));
    time_before_.push_back(time_before_.back() + phase.length);
  }
}

double ArrivalClock::draw_gap(Random& random) const {
  if (arrivals_.kind != Arrivals::Kind::poisson) return 1;
  return arrivals_.burstiness == 1 ? random.exponential() : random.gamma(arrivals_.burstiness);
}

void ArrivalClock::scale_next(std::int64_t count) {
  Random ahead = random_;
  double all_gaps = 0;
  for (std::int64_t index = 0; index < count; ++index) all_gaps += draw_gap(ahead);
  constexpr double least_divisor = 1e-200;  // Very bursty gaps can all underflow.
  gap_unit_ = all_gaps > least_divisor ? seconds(static_cast<double>(count) / rate_) / all_gaps
                                       : Duration();
  scaled_from_ = std::max(even_, seconds(static_cast<double>(scaled_) / rate_));
  elapsed_gaps_ = 0;
  scaled_ += count;
}

Duration ArrivalClock::next() {
  if (drawn_++ == scaled_) scale_next(scaled_);
  elapsed_gaps_ += draw_gap(random_);
  even_ = scaled_from_ + gap_unit_ * elapsed_gaps_;
  return arrivals_.schedule.empty() ? even_ : on_schedule(even_);
}

Duration ArrivalClock::on_schedule(Duration even) {
  // An arrival that ends a cycle belongs to that cycle, whatever the rounding.
  constexpr double just_under_one = 1 - 1e-12;
  const double cycles = even / time_before_.back() * just_under_one;
  const double requests = (cycles - std::floor(cycles)) * requests_before_.back();
  const auto after =
      std::upper_bound(requests_before_.begin(), requests_before_.end() - 1, requests);
  const std::size_t phase = after - requests_before_.begin() - 1;
  constexpr double most_cycles = 1e12;
  step_ =
      static_cast<std::int64_t>(std::min(cycles, most_cycles)) * std::ssize(arrivals_.schedule) +
      static_cast<std::int64_t>(phase);
  const Duration time =
      time_before_.back() * std::floor(cycles) + time_before_[phase] +
      time_into_phase(arrivals_.schedule[phase], requests - requests_before_[phase]);
  return latest_ = std::max(latest_, time);
}

}  // namespace rackcast
