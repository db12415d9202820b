#include "kernels/bench/kernel_task.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/math/random.hpp"

namespace rackcast::bench {
namespace {

std::byte* reserve_or_skip(Device& device, std::int64_t bytes) {
  if (bytes > device.info.usable) throw Unsupported("the operands do not fit in memory");
  return device.reserve(bytes);
}

/// Weights rotate and so come from memory, as a server's do. Activations stay where they are, as
/// if the kernel before had just written them.
Outcome run_gemm(Device& device, const GemmShape& shape, const Effort& effort, int checked) {
  const GemmOperands operands = operands_of(shape);
  const std::int64_t weight_bytes = operands.weights.bytes + operands.weight_scales.bytes;
  const std::int64_t copies = copies_past_cache(weight_bytes, device.info);
  std::byte* next =
      reserve_or_skip(device, copies * weight_bytes + operands.input.bytes +
                                  operands.input_scales.bytes + operands.output.bytes);
  const auto place = [&](const Operand& operand, std::int64_t count) {
    std::byte* start = next;
    if (operand.bytes > 0) device.fill(start, count * operand.bytes, operand.pattern);
    next += count * operand.bytes;
    return start;
  };
  const GemmPointers first{.weights = place(operands.weights, copies),
                           .weight_scales = place(operands.weight_scales, copies),
                           .input = place(operands.input, 1),
                           .input_scales = place(operands.input_scales, 1),
                           .output = place(operands.output, 1)};
  const GemmKernel kernel = device.gemm(shape, first);
  const auto call = [&](std::int64_t slot) {
    GemmPointers pointers = first;
    pointers.weights += slot * operands.weights.bytes;
    pointers.weight_scales += slot * operands.weight_scales.bytes;
    kernel(pointers);
  };

  const auto exact = [&](std::int64_t index) { return reference_output(shape, copies - 1, index); };
  const Expectation expected{first.output, traits_of(shape.type).output,
                             shape.batch * shape.m * shape.n, exact, tolerance_of(shape)};
  call(copies - 1);
  const std::string fault = fault_in(device, expected, checked);
  if (!fault.empty()) return {.kind = Outcome::Kind::wrong, .note = fault};
  return {.timing = measure(device, {.call = call, .cycle = copies}, effort)};
}

/// The cache rotates, as a server's layers do.
Outcome run_attention(Device& device, const AttentionShape& shape, const Effort& effort,
                      int checked) {
  // The weights of the values, and the result, are each rounded to bf16.
  constexpr double tolerance = 0.02;
  const AttentionKernel kernel = device.attention(shape);
  const std::vector<std::int32_t> pages = page_table_of(shape);
  const auto padded_bytes = [](Number number, std::int64_t count) {
    return round_up(bytes_of(number, count), buffer_alignment);
  };
  const std::int64_t query_bytes = padded_bytes(Number::bf16, shape.query_values());
  const std::int64_t cache_bytes = bytes_of(Number::bf16, shape.cache_values());
  const std::int64_t table_bytes = padded_bytes(Number::int32, std::ssize(pages));
  const std::int64_t copies = copies_past_cache(2 * cache_bytes, device.info);
  std::byte* next =
      reserve_or_skip(device, 2 * query_bytes + 2 * copies * cache_bytes + 3 * table_bytes);
  const auto filled = [&](std::int64_t bytes, const Pattern& pattern) {
    device.fill(next, bytes, pattern);
    return std::exchange(next, next + bytes);
  };
  const auto written = [&](const std::vector<std::int32_t>& numbers) {
    device.write(next, numbers.data(), bytes_of(Number::int32, std::ssize(numbers)));
    return std::exchange(next, next + table_bytes);
  };
  const auto for_each_sequence = [&](std::int64_t length) {
    return written(std::vector(shape.batch, static_cast<std::int32_t>(length)));
  };
  const AttentionPointers first{
      .queries = filled(query_bytes, attention_pattern(AttentionInput::queries)),
      .keys = filled(copies * cache_bytes, attention_pattern(AttentionInput::keys)),
      .values = filled(copies * cache_bytes, attention_pattern(AttentionInput::values)),
      .output = filled(query_bytes, poison),
      .page_table = written(pages),
      .query_lengths = for_each_sequence(shape.queries),
      .context_lengths = for_each_sequence(shape.context)};
  const auto call = [&](std::int64_t slot) {
    AttentionPointers pointers = first;
    pointers.keys += slot * cache_bytes;
    pointers.values += slot * cache_bytes;
    kernel(pointers);
  };

  const auto exact = [&](std::int64_t index) {
    return reference_attention(shape, pages, copies - 1, index);
  };
  call(copies - 1);
  const std::string fault = fault_in(
      device, {first.output, Number::bf16, shape.query_values(), exact, tolerance}, checked);
  if (!fault.empty()) return {.kind = Outcome::Kind::wrong, .note = fault};
  return {.timing = measure(device, {.call = call, .cycle = copies}, effort)};
}

Outcome run_copy(Device& device, std::int64_t traffic, const Effort& effort, int checked) {
  const std::int64_t bytes = traffic / 2;
  const std::int64_t copies = copies_past_cache(traffic, device.info);
  std::byte* source = reserve_or_skip(device, copies * traffic);
  std::byte* target = source + copies * bytes;
  const Pattern pattern = random_values(Number::fp32, 1);
  device.fill(source, copies * bytes, pattern);
  device.fill(target, copies * bytes, poison);
  const auto call = [&](std::int64_t slot) {
    device.copy(target + slot * bytes, source + slot * bytes, bytes);
  };

  const auto exact = [&](std::int64_t index) {
    const double value = value_at(pattern, Number::fp32, index);
    return ExactSum{value, value * value};
  };
  call(0);
  const std::string fault = fault_in(device, {target, Number::fp32, bytes / 4, exact}, checked);
  if (!fault.empty()) return {.kind = Outcome::Kind::wrong, .note = fault};
  return {.timing = measure(device, {.call = call, .cycle = copies}, effort)};
}

}  // namespace

std::string_view op_of(const KernelTask& task) {
  constexpr std::array<std::string_view, 4> ops{"gemm", "memory_copy", "launch_graph",
                                                "launch_stream"};
  if (task.kind == KernelKind::attention)
    return task.attention.queries == 1 ? "attention_decode" : "attention_prefill";
  return ops.at(static_cast<int>(task.kind));
}

std::string to_text(const KernelTask& task) {
  if (task.kind == KernelKind::memory_copy) return "memory_copy of " + to_text(Bytes(task.bytes));
  if (task.kind == KernelKind::attention) {
    const auto [batch, queries, context, heads, kv_heads, head_dim] = task.attention;
    return fmt::format("{} batch={} queries={} context={} heads={}/{}x{}", op_of(task), batch,
                       queries, context, heads, kv_heads, head_dim);
  }
  if (task.kind != KernelKind::gemm) return std::string(op_of(task));
  const auto [type, m, n, k, batch] = task.shape;
  return fmt::format("gemm {} m={} n={} k={}{}", traits_of(type).name, m, n, k,
                     batch > 1 ? fmt::format(" batch={}", batch) : "");
}

std::int64_t copies_past_cache(std::int64_t bytes, const DeviceInfo& device) {
  // Twice its size, because replacement is not strictly oldest first.
  return std::max<std::int64_t>(1, ceil_div(2 * device.cache, bytes));
}

Outcome run_kernel(Device& device, const KernelTask& task, const Effort& effort, int checked) {
  try {
    if (task.kind == KernelKind::gemm) return run_gemm(device, task.shape, effort, checked);
    if (task.kind == KernelKind::memory_copy) return run_copy(device, task.bytes, effort, checked);
    if (task.kind == KernelKind::attention)
      return run_attention(device, task.attention, effort, checked);
    const auto call = [&](std::int64_t /*slot*/) { device.launch_empty_kernel(); };
    call(0);  // The first launch loads the kernel.
    const Work launches{.call = call, .graph = task.kind == KernelKind::launch_graph};
    return {.timing = measure(device, launches, effort)};
  } catch (const Unsupported& reason) {
    return {.kind = Outcome::Kind::skipped, .note = reason.what()};
  }
}

std::string fault_in(Device& device, const Expectation& expected, int checked, int shares) {
  const auto& [buffer, number, count, exact, tolerance] = expected;
  std::vector<std::int64_t> positions{0, count - 1};
  Random random(count);
  while (std::ssize(positions) < checked) positions.push_back(random.integer(0, count - 1));
  for (int share = 0; share < shares; ++share) positions.push_back(share * count / shares);
  double squared_errors = 0;
  double squared_terms = 0;
  for (const std::int64_t index : positions) {
    std::uint32_t code = 0;
    device.read(&code, buffer + bytes_of(number, index), bytes_of(number, 1));
    const ExactSum sum = exact(index);
    squared_errors += std::pow(decode(number, code) - sum.value, 2);
    squared_terms += sum.squared_terms;
  }
  const double error = std::sqrt(squared_errors / squared_terms);
  if (error <= tolerance) return {};  // Never where a result is NaN.
  return fmt::format("relative error {:.3g}, where rounding explains {:.3g}", error, tolerance);
}

}  // namespace rackcast::bench
