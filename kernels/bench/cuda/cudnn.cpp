// Paged attention through cuDNN's back-end API.
#include <fmt/core.h>

#include <array>
#include <cmath>

#include "kernels/bench/cuda/cuda_device.hpp"
#include "kernels/bench/cuda/loader.hpp"

#if __has_include(<cudnn_graph.h>)
#include <cudnn_graph.h>
#endif

namespace rackcast::bench {

#if defined(CUDNN_VERSION) && CUDNN_VERSION >= 91500
namespace {

/// The first whose fused attention takes page tables.
constexpr std::size_t oldest_cudnn = 91500;

template <typename Function>
Function* cudnn_function(const char* name) {
  auto* function = reinterpret_cast<Function*>(find_symbol("libcudnn.so.9", name));
  if (function == nullptr) throw Unsupported("it needs cuDNN 9.15 or later, as libcudnn.so.9");
  return function;
}

#define RACKCAST_CUDNN(name) cudnn_function<decltype(name)>(#name)

/// A calibration can do without attention, so whatever cuDNN declines is skipped.
void require_success(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS)
    throw Unsupported(
        fmt::format("cuDNN answered {}", RACKCAST_CUDNN(cudnnGetErrorString)(status)));
}

/// It keeps alive the descriptors that it refers to.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t created = nullptr;
    require_success(RACKCAST_CUDNN(cudnnBackendCreateDescriptor)(type, &created));
    handle_ = {created, RACKCAST_CUDNN(cudnnBackendDestroyDescriptor)};
  }

  cudnnBackendDescriptor_t get() const { return handle_.get(); }

  template <typename Element>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                  std::initializer_list<Element> elements) {
    require_success(RACKCAST_CUDNN(cudnnBackendSetAttribute)(
        get(), name, type, std::ssize(elements), elements.begin()));
    return *this;
  }

  Descriptor& set(cudnnBackendAttributeName_t name, const Descriptor& part) {
    parts_.insert(parts_.end(), part.parts_.begin(), part.parts_.end());
    parts_.push_back(part.handle_);
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {part.get()});
  }

  bool try_finalize() const {
    return RACKCAST_CUDNN(cudnnBackendFinalize)(get()) == CUDNN_STATUS_SUCCESS;
  }
  Descriptor finalized() const {
    require_success(RACKCAST_CUDNN(cudnnBackendFinalize)(get()));
    return *this;
  }

 private:
  std::vector<Handle<cudnnBackendDescriptor_t>> parts_;
  Handle<cudnnBackendDescriptor_t> handle_;
};

enum TensorId : std::int64_t {
  query_id = 1,
  key_id,
  value_id,
  output_id,
  key_pages_id,
  value_pages_id,
  query_lengths_id,
  context_lengths_id,
  scale_id
};

/// Its sides are batch or page, head, token and element; in memory, tokens come before heads.
Descriptor tensor_of(TensorId id, cudnnDataType_t type, std::array<std::int64_t, 4> sides) {
  const auto [outer, heads, tokens, width] = sides;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, {type})
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, {outer, heads, tokens, width})
      .set<std::int64_t>(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64,
                         {tokens * heads * width, width, heads * width, 1})
      .set<std::int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, {id})
      .set<std::int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, {16})
      .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, {id == scale_id})
      .finalized();
}

Descriptor attention_operation(const AttentionShape& shape) {
  const std::array rows{shape.batch, shape.heads, shape.queries, shape.head_dim};
  const std::array cache{shape.batch * shape.pages_each(), shape.kv_heads, page_tokens,
                         shape.head_dim};
  const std::array<std::int64_t, 4> table{shape.batch, 1, shape.pages_each(), 1};
  const std::array<std::int64_t, 4> lengths{shape.batch, 1, 1, 1};
  return Descriptor(CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, tensor_of(query_id, CUDNN_DATA_BFLOAT16, rows))
      .set(CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, tensor_of(key_id, CUDNN_DATA_BFLOAT16, cache))
      .set(CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, tensor_of(value_id, CUDNN_DATA_BFLOAT16, cache))
      .set(CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, tensor_of(output_id, CUDNN_DATA_BFLOAT16, rows))
      .set(CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC,
           tensor_of(scale_id, CUDNN_DATA_FLOAT, {1, 1, 1, 1}))
      .set(CUDNN_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_KDESC,
           tensor_of(key_pages_id, CUDNN_DATA_INT32, table))
      .set(CUDNN_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_VDESC,
           tensor_of(value_pages_id, CUDNN_DATA_INT32, table))
      .set(CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC,
           tensor_of(query_lengths_id, CUDNN_DATA_INT32, lengths))
      .set(CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC,
           tensor_of(context_lengths_id, CUDNN_DATA_INT32, lengths))
      .finalized();
}

/// The first of cuDNN's suggestions that builds and needs no more workspace than there is.
Descriptor plan_of(cudnnHandle_t handle, const Descriptor& operation, std::int64_t workspace) {
  constexpr int most_tried = 4;
  const Descriptor graph = Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                               .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
                               .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, {handle})
                               .finalized();
  const Descriptor heuristic =
      Descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
          .set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
          .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, {CUDNN_HEUR_MODE_A})
          .finalized();
  std::vector<Descriptor> configurations;
  configurations.reserve(most_tried);
  std::array<cudnnBackendDescriptor_t, most_tried> slots{};
  for (cudnnBackendDescriptor_t& slot : slots)
    slot = configurations.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get();
  std::int64_t count = 0;
  require_success(RACKCAST_CUDNN(cudnnBackendGetAttribute)(
      heuristic.get(), CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, most_tried,
      &count, slots.data()));
  for (std::int64_t i = 0; i < std::min<std::int64_t>(count, most_tried); ++i) {
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, {handle})
        .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configurations[i]);
    if (!plan.try_finalize()) continue;
    std::int64_t needed = 0;
    std::int64_t given = 0;
    require_success(RACKCAST_CUDNN(cudnnBackendGetAttribute)(
        plan.get(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &given,
        &needed));
    if (needed <= workspace) return plan;
  }
  throw Unsupported("cuDNN has no kernel for this paged attention");
}

}  // namespace

AttentionKernel CudaDevice::attention(const AttentionShape& shape) {
  const std::size_t version = RACKCAST_CUDNN(cudnnGetVersion)();
  if (version < oldest_cudnn)
    throw Unsupported("it needs cuDNN 9.15 or later, and this is " + dotted_version(version));
  const Descriptor operation = attention_operation(shape);
  cudnnHandle_t created = nullptr;
  require_success(RACKCAST_CUDNN(cudnnCreate)(&created));
  const Handle<cudnnHandle_t> handle(created, RACKCAST_CUDNN(cudnnDestroy));
  require_success(RACKCAST_CUDNN(cudnnSetStream)(created, stream()));
  const Descriptor plan = plan_of(created, operation, workspace_bytes);
  auto scale = static_cast<float>(1 / std::sqrt(shape.head_dim));
  return [this, handle, operation, plan, scale](const AttentionPointers& at) mutable {
    const Descriptor pack =
        Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
            .set<std::int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64,
                               {query_id, key_id, value_id, output_id, key_pages_id, value_pages_id,
                                query_lengths_id, context_lengths_id, scale_id})
            .set<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                        {at.queries, at.keys, at.values, at.output, at.page_table, at.page_table,
                         at.query_lengths, at.context_lengths, &scale})
            .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, {workspace_.get()})
            .finalized();
    require_success(RACKCAST_CUDNN(cudnnBackendExecute)(handle.get(), plan.get(), pack.get()));
  };
}
#else
AttentionKernel CudaDevice::attention(const AttentionShape& /*shape*/) {
  throw Unsupported("this program was built without the headers of cuDNN 9.15 or later");
}
#endif

}  // namespace rackcast::bench
