// What is known of how public benchmarks ran each engine.
#pragma once

#include <string_view>

#include "base/value.hpp"

namespace rackcast {

/// The `release` of a measured run, by its version or else its date as YYYY-MM-DD. Null where
/// neither tells.
Value release_of_run(std::string_view scheduler, std::string_view version, std::string_view date);

/// The engine's entry in profiles/benchmarks.yaml, or null.
Value benchmark_settings(std::string_view scheduler);
/// The paths and values that the run's published launch line set; null where none is known.
Value published_settings(std::string_view scheduler, std::string_view gpu,
                         std::string_view checkpoint, std::string_view date);

}  // namespace rackcast
