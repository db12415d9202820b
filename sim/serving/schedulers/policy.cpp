#include "sim/serving/schedulers/policy.hpp"

#include <stdexcept>

#include "sim/serving/schedulers/sglang.hpp"
#include "sim/serving/schedulers/static_batch.hpp"
#include "sim/serving/schedulers/trtllm.hpp"
#include "sim/serving/schedulers/vllm.hpp"

namespace rackcast {
namespace {

template <typename... Policies>
std::unique_ptr<Policy> named_policy(std::string_view name) {
  std::unique_ptr<Policy> policy;
  if (((name == Policies::name && (policy = std::make_unique<Policies>())) || ...)) return policy;
  throw std::logic_error("a scheduler has no policy");
}

}  // namespace

std::unique_ptr<Policy> make_policy(std::string_view name) {
  return named_policy<VllmPolicy, SglangPolicy, TrtllmPolicy, StaticBatchPolicy>(name);
}

}  // namespace rackcast
