#include "sim/plan/engines/engine.hpp"

#include <algorithm>
#include <array>

namespace rackcast {

Engine vllm_engine();
Engine sglang_engine();
Engine trtllm_engine();
Engine atom_engine();

std::span<const Engine> engines() {
  static const std::array all{vllm_engine(), sglang_engine(), trtllm_engine(), atom_engine(),
                              Engine{"static"}};
  return all;
}

std::vector<std::string_view> engine_names() {
  std::vector<std::string_view> names(engines().size());
  std::ranges::transform(engines(), names.begin(), &Engine::name);
  return names;
}

std::vector<std::string_view> measured_engine_names() {
  std::vector<std::string_view> names = engine_names();
  std::erase_if(names, [](std::string_view name) { return find_engine(name)->launch == nullptr; });
  return names;
}

const Engine* find_engine(std::string_view name) {
  const auto found = std::ranges::find(engines(), name, &Engine::name);
  return found == engines().end() ? nullptr : &*found;
}

}  // namespace rackcast
