// What a workload's text is like, as far as that changes the cost of a step.
#pragma once

#include <cstdint>

namespace rackcast {

/// Benchmarks often send random tokens, to which a model answers with text that repeats itself.
enum class Text : std::uint8_t { real, random };
enum class Sampling : std::uint8_t { top_p, greedy };

struct Decoding {
  Text text = Text::real;
  Sampling sampling = Sampling::top_p;
};

}  // namespace rackcast
