#include "comm/bench/collective_task.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/bench/kernel_task.hpp"

namespace rackcast::bench {
namespace {

/// Rotating small messages past the cache would take graphs of many thousand calls, and a server's
/// small messages are in the cache anyway.
constexpr std::int64_t longest_rotation = 32;

bool reduces(Collective op) {
  return op == Collective::all_reduce || op == Collective::reduce_scatter;
}

/// Element `index` of this rank's output, given that rank r's input is the pattern with seed r.
ExactSum exact_output(Collective op, Number number, const Team& group, std::int64_t share,
                      std::int64_t index) {
  ExactSum sum;
  const auto add = [&](int from, std::int64_t at) {
    sum.add(value_at(random_values(number, from), number, at));
  };
  const bool scatters = op == Collective::reduce_scatter || op == Collective::all_to_all;
  const std::int64_t start = scatters ? group.rank() * share : 0;
  if (reduces(op)) {
    for (int from = 0; from < group.size(); ++from) add(from, start + index);
  } else if (op == Collective::send_receive) {
    add((group.rank() + group.size() - 1) % group.size(), index);
  } else {
    add(static_cast<int>(index / share), start + index % share);
  }
  return sum;
}

/// Why this rank's output of a message of `count` elements is wrong; empty where it is right.
std::string check_output(const Backend& backend, const Team& group, Collective op,
                         const std::byte* output, std::int64_t count) {
  constexpr int checked = 32;
  const std::int64_t share = count / group.size();
  // A ring rounds after each of its additions.
  const double step = backend.number == Number::bf16 ? 1.0 / 128 : 1e-6;
  const Expectation expected{
      output, backend.number, op == Collective::reduce_scatter ? share : count,
      [&](std::int64_t index) { return exact_output(op, backend.number, group, share, index); },
      reduces(op) ? step * std::sqrt(group.size()) : 0};
  return fault_in(*backend.device, expected, checked, group.size());
}

}  // namespace

std::string to_text(const CollectiveTask& task) {
  return fmt::format("{} of {}", name_of(task.op), to_text(Bytes(task.bytes)));
}

CollectiveTask sized_for(Collective op, std::int64_t bytes, int ranks) {
  const bool sharded = op != Collective::all_reduce && op != Collective::send_receive;
  const std::int64_t unit = sharded ? 16 * ranks : 16;
  return {op, bytes / unit * unit};
}

std::int64_t collective_scratch(std::int64_t bytes, const DeviceInfo& device) {
  return 2 * (round_up(bytes, buffer_alignment) + device.cache);
}

Outcome run_transfer(const Backend& backend, const Participants& who, const Transfer& transfer,
                     const Effort& effort, const std::string& name) {
  Device& device = *backend.device;
  const std::int64_t stride = round_up(transfer.bytes, buffer_alignment);
  const std::int64_t copies =
      std::min(copies_past_cache(2 * stride, device.info), longest_rotation);
  std::byte* send = device.reserve(collective_scratch(transfer.bytes, device.info));
  std::byte* receive = send + copies * stride;
  device.fill(send, copies * stride, random_values(backend.number, who.group.rank()));
  device.fill(receive, copies * stride, poison);
  const auto call = [&](std::int64_t slot) {
    transfer.call(send + slot * stride, receive + slot * stride);
  };

  call(0);  // NCCL also makes its connections in this first call, outside any graph.
  const std::string fault = transfer.fault(receive);
  const std::string own_note = fault.empty() ? "" : name + ": " + fault;
  for (const std::string& note : who.together.gather(own_note)) {
    if (!note.empty()) return {.kind = Outcome::Kind::wrong, .note = note};
  }
  const auto slowest = [&](Duration time) { return who.together.slowest(time); };
  return {.timing = measure(device, {.call = call, .cycle = copies}, effort, slowest)};
}

Outcome run_collective(const Backend& backend, const Participants& who, const CollectiveTask& task,
                       const Effort& effort, const std::string& name) {
  const std::int64_t count = task.bytes / bytes_of(backend.number, 1);
  const auto call = [&](std::byte* send, std::byte* receive) {
    who.communicator.collective(task.op, send, receive, count);
  };
  const auto fault = [&](const std::byte* receive) {
    return check_output(backend, who.group, task.op, receive, count);
  };
  return run_transfer(backend, who, {task.bytes, call, fault}, effort, name);
}

}  // namespace rackcast::bench
