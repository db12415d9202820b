#include "kernels/kernel_model.hpp"

#include <atomic>
#include <deque>
#include <mutex>

#include "kernels/tables/library.hpp"

namespace rackcast {

struct KernelModel::Tables {
  using Slot = std::atomic<const kernels::Estimator*>;
  /// By type, width of the cache and variant.
  using OpSlots =
      std::array<std::array<std::array<Slot, kernels::most_variants>, 2>, precision_count>;

  kernels::Library library;
  std::string engine;
  std::vector<OpSlots> slots = std::vector<OpSlots>(kernels::all_ops().size());
  std::mutex loading;
  std::deque<kernels::Estimator> loaded;
};

KernelModel::KernelModel(const Accelerator& gpu, std::string_view engine, const Value& fitted)
    : tables_(new Tables{{gpu, fitted}, kernels::key_name(engine)}) {}

const Accelerator& KernelModel::gpu() const { return tables_->library.gpu(); }

const kernels::Estimator& KernelModel::estimator(const kernels::Op& op, Precision dtype,
                                                 Precision kv, int variant) const {
  // The tables know 16-bit and 8-bit caches; a narrower one takes the 8-bit kernels.
  const bool narrow_kv = kv != Precision::bf16 && kv != Precision::fp16;
  Tables::Slot& slot =
      tables_->slots[op.index][static_cast<std::size_t>(dtype)][narrow_kv ? 1 : 0][variant];
  if (const kernels::Estimator* known = slot.load(std::memory_order_acquire)) return *known;
  const std::scoped_lock lock(tables_->loading);
  if (slot.load(std::memory_order_relaxed) == nullptr) {
    const Precision cache = narrow_kv ? Precision::fp8 : Precision::bf16;
    tables_->loaded.push_back(
        tables_->library.estimator({&op, {}, tables_->engine, dtype, cache, variant}));
    slot.store(&tables_->loaded.back(), std::memory_order_release);
  }
  return *slot.load(std::memory_order_relaxed);
}

}  // namespace rackcast
