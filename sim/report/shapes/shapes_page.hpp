// The answers of `rackcast shapes`, laid out for people.
#pragma once

#include "sim/report/page.hpp"
#include "sim/study/shapes/answer.hpp"

namespace rackcast {

/// Has all its charts where the answer was made with `curves`.
Page shapes_page(const ShapesAnswer& answer);

}  // namespace rackcast
