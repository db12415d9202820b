#include "sim/study/measure/serving/benchmarks.hpp"

#include "base/document.hpp"
#include "sim/plan/engines/settings.hpp"

namespace rackcast {

Value release_of_run(std::string_view scheduler, std::string_view version, std::string_view date) {
  static const Value file =
      parse_yaml(*find_embedded(engine_profiles(), "releases"), "the dates of releases");
  const Value* known = file.find(scheduler);
  if (known == nullptr) return {};
  const Value* lowest = known->find("versions_from");
  if (const auto release = parse_release(version);
      release && (lowest == nullptr || *release >= release_type().read(*lowest)))
    return release_type().write(*release);
  Value found;
  if (!date.starts_with("20") || date.find('-') != 4) return found;
  for (const auto& [release, from] : known->at("dates").entries()) {
    if (date >= from.as_text()) found = release;
  }
  return found;
}

Value benchmark_settings(std::string_view scheduler) {
  static const Value file =
      parse_yaml(*find_embedded(engine_profiles(), "benchmarks"), "the settings of benchmarks");
  return file.or_null(scheduler);
}

Value published_settings(std::string_view scheduler, std::string_view gpu,
                         std::string_view checkpoint, std::string_view date) {
  const Value engine = benchmark_settings(scheduler);
  if (engine.find("launches") == nullptr) return {};
  for (const Value& launch : engine.at("launches").items()) {
    const std::vector<Value>& dates = launch.at("dates").items();
    if (gpu == launch.at("gpu").as_text() && date >= dates.front().as_text() &&
        date <= dates.back().as_text() &&
        checkpoint.find(launch.at("checkpoint").as_text()) != std::string_view::npos)
      return launch.at("set");
  }
  return {};
}

}  // namespace rackcast
