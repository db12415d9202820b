// Which Hugging Face architectures are modelled, and what their configs leave unsaid.
#pragma once

#include "base/value.hpp"

namespace rackcast {

/// The language model's keys, with its family's defaults filled in. Refuses a config that needs a
/// feature we lack, and one of an unknown family, whose code may differ in ways its keys hide.
Value language_config(const Value& config);

}  // namespace rackcast
