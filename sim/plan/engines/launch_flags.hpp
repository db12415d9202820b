// The command that starts one replica of a pool in vLLM, SGLang or TensorRT-LLM.
#pragma once

#include <string>

#include "sim/plan/plan.hpp"

namespace rackcast {

struct LaunchCommand {
  std::string command;  ///< For a POSIX shell; the checkpoint is "$MODEL". Empty for other engines.
  std::string note;     ///< What the flags leave to the operator.
};

LaunchCommand launch_command(const PoolShape& pool, const System& system);

}  // namespace rackcast
