// rackcast-calibrate's command line.
#pragma once

#include "calibrate/calibration.hpp"

namespace rackcast::bench {

struct Options {
  Settings settings;
  std::vector<std::string> models;
  std::string answer;  ///< To --help or --version: print this and do nothing else.
};

/// Throws an InputError. `words` leaves out the program's name.
Options parse_options(std::vector<std::string> words);

/// The distinct matrices of these models (presets or files) at tp 1, 2, 4 and 8.
std::vector<WeightShape> shapes_of_models(const std::vector<std::string>& models);
/// The sizes of their expert exchanges.
std::vector<ExchangeShape> exchanges_of_models(const std::vector<std::string>& models);

}  // namespace rackcast::bench
