#include "sim/plan/engines/bands.hpp"

#include "base/text.hpp"

namespace rackcast {
namespace {

Band read_band(const Value& pair) {
  if (pair.items().size() != 2) pair.fail("a band is [low, high], as factors on the prediction");
  return {pair.items()[0].as_number(1e-3, 1), pair.items()[1].as_number(1, 1e3)};
}

}  // namespace

ErrorBands read_bands(const Value& map) {
  map.allow_keys({"ttft", "tpot"});
  return {read_band(map.at("ttft")), read_band(map.at("tpot"))};
}

Value describe(const ErrorBands& bands) {
  const auto pair = [](Band band) {
    return Value::list({to_digits(band.low, 4), to_digits(band.high, 4)});
  };
  return Value::map({{"ttft", pair(bands.ttft)}, {"tpot", pair(bands.tpot)}});
}

}  // namespace rackcast
