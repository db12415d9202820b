// The synthetic requests of a workload's map: one class, or a mix under `classes`.
#pragma once

#include "sim/workload/workload.hpp"

namespace rackcast {

/// Fills `classes` and `class_names`. Keys beside `classes` are the defaults of each class.
void read_request_classes(const Value& spec, Workload& workload);
void describe_request_classes(const Workload& workload, Value& spec);

}  // namespace rackcast
