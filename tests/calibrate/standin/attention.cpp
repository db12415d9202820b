// cuDNN's back-end API, as far as its fused attention needs, by cudnn_graph.h and the manual.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <set>
#include <vector>

#include "tests/calibrate/standin/standin.hpp"

#if __has_include(<cudnn_graph.h>)
#include <cudnn_graph.h>
#endif

#if defined(CUDNN_VERSION) && CUDNN_VERSION >= 91500
struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace rackcast::standin {
namespace {

using Numbers = std::vector<std::int64_t>;

struct Described {
  cudnnBackendDescriptorType_t type{};
  bool finalized = false;
  std::map<cudnnBackendAttributeName_t, Numbers> attributes;
  std::map<cudnnBackendAttributeName_t, Described> parts;

  const Numbers& numbers(cudnnBackendAttributeName_t name) const {
    require(attributes.contains(name), "a required attribute must be set");
    return attributes.at(name);
  }
  const Described& part(cudnnBackendAttributeName_t name) const {
    require(parts.contains(name), "a required descriptor must be set");
    return parts.at(name);
  }
  const Numbers& sides() const { return numbers(CUDNN_ATTR_TENSOR_DIMENSIONS); }
  std::int64_t data_type() const { return numbers(CUDNN_ATTR_TENSOR_DATA_TYPE)[0]; }
};

Described& described(cudnnBackendDescriptor_t descriptor) {
  return *static_cast<Described*>(descriptor);
}

void check_attention(const Described& operation) {
  const Described& queries = operation.part(CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC);
  const Numbers& q = queries.sides();
  const Numbers& k = operation.part(CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC).sides();
  require(queries.data_type() == CUDNN_DATA_BFLOAT16, "attention must be in bf16");
  require(operation.part(CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC).sides() == q &&
              operation.part(CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC).sides() == k && k[3] == q[3],
          "the tensors' sides must agree");
  require(q[1] % k[1] == 0 && q[3] % 8 == 0 && q[3] <= 128,
          "heads must be whole groups, of at most 128");
  require(std::has_single_bit(static_cast<std::uint64_t>(k[2])), "a page must be a power of two");
  for (const auto name :
       {CUDNN_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_KDESC,
        CUDNN_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_VDESC, CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC,
        CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC}) {
    const Described& table = operation.part(name);
    require(table.data_type() == CUDNN_DATA_INT32 && table.sides()[0] == q[0] &&
                table.sides()[1] == 1 && table.sides()[3] == 1,
            "a table must have a row of int32 for each sequence");
  }
  const Described& scale = operation.part(CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC);
  require(
      scale.data_type() == CUDNN_DATA_FLOAT && scale.numbers(CUDNN_ATTR_TENSOR_IS_BY_VALUE)[0] == 1,
      "the scale must be a float on the host");
}

cudnnStatus_t create_descriptor(cudnnBackendDescriptorType_t type, cudnnBackendDescriptor_t* made) {
  Described* descriptor = nullptr;
  create(&descriptor, {type});
  *made = descriptor;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t destroy_descriptor(cudnnBackendDescriptor_t descriptor) {
  destroy(&described(descriptor));
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t set_attribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                            cudnnBackendAttributeType_t type, std::int64_t count,
                            const void* elements) {
  Described& target = described(descriptor);
  require(!target.finalized, "a finalized descriptor must not change");
  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    const Described& part = described(*static_cast<const cudnnBackendDescriptor_t*>(elements));
    require(count == 1 && part.finalized, "a descriptor must be finalized before it is used");
    target.parts[name] = part;
    return CUDNN_STATUS_SUCCESS;
  }
  const bool is_enum = type == CUDNN_TYPE_DATA_TYPE || type == CUDNN_TYPE_HEUR_MODE;
  const std::size_t size = type == CUDNN_TYPE_BOOLEAN ? 1 : is_enum ? 4 : 8;
  Numbers& numbers = target.attributes[name] = Numbers(count);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    std::memcpy(&numbers[i], static_cast<const char*>(elements) + i * size, size);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t finalize_descriptor(cudnnBackendDescriptor_t descriptor) {
  Described& target = described(descriptor);
  if (target.type == CUDNN_BACKEND_TENSOR_DESCRIPTOR) {
    require(target.sides().size() == 4 && target.numbers(CUDNN_ATTR_TENSOR_STRIDES).at(3) == 1,
            "a tensor must have four sides, the last of them dense");
  } else if (target.type == CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR) {
    check_attention(target);
  } else if (target.type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) {
    target.numbers(CUDNN_ATTR_OPERATIONGRAPH_HANDLE);
  } else if (target.type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
    require(!is_capturing(), "a plan must be built outside a capture");
    // The first suggestion does not build, as may happen.
    const Described& configuration = target.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
    if (configuration.parts.empty()) return CUDNN_STATUS_NOT_SUPPORTED;
  }
  target.finalized = true;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t get_attribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                            cudnnBackendAttributeType_t /*type*/, std::int64_t wanted,
                            std::int64_t* count, void* elements) {
  const Described& source = described(descriptor);
  require(source.finalized, "only a finalized descriptor may be read");
  if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) {
    *count = 1;
    *static_cast<std::int64_t*>(elements) = 1 << 20;
    return CUDNN_STATUS_SUCCESS;
  }
  require(name == CUDNN_ATTR_ENGINEHEUR_RESULTS && wanted >= 2,
          "the attribute must be one it knows");
  *count = 2;
  auto* results = static_cast<cudnnBackendDescriptor_t*>(elements);
  described(results[0]).finalized = described(results[1]).finalized = true;
  described(results[1]).parts = source.part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH).parts;
  return CUDNN_STATUS_SUCCESS;
}

/// A tensor together with its memory.
struct Bound {
  Numbers sides;
  Numbers strides;
  int bits = 0;
  void* pointer = nullptr;
  View view;

  std::uint32_t code(std::int64_t a, std::int64_t b, std::int64_t c, std::int64_t d) const {
    require(a < sides[0] && c < sides[2], "a page or a token must lie inside its tensor");
    return view.code(a * strides[0] + b * strides[1] + c * strides[2] + d, bits);
  }
  float value(std::int64_t a, std::int64_t b, std::int64_t c, std::int64_t d) const {
    return std::bit_cast<float>(code(a, b, c, d) << 16);
  }
  std::uint64_t bytes() const { return sides[0] * strides[0] * bits / 8; }
};

void* pointer_to(const Described& tensor, const Described& pack) {
  const Numbers& ids = pack.numbers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  require(std::set(ids.begin(), ids.end()).size() == ids.size(), "the tensors' ids must differ");
  const auto found = std::ranges::find(ids, tensor.numbers(CUDNN_ATTR_TENSOR_UNIQUE_ID)[0]);
  require(found != ids.end(), "each tensor must have a pointer");
  return std::bit_cast<void*>(
      pack.numbers(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(found - ids.begin()));
}

cudnnStatus_t execute_plan(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                           cudnnBackendDescriptor_t variants) {
  const Described& pack = described(variants);
  require(described(plan).finalized && pack.finalized, "a plan and its pointers must be finalized");
  require_allocated(std::bit_cast<void*>(pack.numbers(CUDNN_ATTR_VARIANT_PACK_WORKSPACE)[0]),
                    1 << 20);
  const Described& operation = described(plan)
                                   .part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)
                                   .part(CUDNN_ATTR_OPERATIONGRAPH_OPS);
  const auto bind = [&](cudnnBackendAttributeName_t name) {
    const Described& tensor = operation.part(name);
    Bound bound{tensor.sides(), tensor.numbers(CUDNN_ATTR_TENSOR_STRIDES),
                tensor.data_type() == CUDNN_DATA_INT32 ? 32 : 16, pointer_to(tensor, pack)};
    require(is_aligned(bound.pointer, 16), "a tensor must be aligned as it says");
    bound.view = view_of(bound.pointer, bound.bytes());
    return bound;
  };
  const Bound output = bind(CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC);
  const float scale = *static_cast<float*>(
      pointer_to(operation.part(CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC), pack));
  const auto element =
      [q = bind(CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC), k = bind(CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC),
       v = bind(CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC),
       key_pages = bind(CUDNN_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_KDESC),
       value_pages = bind(CUDNN_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_VDESC),
       asked = bind(CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC),
       seen = bind(CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC), strides = output.strides, scale,
       is_wrong = machine().fault == Fault::wrong](std::int64_t index) -> std::uint32_t {
    const auto at = [&](int side) { return index / strides[side] % q.sides[side]; };
    if (at(2) >= asked.code(at(0), 0, 0, 0)) return 0;
    const std::int64_t head = at(1) * k.sides[1] / q.sides[1];
    std::vector<float> query(q.sides[3]);
    for (std::int64_t d = 0; d < q.sides[3]; ++d) query[d] = q.value(at(0), at(1), at(2), d);
    double sum = 0;
    double total = 0;
    // A wrong kernel reads the next sequence's pages.
    const std::int64_t sequence = (at(0) + (is_wrong ? 1 : 0)) % q.sides[0];
    for (std::int64_t token = 0; token < seen.code(sequence, 0, 0, 0); ++token) {
      const std::int64_t page = key_pages.code(sequence, 0, token / k.sides[2], 0);
      double score = 0;
      for (std::int64_t d = 0; d < q.sides[3]; ++d)
        score += query[d] * k.value(page, head, token % k.sides[2], d);
      const double weight = std::exp(scale * score);
      total += weight;
      sum += weight * v.value(value_pages.code(sequence, 0, token / v.sides[2], 0), head,
                              token % v.sides[2], at(3));
    }
    return (std::bit_cast<std::uint32_t>(static_cast<float>(sum / total)) + 0x8000) >> 16;
  };
  const auto word = [element](std::uint64_t index) {
    return element(static_cast<std::int64_t>(2 * index)) |
           element(static_cast<std::int64_t>(2 * index + 1)) << 16;
  };
  enqueue(handle->stream,
          {.milliseconds = 4, .run = [&] { write(output.pointer, output.bytes(), word); }});
  return CUDNN_STATUS_SUCCESS;
}

std::size_t cudnn_version() { return CUDNN_VERSION; }
const char* cudnn_error(cudnnStatus_t /*status*/) { return "an error of the stand-in"; }

cudnnStatus_t open_cudnn(cudnnHandle_t* handle) {
  create(handle);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t close_cudnn(cudnnHandle_t handle) {
  destroy(handle);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t set_cudnn_stream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

template <typename Declared>
void* as_symbol(Declared* function) {
  return reinterpret_cast<void*>(function);
}

}  // namespace

void* cudnn_symbol(std::string_view name) {
  static const std::map<std::string_view, void*> functions{
      {"cudnnGetVersion", as_symbol<decltype(cudnnGetVersion)>(cudnn_version)},
      {"cudnnGetErrorString", as_symbol<decltype(cudnnGetErrorString)>(cudnn_error)},
      {"cudnnCreate", as_symbol<decltype(cudnnCreate)>(open_cudnn)},
      {"cudnnDestroy", as_symbol<decltype(cudnnDestroy)>(close_cudnn)},
      {"cudnnSetStream", as_symbol<decltype(cudnnSetStream)>(set_cudnn_stream)},
      {"cudnnBackendCreateDescriptor",
       as_symbol<decltype(cudnnBackendCreateDescriptor)>(create_descriptor)},
      {"cudnnBackendDestroyDescriptor",
       as_symbol<decltype(cudnnBackendDestroyDescriptor)>(destroy_descriptor)},
      {"cudnnBackendSetAttribute", as_symbol<decltype(cudnnBackendSetAttribute)>(set_attribute)},
      {"cudnnBackendGetAttribute", as_symbol<decltype(cudnnBackendGetAttribute)>(get_attribute)},
      {"cudnnBackendFinalize", as_symbol<decltype(cudnnBackendFinalize)>(finalize_descriptor)},
      {"cudnnBackendExecute", as_symbol<decltype(cudnnBackendExecute)>(execute_plan)}};
  return functions.at(name);
}

}  // namespace rackcast::standin
#else
void* rackcast::standin::cudnn_symbol(std::string_view /*name*/) { return nullptr; }
#endif
