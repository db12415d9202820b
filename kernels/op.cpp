#include "kernels/op.hpp"

#include <bit>

#include "base/math/random.hpp"
#include "kernels/families.hpp"

namespace rackcast::kernels {

Parameters Op::starting_parameters() const {
  Parameters parameters = held;
  for (const FreeParameter& parameter : free) parameter.in(parameters) = parameter.start;
  return parameters;
}

const std::vector<Op>& all_ops() {
  static const std::vector<Op> ops = [] {
    std::vector<Op> all;
    for (const auto family : kernel_families) {
      for (Op& op : family()) {
        op.index = all.size();
        all.push_back(std::move(op));
      }
    }
    return all;
  }();
  return ops;
}

const Op* find_op(std::string_view name) {
  const auto found = std::ranges::find(all_ops(), name, &Op::name);
  return found == all_ops().end() ? nullptr : &*found;
}

std::uint64_t hash_sizes(std::initializer_list<double> sizes) {
  std::uint64_t hash = 0;
  for (const double size : sizes) hash = mix_bits(hash + std::bit_cast<std::uint64_t>(size));
  return hash;
}

}  // namespace rackcast::kernels
