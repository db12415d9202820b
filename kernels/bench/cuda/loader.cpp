#include "kernels/bench/cuda/loader.hpp"

#include <dlfcn.h>

namespace rackcast::bench {

void* find_symbol(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
  return handle != nullptr ? dlsym(handle, name) : nullptr;
}

}  // namespace rackcast::bench
