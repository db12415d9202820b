#include "base/error.hpp"

namespace rackcast {
namespace {

std::string placed_message(const Place& place, const std::string& message) {
  const std::string line = place.line > 0 ? ":" + std::to_string(place.line) : "";
  const std::string file = place.file.empty() ? "" : place.file + line + ": ";
  return file + (place.key.empty() ? "" : place.key + ": ") + message;
}

}  // namespace

InputError::InputError(const Place& place, const std::string& message)
    : std::runtime_error(placed_message(place, message)) {}

}  // namespace rackcast
