#include "cli/launcher.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"

namespace rackcast {
namespace {

/// The first of these variables that holds a count.
int count_in_environment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* text = std::getenv(name);
    const auto count = text != nullptr ? parse_number(text) : std::nullopt;
    if (count && *count >= 0 && *count < 1e9) return static_cast<int>(*count);
  }
  return 0;
}

/// Open MPI, then MPICH and its kin, then Slurm with PMIx.
int launched_size() {
  if (const int size = count_in_environment({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"})) return size;
  return std::getenv("PMIX_RANK") != nullptr ? count_in_environment({"SLURM_STEP_NUM_TASKS"}) : 0;
}

}  // namespace

int launched_rank() {
  return launched_size() > 1
             ? count_in_environment({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"})
             : 0;
}

std::unique_ptr<Ranks> join_ranks() {
  if (launched_size() < 2) return nullptr;
  std::error_code unknown;
  const std::string program = std::filesystem::read_symlink("/proc/self/exe", unknown).string();
  std::string reason = "this build has no MPI module";
  // Beside the program in a build folder, and under the library folder once installed.
  for (const char* folder : {"", RACKCAST_MODULE_DIR "/"}) {
    const std::string path = path_beside(program, std::string(folder) + "rackcast-mpi.so");
    if (!is_file(path)) continue;
    // MPI loads components of its own, which need its symbols to be global.
    void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
    if (void* entry = module != nullptr ? dlsym(module, "rackcast_join_ranks") : nullptr) {
      return std::unique_ptr<Ranks>(reinterpret_cast<Ranks* (*)()>(entry)());
    }
    reason = dlerror();
  }
  if (launched_rank() == 0) print_warnings(std::vector{reason + ", so rank 0 does all the work"});
  return nullptr;
}

}  // namespace rackcast
