#include "kernels/fit/rows.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "kernels/library.hpp"

namespace rackcast::kernels {
namespace {

constexpr int largest_size = 1'000'000'000;
/// The latent-attention tables are all at DeepSeek-V3's dimensions, as is a default LatentShape.
constexpr Block deepseek_block{.hidden = 7168, .query_rank = 1536};

bool is_prefill(Op op) { return model_of(op).name.ends_with("prefill"); }

bool has_number_format(Op op) {
  return op != Op::delta_prefill && op != Op::delta_decode && op != Op::memory_copy &&
         op != Op::launch_graph && op != Op::launch_stream;
}

/// Before Blackwell, SGLang's prefill rows take 3.1 times TensorRT-LLM's, near the 3.4 times more
/// work of the absorbed form. Its server expands a prompt instead.
bool timed_absorbed(const Row& row) {
  return row.key.op == Op::mla_prefill && row.key.engine == "sglang" &&
         !row.gpu->architecture.starts_with("blackwell");
}

Block with_weights(Block block, Precision weights) {
  block.weights = weights;
  return block;
}

}  // namespace

GpuNames::GpuNames(std::optional<Accelerator> given, const Value& fitted)
    : given_(std::move(given)), fitted_(fitted) {}

const Accelerator* GpuNames::find(const std::string& name) {
  const auto [entry, is_new] = known_.try_emplace(name);
  std::optional<Accelerator>& gpu = entry->second;
  if (is_new) {
    if (given_ && (name == key_name(given_->name) || name == given_->preset)) gpu = given_;
    if (!gpu) gpu = profiled_accelerator(fitted_, name);
    if (!gpu && find_embedded(gpu_presets(), name)) gpu = load_accelerator(name);
    if (!gpu) gpu = given_;
  }
  return gpu ? &*gpu : nullptr;
}

Value GpuNames::datasheets() const {
  Value sheets = Value::map();
  for (const auto& [name, gpu] : known_) {
    if (gpu) sheets.set(name, describe(*gpu));
  }
  return sheets;
}

RowReader::RowReader(const Table& table, GpuNames& gpus) : table_(table), gpus_(gpus) {}

std::optional<std::size_t> RowReader::find_column(std::string_view name) {
  const auto [entry, is_new] = columns_.try_emplace(name);
  if (is_new) entry->second = table_.find_column(name);
  return entry->second;
}

std::size_t RowReader::column(std::string_view name) {
  const std::optional<std::size_t> found = find_column(name);
  return found ? *found : table_.column(name);
}

std::string_view RowReader::text(std::string_view name) {
  const std::optional<std::size_t> found = find_column(name);
  return found ? table_.rows[row_][*found] : std::string_view();
}

void RowReader::fail(std::string_view name, const std::string& message) {
  throw InputError(table_.place(row_, column(name)), message);
}

int RowReader::size(std::string_view name, std::optional<int> absent, int low) {
  if (absent && text(name).empty()) return *absent;
  return static_cast<int>(table_.integer(row_, column(name), low, largest_size));
}

bool RowReader::flag(std::string_view name, bool absent) {
  const std::string cell = lower_case(text(name));
  if (cell.empty()) return absent;
  if (cell != "true" && cell != "false" && cell != "1" && cell != "0") {
    fail(name, fmt::format("'{}' is neither true nor false", cell));
  }
  return cell == "true" || cell == "1";
}

Precision RowReader::precision(std::string_view name) {
  const std::string cell = lower_case(text(name));
  // A CPU's BLAS has no 16-bit product, so its 32-bit one stands for the chip's widest type.
  if (cell.empty() || cell == "fp32") return Precision::bf16;
  if (const std::optional<Precision> found = find_precision(cell)) return *found;
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < precision_count; ++i)
    names.push_back(name_of(static_cast<Precision>(i)));
  fail(name, fmt::format("unknown type '{}'; {}", cell, suggest(cell, names)));
}

std::optional<double> RowReader::latency(std::size_t row) {
  row_ = row;
  const std::optional<double> time = table_.optional_number(row, column("latency_us"));
  if (time && (*time < 1e-6 || *time > 1e12)) {
    fail("latency_us", "a time must be positive and under 1e12 microseconds");
  }
  return time;
}

Row RowReader::read(std::size_t row) {
  row_ = row;
  const std::string op_name = lower_case(text("op"));
  const std::optional<Op> op = find_op(op_name);
  if (!op) fail("op", fmt::format("unknown op '{}'; {}", op_name, suggest(op_name, op_names())));
  const std::string gpu_name = key_name(text("gpu"));
  const Accelerator* gpu = gpus_.find(gpu_name);
  if (gpu == nullptr) {
    fail("gpu",
         fmt::format("unknown gpu '{}'; describe it in a cluster file and pass --cluster, or {}",
                     gpu_name, suggest(gpu_name, names_in(gpu_presets()))));
  }
  // A chip that a cluster file describes is found again under the name that the file gives it.
  Row parsed{{*op, gpu_name == gpu->preset ? gpu_name : key_name(gpu->name),
              key_name(text("engine")), precision("dtype"), precision("kv_dtype")},
             gpu};
  if (has_number_format(*op) && text("dtype").empty()) {
    fail("dtype", "the type is missing; give one such as bf16 or fp8");
  }
  if (parsed.key.engine.empty()) parsed.key.engine = "any";
  if (!gpu->peak(parsed.key.dtype)) {
    fail("dtype", fmt::format("{} has no {} rate; give one under `peak:` in a cluster file's gpu",
                              gpu->name, name_of(parsed.key.dtype)));
  }
  parsed.call = read_call(parsed);
  if (timed_absorbed(parsed)) std::get<LatentPrefill>(parsed.call).absorbed = true;
  return parsed;
}

template <typename Shape>
Call RowReader::read_attention(Op op, const Shape& shape, std::optional<Block> block) {
  const double batch = size("batch");
  const double length = size("length");
  if (is_prefill(op)) return AttentionCall<Shape, PrefillLoad>{shape, {batch, length}, block};
  return AttentionCall<Shape, DecodeLoad>{shape, {batch, length}, block};
}

Call RowReader::read_call(Row& row) {
  TableKey& key = row.key;
  switch (key.op) {
    case Op::gemm:
      return read_gemm(key);
    case Op::attention_prefill:
    case Op::attention_decode:
      return read_attention(key.op, read_gqa(key));
    case Op::mla_prefill:
    case Op::mla_decode:
      return read_attention(key.op, LatentShape{.heads = size("heads"), .kv = key.kv});
    case Op::mla_block_prefill:
    case Op::mla_block_decode:
      return read_attention(key.op, LatentShape{.heads = size("heads"), .kv = key.kv},
                            with_weights(deepseek_block, key.dtype));
    case Op::sparse_block_prefill:
    case Op::sparse_block_decode: {
      key.variant = read_sparse_variant();
      SparseShape shape = measured_sparse_shape(key.variant);
      shape.latent.heads = size("heads");
      shape.latent.kv = key.kv;
      return read_attention(key.op, shape,
                            with_weights(measured_sparse_block(key.variant), key.dtype));
    }
    case Op::delta_prefill:
    case Op::delta_decode:
      return read_attention(key.op, DeltaShape{size("heads"), size("key_heads"), size("head_dim")});
    case Op::moe:
      return read_experts(key);
    case Op::memory_copy:
      return Bytes(table_.integer(row_, column("bytes"), 0, std::int64_t{1} << 50));
    case Op::launch_graph:
    case Op::launch_stream:
      break;
  }
  return Bytes(0);
}

Gemm RowReader::read_gemm(const TableKey& key) {
  return {.m = size("m"),
          .n = size("n"),
          .k = size("k"),
          .weights = key.dtype,
          .batch = size("batch", 1),
          .cold_weights = flag("cold_weights", false),
          .quantises_input = flag("quantises_input", true)};
}

GqaShape RowReader::read_gqa(TableKey& key) {
  const GqaShape shape{.heads = size("heads"),
                       .kv_heads = size("kv_heads"),
                       .head_dim = size("head_dim"),
                       .window = size("window", 0, 0),
                       .kv = key.kv,
                       .compute = key.dtype};
  if (shape.kv_heads > shape.heads) fail("kv_heads", "there cannot be more KV heads than heads");
  key.variant = variant_of(shape);
  return shape;
}

Routing RowReader::read_routing() {
  constexpr std::string_view power_law = "power_law_";
  constexpr double steepest = 10;
  const std::string name = lower_case(text("routing"));
  if (name == "balanced") return {.kind = Routing::Kind::balanced};
  if (name == "uniform" || name.empty()) return {.kind = Routing::Kind::uniform};
  const std::optional<double> exponent =
      name.starts_with(power_law) ? parse_number(name.substr(power_law.size())) : std::nullopt;
  if (!exponent || *exponent < 0 || *exponent > steepest) {
    fail("routing", fmt::format("unknown routing '{}'; use balanced, uniform or power_law_A with A "
                                "from 0 to {}",
                                name, steepest));
  }
  return {.kind = Routing::Kind::power_law, .exponent = *exponent};
}

ExpertCall RowReader::read_experts(TableKey& key) {
  const ExpertShape shape{size("hidden"), size("expert_hidden"), size("experts"), size("top_k"),
                          size("tp", 1),  size("ep", 1),         key.dtype,       read_routing()};
  if (shape.top_k > shape.experts) fail("top_k", "a token cannot pick more experts than there are");
  if (shape.ep > shape.experts) fail("ep", "there cannot be more groups than experts");
  key.variant = variant_of(shape.routing);
  return {shape, static_cast<double>(size("tokens"))};
}

int RowReader::read_sparse_variant() {
  const std::vector<std::string_view>& models = model_of(Op::sparse_block_decode).variants;
  const std::string name = lower_case(text("model"));
  const auto found = std::ranges::find(models, name);
  if (found == models.end()) {
    fail("model",
         fmt::format("no sparse block is known for '{}'; {}", name, suggest(name, models)));
  }
  return static_cast<int>(found - models.begin());
}

}  // namespace rackcast::kernels
