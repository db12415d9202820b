// The tables that a `workload` map is made of, each defined beside what it sets.
#pragma once

#include "base/settings.hpp"
#include "sim/workload/trace_options.hpp"
#include "sim/workload/workload.hpp"

namespace rackcast {

const Settings<Arrivals>& arrival_settings();
const Settings<TraceOptions>& trace_settings();
/// Of made-up requests: the workload's own, which are also the defaults of its `classes`.
const Settings<RequestClass>& request_settings();
Value request_classes_schema();
void read_request_classes(const Value& spec, Workload& workload);
void read_terms_of_trace_classes(const Value& classes, Workload& workload);
void describe_request_classes(const Workload& workload, Value& spec);

/// "12", "12/s", "720 req/min" or "1e6/h", as requests a second.
setting::Type<double> request_rate(double least);
setting::Type<Lengths> lengths_up_to(int most);
/// Written in seconds, with every digit.
setting::Type<Duration> exact_time(Duration shortest, Duration longest);

}  // namespace rackcast
