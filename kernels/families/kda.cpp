#include "kernels/families/kda.hpp"

#include "kernels/kernel_model.hpp"
#include "kernels/recurrence.hpp"

namespace rackcast {

using namespace kernels;

namespace {

Recurrence recurrence_of(const KdaShape& shape) {
  return {1.0 * shape.heads, 1.0 * shape.heads, 1.0 * shape.head_dim, 1.0 * shape.head_dim};
}

template <typename KdaCall>
Measurement read_kda(Row& row) {
  return read_attention<KdaCall>(row,
                                 recurrence_of(KdaShape{row.size("heads"), row.size("head_dim")}));
}

/// A row's `length` counts the tokens that each sequence verifies.
Measurement read_kda_verify(Row& row) {
  Measurement measurement = read_kda<UpdateCall>(row);
  DecodeLoad& load = static_cast<UpdateCall&>(*measurement.call).load;
  load.queries = load.mean_context;
  return measurement;
}

}  // namespace

Estimate prefill_time(const KernelModel& model, const KdaShape& shape, const PrefillLoad& load) {
  static const Op& convolution = *find_op("kda_conv_prefill");
  static const Op& scan = *find_op("kda_scan_prefill");
  return model.estimator(convolution).served(ConvolutionCall(recurrence_of(shape), load)) +
         model.estimator(scan).served(ScanCall(recurrence_of(shape), load));
}

Estimate decode_time(const KernelModel& model, const KdaShape& shape, const DecodeLoad& load) {
  static const Op& decode = *find_op("kda_decode");
  static const Op& verify = *find_op("kda_verify");
  return model.estimator(load.queries > 1 ? verify : decode)
      .served(UpdateCall(recurrence_of(shape), load));
}

std::vector<Op> kda_ops() {
  Op verify = update_op("kda_verify", read_kda_verify);
  verify.layout.terms = scan_op({}, nullptr).layout.terms;
  return {convolution_op("kda_conv_prefill", read_kda<ConvolutionCall>),
          scan_op("kda_scan_prefill", read_kda<ScanCall>),
          update_op("kda_decode", read_kda<UpdateCall>), verify};
}

}  // namespace rackcast
