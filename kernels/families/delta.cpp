#include "kernels/families/delta.hpp"

#include "kernels/kernel_model.hpp"
#include "kernels/recurrence.hpp"

namespace rackcast {

using namespace kernels;

namespace {

Recurrence recurrence_of(const DeltaShape& shape) {
  return {1.0 * shape.heads, 1.0 * shape.key_heads, 1.0 * shape.head_dim, 1.0 * shape.head_dim};
}

template <typename DeltaCall>
Measurement read_delta(Row& row) {
  return read_attention<DeltaCall>(
      row,
      recurrence_of(DeltaShape{row.size("heads"), row.size("key_heads"), row.size("head_dim")}));
}

}  // namespace

Estimate prefill_time(const KernelModel& model, const DeltaShape& shape, const PrefillLoad& load) {
  static const Op& op = *find_op("delta_prefill");
  return model.estimator(op).served(ScanCall(recurrence_of(shape), load));
}

Estimate decode_time(const KernelModel& model, const DeltaShape& shape, const DecodeLoad& load) {
  static const Op& op = *find_op("delta_decode");
  return model.estimator(op).served(UpdateCall(recurrence_of(shape), load));
}

std::vector<Op> delta_ops() {
  return {scan_op("delta_prefill", read_delta<ScanCall>),
          update_op("delta_decode", read_delta<UpdateCall>)};
}

}  // namespace rackcast
