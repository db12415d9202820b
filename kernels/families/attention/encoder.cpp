#include "kernels/families/attention/encoder.hpp"

#include "kernels/fused_attention.hpp"
#include "kernels/kernel_model.hpp"

namespace rackcast {

using namespace kernels;

namespace {

struct EncoderCall final : AttentionCall<EncoderShape, PrefillLoad> {
  using AttentionCall::AttentionCall;

  Timing time_on(const Chip& chip, const Parameters& p) const override {
    // Tensor cores take a head in steps of 16.
    const double dim = round_up(shape.head_dim, 16);
    const double count = shape.heads;
    const Heads heads{count, count, dim, dim, 2 * activation_size * shape.head_dim};
    const PrefillLoad image{load.batch, load.fresh, load.fresh, false};
    return time_prefill(chip, p, heads, image, key_span(image));
  }

  Coordinates coordinates(const Timing& timing) const override {
    const double rows = shape.heads * load.batch;
    return {rows, load.fresh, 1.0 * shape.head_dim, load.batch, rows * load.fresh, timing.measured};
  }
};

Measurement read_encoder(Row& row) {
  const EncoderShape shape{row.size("heads"), row.size("head_dim")};
  const PrefillLoad load{1.0 * row.size("batch"), 1.0 * row.size("length")};
  return {std::make_unique<EncoderCall>(shape, load),
          hash_sizes({1.0 * shape.heads, 1.0 * shape.head_dim})};
}

}  // namespace

Estimate prefill_time(const KernelModel& model, const EncoderShape& shape,
                      const PrefillLoad& load) {
  static const Op& op = *find_op("encoder_attention");
  return model.estimator(op).served(EncoderCall(shape, load));
}

std::vector<Op> encoder_ops() {
  enum : std::uint8_t { rows, length, head_dim, batch, patches, time };
  return {{.name = "encoder_attention",
           .read = read_encoder,
           .free = prefill_parameters(),
           .layout = {
               .axes = {{"head_rows", 0.9},
                        {"length", 0.2},
                        {"head_dim", 0.1},
                        derived_axis(1.9),
                        derived_axis(0.4),
                        derived_axis(0.9)},
               .terms = {{rows, length}, {head_dim, time}, {head_dim, patches}, {batch, time}}}}};
}

}  // namespace rackcast
