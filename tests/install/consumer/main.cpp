// Prints what `rackcast run SCENARIO --format json` does.
#include <cstdio>

#include "base/document.hpp"
#include "sim/study/run.hpp"

int main(int argc, char** argv) {
  using namespace rackcast;
  if (argc != 2) return 2;
  const Result result = run(load_scenario(load_scenario_document(argv[1])));
  std::fputs(to_json(describe(result)).c_str(), stdout);
}
