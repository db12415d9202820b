#include "sim/workload/arrivals.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr std::array<std::string_view, 4> arrival_kind_names{"poisson", "uniform", "all_at_once",
                                                             "trace"};
constexpr double least_burstiness = 0.01;
constexpr double most_burstiness = 1e6;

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

std::vector<RatePhase> read_schedule(const Value& spec) {
  constexpr Duration shortest = milliseconds(1);
  constexpr Duration longest = seconds(366 * 86400);
  std::vector<RatePhase> schedule;
  for (const Value& item : spec.items()) {
    item.allow_keys({"duration", "rate", "ramp_to"});
    RatePhase phase{item.at("duration").as_duration(), read_rate(item.at("rate"), 0)};
    if (phase.length < shortest || phase.length > longest) {
      item.at("duration").fail("expected a time from 1 ms to a year");
    }
    const Value* ramp = item.find("ramp_to");
    phase.final_rate = ramp != nullptr ? read_rate(*ramp, 0) : phase.rate;
    schedule.push_back(phase);
  }
  if (!(cycle_requests(schedule) > least_rate * cycle_length(schedule).value)) {
    spec.fail("expected a phase with a rate above 0, such as {duration: 10 min, rate: 4}");
  }
  return schedule;
}

}  // namespace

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

Arrivals read_arrivals(const Value& workload, Arrivals::Kind usual) {
  Arrivals arrivals{.kind = usual};
  if (const Value* kind = workload.find("arrivals")) {
    arrivals.kind = static_cast<Arrivals::Kind>(kind->as_choice(arrival_kind_names));
  }
  if (const Value* shape = workload.find("burstiness")) {
    if (arrivals.kind != Arrivals::Kind::poisson) shape->fail("needs `arrivals: poisson`");
    arrivals.burstiness = shape->as_number(least_burstiness, most_burstiness);
  }
  if (const Value* schedule = workload.find("schedule")) {
    if (arrivals.kind != Arrivals::Kind::poisson && arrivals.kind != Arrivals::Kind::uniform) {
      schedule->fail("needs `arrivals: poisson` or `arrivals: uniform`");
    }
    arrivals.schedule = read_schedule(*schedule);
  }
  return arrivals;
}

void describe_arrivals(const Arrivals& arrivals, Value& workload) {
  workload.set("arrivals", arrival_kind_names.at(static_cast<std::size_t>(arrivals.kind)));
  if (arrivals.burstiness != 1) workload.set("burstiness", arrivals.burstiness);
  if (arrivals.schedule.empty()) return;
  Value schedule = Value::list();
  for (const RatePhase& phase : arrivals.schedule) {
    Value item = Value::map(
        {{"duration", Value(phase.length.value).as_text() + " s"}, {"rate", phase.rate}});
    if (phase.final_rate != phase.rate) item.set("ramp_to", phase.final_rate);
    schedule.push(item);
  }
  workload.set("schedule", schedule);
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
