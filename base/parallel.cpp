#include "base/parallel.hpp"

#include <oneapi/tbb/parallel_for.h>

#include <atomic>
#include <exception>
#include <vector>

namespace rackcast {

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& job) {
  if (count == 1) return job(0);
  std::vector<std::exception_ptr> failures(count);
  std::atomic<std::size_t> failed_index = count;
  tbb::parallel_for(std::size_t{0}, count, [&](std::size_t index) {
    try {
      // Jobs below a failure still run, so that the error reported does not depend on timing.
      if (index < failed_index) job(index);
    } catch (...) {
      failures[index] = std::current_exception();
      failed_index = index;
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace rackcast
