// Published configs, against the presets and against counts that were made apart from rackcast.
#include <filesystem>
#include <map>

#include "base/document.hpp"
#include "sim/model/model.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

Model sample_model(const std::string& name) {
  return load_model(shared_path("samples/models/" + name + "_config.json"));
}

TEST(Published, EveryConfigLoadsAndReadsBackFromItsDescription) {
  SKIP_WITHOUT_SHARED();
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(shared_path("samples/models"))) {
    const std::string path = file.path().string();
    if (!path.ends_with("_config.json") || path.ends_with("quant_config.json")) continue;
    SCOPED_TRACE(path);
    const Model model = load_model(path);
    const Model again = load_model(yaml(to_yaml(describe(model))));
    EXPECT_TRUE(again.layers == model.layers && again.checkpoints == model.checkpoints);
    EXPECT_TRUE(again.residual == model.residual && again.vision == model.vision);
    ++count;
  }
  EXPECT_GE(count, 40);
}

TEST(Published, ConfigsHaveTheirCountedParametersAndCaches) {
  SKIP_WITHOUT_SHARED();
  struct Counted {
    std::string file;
    double billions;
    double token_bytes;
    double sequence_megabytes = 0;  ///< 0 where none was counted.
    Precision kv = Precision::bf16;
  };
  const std::vector<Counted> table{
      {"deepseek-ai--DeepSeek-V4-Pro", 1573.0, 5511, 23, Precision::fp8},
      {"deepseek-ai--DeepSeek-V4-Flash", 284.3, 3850, 15, Precision::fp8},
      {"deepseek-ai--DeepSeek-V4.1-Flash", 551.6, 890, 0, Precision::nvfp4},
      {"moonshotai--Kimi-K3", 2779.5, 27'648, 449},
      {"zai-org--GLM-5.2", 743.4, 92'628},
      {"zai-org--GLM-5.3-Flash", 313.3, 5995, 148, Precision::fp8},
      {"MiniMaxAI--MiniMax-M3", 426.2, 137'472},
      {"nvidia--NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", 31.6, 6144, 49},
      {"nvidia--NVIDIA-Nemotron-3-Super-120B-A12B-FP8", 120.7, 8192, 170},
      {"nvidia--NVIDIA-Nemotron-3-Ultra-550B-A55B-BF16", 549.3, 12'288, 408},
      {"google--gemma-4-26B-A4B", 25.2, 20'480, 210},
      {"nvidia--Gemma-4-31B-IT-NVFP4", 30.7, 81'920, 839},
      {"XiaomiMiMo--MiMo-V2-Flash", 308.8, 23'040},
      {"stepfun-ai--Step-3.7-Flash", 197.0, 49'152}};
  for (const Counted& row : table) {
    SCOPED_TRACE(row.file);
    const Model model = sample_model(row.file);
    EXPECT_NEAR(parameters(model) / 1e9 / row.billions, 1, 0.01);
    constexpr int tokens = 1 << 16;
    Bytes once;
    Bytes twice;
    for (const Mixer& mixer : blocks_of<Mixer>(model.layers)) {
      once += cache_bytes(mixer.cache(row.kv, 1), tokens);
      twice += cache_bytes(mixer.cache(row.kv, 1), std::int64_t{2} * tokens);
    }
    EXPECT_NEAR((twice - once).value / tokens, row.token_bytes, 0.5);
    if (row.sequence_megabytes == 0) continue;
    EXPECT_NEAR((once * 2 - twice).value / 1e6, row.sequence_megabytes, 0.5);
  }
}

TEST(Published, ConfigsAgreeWithThePresets) {
  SKIP_WITHOUT_SHARED();
  const std::map<std::string, std::string> presets{
      {"MiniMaxAI--MiniMax-M2.5", "minimax-m2.5"},
      {"MiniMaxAI--MiniMax-M3", "minimax-m3"},
      {"Qwen--Qwen3-235B-A22B-FP8", "qwen3-235b-a22b"},
      {"Qwen--Qwen3-30B-A3B", "qwen3-30b-a3b"},
      {"Qwen--Qwen3-32B", "qwen3-32b"},
      {"Qwen--Qwen3-8B", "qwen3-8b"},
      {"Qwen--Qwen3-VL-8B-Instruct", "qwen3-vl-8b"},
      {"Qwen--Qwen3.5-397B-A17B", "qwen3.5-397b-a17b"},
      {"deepseek-ai--DeepSeek-R1", "deepseek-r1"},
      {"deepseek-ai--DeepSeek-V3.2", "deepseek-v3.2"},
      {"deepseek-ai--DeepSeek-V4-Flash", "deepseek-v4-flash"},
      {"deepseek-ai--DeepSeek-V4-Pro", "deepseek-v4-pro"},
      {"meta-llama--Llama-4-Scout-17B-16E-Instruct", "llama-4-scout"},
      {"meta-llama--Meta-Llama-3.1-405B", "llama-3.1-405b"},
      {"meta-llama--Meta-Llama-3.1-70B", "llama-3.1-70b"},
      {"meta-llama--Meta-Llama-3.1-8B", "llama-3.1-8b"},
      {"mistralai--Mixtral-8x7B-v0.1", "mixtral-8x7b"},
      {"moonshotai--Kimi-K2.5", "kimi-k2.5"},
      {"moonshotai--Kimi-K3", "kimi-k3"},
      {"nvidia--DeepSeek-V3.1-NVFP4", "deepseek-r1"},
      {"nvidia--DeepSeek-V4-Pro-NVFP4", "deepseek-v4-pro"},
      {"nvidia--GLM-5-NVFP4", "glm-5"},
      {"nvidia--Gemma-4-31B-IT-NVFP4", "gemma-4-31b"},
      {"nvidia--Kimi-K2.5-NVFP4", "kimi-k2.5"},
      {"nvidia--Llama-3.1-70B-Instruct-FP8", "llama-3.1-70b"},
      {"nvidia--MiniMax-M2.5-NVFP4", "minimax-m2.5"},
      {"nvidia--NVIDIA-Nemotron-3-Super-120B-A12B-FP8", "nemotron-3-super"},
      {"nvidia--Qwen3.5-397B-A17B-NVFP4", "qwen3.5-397b-a17b"},
      {"openai--gpt-oss-120b", "gpt-oss-120b"},
      {"zai-org--GLM-5-FP8", "glm-5"},
      {"zai-org--GLM-5.2", "glm-5.2"}};
  for (const auto& [file, name] : presets) {
    SCOPED_TRACE(file);
    const Model model = sample_model(file);
    const Model preset = load_model(name);
    EXPECT_TRUE(model.layers == preset.layers);
    EXPECT_TRUE(model.residual == preset.residual);
    if (model.vision) {
      EXPECT_TRUE(model.vision == preset.vision);
      EXPECT_NEAR(model.encoder_parameters / preset.encoder_parameters, 1, 0.01);
    }
    EXPECT_EQ(parameters(model), parameters(preset));
    EXPECT_EQ(model.max_context, preset.max_context);
    Precisions own = load_precisions({}, model);
    const Precisions published = load_precisions(name_of(own.weights), preset);
    // NVIDIA's checkpoints ask for an fp8 cache, which a type's name does not.
    EXPECT_EQ(std::exchange(own.kv, published.kv),
              file.starts_with("nvidia") ? Precision::fp8 : published.kv);
    EXPECT_EQ(to_json(describe(own)), to_json(describe(published)));
  }
}

}  // namespace
}  // namespace rackcast::testing
