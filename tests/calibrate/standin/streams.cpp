// Streams, events, graphs, and the product's own three kernels.
#include <cstring>
#include <vector>

#include "kernels/bench/cuda/kernels.hpp"
#include "tests/calibrate/standin/standin.hpp"

struct CUgraph_st {
  double milliseconds = 0;
  std::vector<std::function<void()>> at_launch;
};

struct CUgraphExec_st {
  CUgraph_st graph;
};

struct CUstream_st {
  double clock = 0;
  std::vector<std::function<void()>> copies_to_host;  ///< They land only at a synchronisation.
};

struct CUevent_st {
  std::optional<double> time;
  std::uint64_t order = 0;
};

namespace rackcast::standin {
namespace {

struct Timeline {
  std::optional<CUgraph_st> capture;
  std::uint64_t recorded = 0;
  std::uint64_t awaited = 0;
};

Timeline& timeline() {
  static Timeline state;
  return state;
}

void require_outside_capture(cudaStream_t stream) {
  require(stream != nullptr, "work must go to a stream of its own");
  require(!is_capturing(), "this call is not allowed during a capture");
}

void require_vectors(const void* pointer, std::int64_t bytes) {
  require(bytes > 0, "a launch must have blocks");
  require(is_aligned(pointer, 16) && bytes % 16 == 0, "a kernel's buffer must be whole vectors");
  require_allocated(pointer, bytes);
}

}  // namespace

bool is_capturing() { return timeline().capture.has_value(); }

void enqueue(cudaStream_t stream, const Operation& operation) {
  require(stream != nullptr, "work must go to a stream of its own");
  const double time = operation.milliseconds * (machine().fault == Fault::slow ? 1.25 : 1);
  if (is_capturing()) {
    timeline().capture->milliseconds += time;
    if (operation.capture) timeline().capture->at_launch.push_back(operation.capture());
  } else {
    stream->clock += time;
    if (operation.run) operation.run();
  }
}

}  // namespace rackcast::standin

using namespace rackcast::standin;

namespace rackcast::bench {

cudaError_t launch_fill(void* target, std::int64_t bytes, const Pattern& pattern,
                        cudaStream_t stream) {
  require_vectors(target, bytes);
  const auto word = [pattern](std::uint64_t index) { return pattern_word(pattern, index); };
  enqueue(stream, {.milliseconds = 1, .run = [&] { write(target, bytes, word, pattern); }});
  return cudaSuccess;
}

cudaError_t launch_copy(void* target, const void* source, std::int64_t bytes, cudaStream_t stream) {
  require_vectors(target, bytes);
  require_vectors(source, bytes);
  const auto word = [from = view_of(source, bytes)](std::uint64_t i) { return from.code(i, 32); };
  enqueue(stream, {.milliseconds = 1, .run = [&] { write(target, bytes, word); }});
  return cudaSuccess;
}

cudaError_t launch_empty(cudaStream_t stream) {
  enqueue(stream, {.milliseconds = 0.125});
  return cudaSuccess;
}

}  // namespace rackcast::bench

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned int /*flags*/) {
  return create(pStream);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  require_outside_capture(stream);
  for (const auto& copy : stream->copies_to_host) copy();
  stream->copies_to_host.clear();
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  require_outside_capture(stream);
  if (kind == cudaMemcpyHostToDevice) {
    std::vector<std::uint32_t> words((count + 3) / 4);
    std::memcpy(words.data(), src, count);
    write(dst, count, [words](std::uint64_t index) { return words.at(index); });
    return cudaSuccess;
  }
  require(kind == cudaMemcpyDeviceToHost, "a copy must come from the host or go to it");
  stream->copies_to_host.emplace_back([dst, count, view = view_of(src, count)] {
    std::uint32_t word = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t byte = view.offset + i;
      if (i == 0 || byte % 4 == 0) word = (*view.words)(byte / 4);
      static_cast<std::uint8_t*>(dst)[i] = word >> (byte % 4 * 8);
    }
  });
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return create(event); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  require_outside_capture(stream);
  *event = {stream->clock, ++timeline().recorded};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  timeline().awaited = std::max(timeline().awaited, event->order);
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  require(start->time && end->time && start->order < end->order, "events must be recorded in turn");
  if (end->order > timeline().awaited) return cudaErrorNotReady;
  *ms = static_cast<float>(*end->time - *start->time);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  require_outside_capture(stream);
  timeline().capture.emplace();
  usage().weight_span = 0;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* pGraph) {
  require(is_capturing(), "a capture must begin before it ends");
  create(pGraph, std::move(*timeline().capture));
  timeline().capture.reset();
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  require(graph->milliseconds > 0, "a timed graph must hold some work");
  return create(pGraphExec, {*graph});
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) { return destroy(graphExec); }

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  require_outside_capture(stream);
  ++usage().graph_launches;
  stream->clock += graphExec->graph.milliseconds;
  for (const auto& action : graphExec->graph.at_launch) action();
  return cudaSuccess;
}
