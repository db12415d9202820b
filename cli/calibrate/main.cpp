// rackcast-calibrate: measures a cluster for `rackcast fit`.
#include <fmt/core.h>

#include <cstdio>

#include "calibrate/recorder.hpp"
#include "cli/calibrate/options.hpp"

namespace rackcast::bench {
namespace {

/// Only rank 0 reads the models, since the other hosts may not have their files.
template <typename Shape>
std::vector<Shape> share_shapes(const Team& world, const Options& options,
                                std::vector<Shape> (*read)(const std::vector<std::string>&)) {
  std::vector<Shape> shapes;
  all_or_none(world, [&] {
    if (world.rank() == 0) shapes = read(options.models);
  });
  const std::string bytes = world.broadcast(
      std::string(reinterpret_cast<const char*>(shapes.data()), shapes.size() * sizeof(Shape)));
  shapes.resize(bytes.size() / sizeof(Shape));
  bytes.copy(reinterpret_cast<char*>(shapes.data()), bytes.size());
  return shapes;
}

int run_program(const std::vector<std::string>& words) {
  const Team world = join_world();
  try {
    Options options;
    all_or_none(world, [&] { options = parse_options(words); });
    if (!options.answer.empty()) {
      if (world.rank() == 0) std::fputs(options.answer.c_str(), stdout);
      return 0;
    }
    options.settings.plan.model_shapes = share_shapes(world, options, shapes_of_models);
    options.settings.plan.model_exchanges = share_shapes(world, options, exchanges_of_models);
    return calibrate(world, options.settings);
  } catch (const Refusal& refusal) {
    if (world.rank() == 0) tell("rackcast-calibrate: " + refusal.message);
    return refusal.status;
  }
}

}  // namespace
}  // namespace rackcast::bench

int main(int argc, char** argv) {
  try {
    return rackcast::bench::run_program({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    rackcast::bench::tell(fmt::format("rackcast-calibrate: {}", error.what()));
    return 1;
  }
}
