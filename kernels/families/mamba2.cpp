#include "kernels/families/mamba2.hpp"

#include "kernels/kernel_model.hpp"
#include "kernels/recurrence.hpp"

namespace rackcast {

using namespace kernels;

namespace {

Recurrence recurrence_of(const Mamba2Shape& shape) {
  return {1.0 * shape.heads,    1.0 * shape.groups, 1.0 * shape.state,
          1.0 * shape.head_dim, 1.0 * shape.chunk,  1.0 * shape.state_value_size};
}

template <typename MambaCall>
Measurement read_mamba2(Row& row) {
  const Mamba2Shape shape{row.size("heads"), row.size("groups"), row.size("head_dim"),
                          row.size("state"), row.size("chunk", Mamba2Shape().chunk)};
  return read_attention<MambaCall>(row, recurrence_of(shape));
}

}  // namespace

Estimate prefill_time(const KernelModel& model, const Mamba2Shape& shape, const PrefillLoad& load) {
  static const Op& convolution = *find_op("mamba2_conv_prefill");
  static const Op& scan = *find_op("mamba2_scan_prefill");
  return model.estimator(convolution).served(ConvolutionCall(recurrence_of(shape), load)) +
         model.estimator(scan).served(ScanCall(recurrence_of(shape), load));
}

Estimate decode_time(const KernelModel& model, const Mamba2Shape& shape, const DecodeLoad& load) {
  static const Op& convolution = *find_op("mamba2_conv_decode");
  static const Op& kda = *find_op("kda_decode");
  // No table times the update, so it moves its state as fast as Kimi delta attention moves as many
  // bytes.
  Recurrence alike = recurrence_of(shape);
  const double bytes = alike.state_values() * alike.state_value_size;
  alike = {};
  alike.key_heads = alike.heads = bytes / (alike.state_values() * alike.state_value_size);
  Estimate update = model.estimator(kda).served(UpdateCall(alike, load));
  update.standing = std::max(update.standing, Standing::extrapolated);
  return update + model.estimator(convolution)
                      .served(ConvolutionCall(recurrence_of(shape), {load.batch, load.queries}));
}

std::vector<Op> mamba2_ops() {
  return {convolution_op("mamba2_conv_prefill", read_mamba2<ConvolutionCall>),
          convolution_op("mamba2_conv_decode", read_mamba2<ConvolutionCall>),
          scan_op("mamba2_scan_prefill", read_mamba2<ScanCall>)};
}

}  // namespace rackcast
