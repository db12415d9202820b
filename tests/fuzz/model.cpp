// Any text as a model's map, a config.json or a params.json: what loads is sized and described.
#include "base/document.hpp"
#include "sim/model/checkpoints/hugging_face.hpp"
#include "sim/model/weights.hpp"
#include "tests/fuzz/harness.hpp"

namespace rackcast::fuzz {

void feed(std::string_view input) {
  const Value spec = parse_yaml(input, "model.yaml");
  // Anything else would name a file outside the input.
  const Value* preset = spec.find("preset");
  if (!spec.is_map() || (preset != nullptr && !find_embedded(model_presets(), preset->as_text()))) {
    return;
  }
  const Model model = load_model(is_params_file(spec) ? config_of_params(spec) : spec);
  check(active_parameters(model) > 0 && active_parameters(model) <= parameters(model),
        "some of the parameters are active");
  const Model again = must_succeed([&] { return load_model(describe(model)); });
  check(again.layers == model.layers && again.checkpoints == model.checkpoints, "it reads back");
}

}  // namespace rackcast::fuzz
