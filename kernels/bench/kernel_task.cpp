#include "kernels/bench/kernel_task.hpp"

#include <fmt/core.h>

#include "base/math/random.hpp"

namespace rackcast::bench {
namespace {

std::byte* reserve_or_skip(Device& device, std::int64_t bytes) {
  if (bytes > device.info().usable) throw Unsupported("the operands do not fit in memory");
  return device.reserve(bytes);
}

/// Weights rotate and so come from memory, as a server's do. Activations stay where they are, as
/// if the kernel before had just written them.
Outcome run_gemm(Device& device, const GemmShape& shape, const Effort& effort, int checked) {
  const GemmOperands operands = operands_of(shape);
  const std::int64_t weight_bytes = operands.weights.bytes + operands.weight_scales.bytes;
  const std::int64_t copies = copies_past_cache(weight_bytes, device.info());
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

  call(copies - 1);
  ErrorNorm error;
  for (const std::int64_t index : positions_to_check(shape.batch * shape.m * shape.n, checked)) {
    const GemmReference expected = reference_output(shape, copies - 1, index);
    error.add(read_value(device, first.output, traits_of(shape.type).output, index), expected.value,
              expected.squared_terms);
  }
  if (auto wrong = wrong_result(error, tolerance_of(shape))) return *wrong;
  return {.timing = measure(device, {.call = call, .cycle = copies}, effort)};
}

Outcome run_copy(Device& device, std::int64_t traffic, const Effort& effort, int checked) {
  const std::int64_t bytes = traffic / 2;
  const std::int64_t copies = copies_past_cache(traffic, device.info());
  std::byte* source = reserve_or_skip(device, copies * traffic);
  std::byte* target = source + copies * bytes;
  const Pattern pattern = random_values(Number::fp32, 1);
  device.fill(source, copies * bytes, pattern);
  device.fill(target, copies * bytes, poison);
  const auto call = [&](std::int64_t slot) {
    device.copy(target + slot * bytes, source + slot * bytes, bytes);
  };

  call(0);
  ErrorNorm error;
  for (const std::int64_t index : positions_to_check(bytes / bytes_of(Number::fp32, 1), checked)) {
    const double expected = value_at(pattern, Number::fp32, index);
    error.add(read_value(device, target, Number::fp32, index), expected, expected * expected);
  }
  if (auto wrong = wrong_result(error, 0)) return *wrong;
  return {.timing = measure(device, {.call = call, .cycle = copies}, effort)};
}

Outcome run_launch(Device& device, bool graph, const Effort& effort) {
  const auto call = [&](std::int64_t /*slot*/) { device.launch_empty_kernel(); };
  call(0);  // The first launch loads the kernel.
  return {.timing = measure(device, {.call = call, .graph = graph}, effort)};
}

}  // namespace

std::string_view op_of(const KernelTask& task) {
  constexpr std::array<std::string_view, 4> ops{"gemm", "memory_copy", "launch_graph",
                                                "launch_stream"};
  return ops.at(static_cast<int>(task.kind));
}

std::string to_text(const KernelTask& task) {
  if (task.kind == KernelTask::Kind::memory_copy) {
    return fmt::format("memory_copy of {}", to_text(Bytes(static_cast<double>(task.bytes))));
  }
  if (task.kind != KernelTask::Kind::gemm) return std::string(op_of(task));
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
    if (task.kind == KernelTask::Kind::gemm) return run_gemm(device, task.shape, effort, checked);
    if (task.kind == KernelTask::Kind::memory_copy) {
      return run_copy(device, task.bytes, effort, checked);
    }
    return run_launch(device, task.kind == KernelTask::Kind::launch_graph, effort);
  } catch (const Unsupported& reason) {
    return {.kind = Outcome::Kind::skipped, .note = reason.what()};
  }
}

std::vector<std::int64_t> positions_to_check(std::int64_t count, int checked) {
  std::vector<std::int64_t> positions{0, count - 1};
  Random random(count);
  while (std::ssize(positions) < checked) positions.push_back(random.integer(0, count - 1));
  return positions;
}

std::optional<Outcome> wrong_result(const ErrorNorm& error, double tolerance) {
  if (error.relative() <= tolerance) return std::nullopt;
  return Outcome{.kind = Outcome::Kind::wrong,
                 .note = fmt::format("relative error {:.3g}, where rounding explains {:.3g}",
                                     error.relative(), tolerance)};
}

}  // namespace rackcast::bench
