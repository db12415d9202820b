#include "sim/serving/schedulers/policy.hpp"

#include <stdexcept>

#include "sim/serving/schedulers/atom.hpp"
#include "sim/serving/schedulers/sglang.hpp"
#include "sim/serving/schedulers/static_batch.hpp"
#include "sim/serving/schedulers/trtllm.hpp"
#include "sim/serving/schedulers/vllm.hpp"

namespace rackcast {

std::unique_ptr<Policy> make_policy(std::string_view name) {
  if (name == "vllm") return std::make_unique<VllmPolicy>();
  if (name == "sglang") return std::make_unique<SglangPolicy>();
  if (name == "trtllm") return std::make_unique<TrtllmPolicy>();
  if (name == "atom") return std::make_unique<AtomPolicy>();
  if (name == "static") return std::make_unique<StaticBatchPolicy>();
  throw std::logic_error("a scheduler has no policy");
}

}  // namespace rackcast
