#include "sim/serving/schedulers/policy.hpp"

#include <stdexcept>

#include "sim/serving/schedulers/sglang.hpp"
#include "sim/serving/schedulers/static_batch.hpp"
#include "sim/serving/schedulers/trtllm.hpp"
#include "sim/serving/schedulers/vllm.hpp"

namespace rackcast {

std::unique_ptr<Policy> make_policy(SchedulerKind kind) {
  if (kind == SchedulerKind::vllm) return std::make_unique<VllmPolicy>();
  if (kind == SchedulerKind::sglang) return std::make_unique<SglangPolicy>();
  if (kind == SchedulerKind::trtllm) return std::make_unique<TrtllmPolicy>();
  if (kind == SchedulerKind::static_batch) return std::make_unique<StaticBatchPolicy>();
  throw std::logic_error("a scheduler has no policy");
}

}  // namespace rackcast
