// The host back end's device: one CPU core, with OpenBLAS loaded on demand so that the program
// also runs where that is not installed.
#include <cblas.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "base/text.hpp"
#include "kernels/bench/device.hpp"

namespace rackcast::bench {
namespace {

template <typename Function>
Function* openblas_function(const char* name) {
  constexpr const char* file = "libopenblas.so.0";
  // Read when the library loads: a rank is one core, and idle workers would spin on the others.
  setenv("OPENBLAS_NUM_THREADS", "1", 1);
  void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw std::runtime_error(fmt::format(
        "the host back end needs OpenBLAS ({}); on Debian or Ubuntu install libopenblas0",
        dlerror()));
  }
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) throw std::runtime_error(fmt::format("{} lacks {}", file, name));
  return reinterpret_cast<Function*>(symbol);
}

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "CPU";
}

/// The L3 that one core reaches. sysconf would give the sum over all of the processor's dies.
std::int64_t last_cache_bytes() {
  constexpr std::int64_t usual_kibibytes = 32 << 10;
  constexpr std::int64_t most_kibibytes = 128 << 10;  // Keeps the plan's pace on the largest.
  std::int64_t kibibytes = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kibibytes;
  return std::min(kibibytes > 0 ? kibibytes : usual_kibibytes, most_kibibytes) << 10;
}

class HostDevice final : public Device {
 public:
  explicit HostDevice(int neighbours) {
    constexpr std::int64_t most_usable = 1 << 30;
    info = {.is_gpu = false, .name = processor_name(), .architecture = "cpu", .engine = "openblas"};
    info.memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / neighbours;
    info.usable = std::min(info.memory / 4, most_usable);
    info.cache = last_cache_bytes();
    info.versions.set("openblas", openblas_function<char*()>("openblas_get_config")());
  }

  std::byte* reserve(std::int64_t bytes) override {
    if (bytes > reserved_) {
      scratch_.reset();
      // All at once: growing would fault every page in again, and untouched ones cost nothing.
      reserved_ = round_up(std::max(bytes, info.usable), buffer_alignment);
      scratch_.reset(static_cast<std::byte*>(std::aligned_alloc(buffer_alignment, reserved_)));
      if (!scratch_) throw std::runtime_error(fmt::format("cannot allocate {} bytes", bytes));
    }
    return scratch_.get();
  }

  void fill(std::byte* target, std::int64_t bytes, const Pattern& pattern) override {
    const Pattern local = pattern;  // Stores through `target` could alias the original.
    for (std::int64_t i = 0; i < bytes / 4; ++i) {
      const std::uint32_t word = pattern_word(local, i);
      std::memcpy(target + 4 * i, &word, sizeof word);
    }
  }

  void copy(std::byte* target, const std::byte* source, std::int64_t bytes) override {
    std::memcpy(target, source, bytes);
  }

  void launch_empty_kernel() override { throw Unsupported("the host launches no kernels"); }

  void read(void* target, const std::byte* source, std::int64_t bytes) override {
    std::memcpy(target, source, bytes);
  }

  void write(std::byte* target, const void* source, std::int64_t bytes) override {
    std::memcpy(target, source, bytes);
  }

  GemmKernel gemm(const GemmShape& shape, const GemmPointers& /*example*/) override {
    if (shape.type != GemmType::fp32) throw Unsupported("the host multiplies only fp32");
    return [shape, sgemm = sgemm_](const GemmPointers& at) {
      const auto [type, m, n, k, batch] = shape;
      for (std::int64_t i = 0; i < batch; ++i) {
        sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, m, n, k, 1,
              reinterpret_cast<const float*>(at.input) + i * m * k, k,
              reinterpret_cast<const float*>(at.weights) + i * n * k, k, 0,
              reinterpret_cast<float*>(at.output) + i * m * n, n);
      }
    };
  }

  /// Unlike a graph, each batch takes up the rotation where the last one left it.
  Replay record(const Work& work, std::int64_t calls) override {
    return [&work, calls, next = std::int64_t{0}](bool lead_in) mutable {
      if (lead_in) work.call(next++ % work.cycle);
      const auto start = std::chrono::steady_clock::now();
      for (std::int64_t i = 0; i < calls; ++i) work.call(next++ % work.cycle);
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      return seconds(taken.count() / static_cast<double>(calls));
    };
  }

 private:
  decltype(cblas_sgemm)* sgemm_ = openblas_function<decltype(cblas_sgemm)>("cblas_sgemm");
  std::unique_ptr<std::byte, void (*)(void*)> scratch_{nullptr, std::free};
  std::int64_t reserved_ = 0;
};

}  // namespace

std::unique_ptr<Device> open_host_device(int neighbours) {
  return std::make_unique<HostDevice>(neighbours);
}

}  // namespace rackcast::bench
