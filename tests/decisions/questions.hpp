// Questions written as a newcomer would, and answered by the library.
#pragma once

#include "base/document.hpp"
#include "sim/study/run.hpp"
#include "sim/study/size.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {

inline Value changed(Value document, const std::string& changes) {
  document.merge(yaml(changes));
  return document;
}

inline Result ran(const Value& document) { return run(load_scenario(document)); }

inline double figure(const Value& value, std::string_view path) {
  return value.find_path(path)->as_number();
}

}  // namespace rackcast::testing
