#include "comm/bench/team.hpp"

#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <thread>

namespace rackcast::bench {
namespace {

bool started_by_launcher() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"})
    if (std::getenv(variable) != nullptr) return true;
  // Each task would otherwise take itself for the whole job and write to the same files.
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  if (tasks != nullptr && std::string_view(tasks) != "1") {
    throw std::runtime_error("srun started several tasks without MPI; use srun --mpi=pmix");
  }
  return false;
}

}  // namespace

Team::Team(MPI_Comm comm, int (*release)(MPI_Comm*))
    : comm_(new MPI_Comm(comm), [release](MPI_Comm* held) {
        if (release != nullptr) release(held);
        delete held;
      }) {
  MPI_Comm_rank(comm, &rank_);
  MPI_Comm_size(comm, &size_);
}

std::string Team::host() const {
  std::array<char, MPI_MAX_PROCESSOR_NAME + 1> name{};
  int length = 0;
  if (has_mpi()) {
    MPI_Get_processor_name(name.data(), &length);
  } else {
    gethostname(name.data(), MPI_MAX_PROCESSOR_NAME);
  }
  return name.data();
}

void Team::barrier() const {
  if (size_ == 1) return;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm(), &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

Duration Team::slowest(Duration mine) const {
  if (size_ > 1) MPI_Allreduce(MPI_IN_PLACE, &mine.value, 1, MPI_DOUBLE, MPI_MAX, comm());
  return mine;
}

std::vector<std::string> Team::gather(const std::string& mine) const {
  if (size_ == 1) return {mine};
  const auto length = static_cast<int>(mine.size());
  std::vector<int> lengths(size_);
  MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, comm());
  std::vector<int> starts(size_);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string all(starts.back() + lengths.back(), '\0');
  if (!all.empty()) {
    MPI_Allgatherv(mine.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(),
                   MPI_CHAR, comm());
  }
  std::vector<std::string> texts(size_);
  for (int i = 0; i < size_; ++i) texts[i] = all.substr(starts[i], lengths[i]);
  return texts;
}

std::optional<Team> Team::split(int colour, int key) const {
  if (!has_mpi()) return colour < 0 ? std::nullopt : std::optional(*this);
  MPI_Comm created = MPI_COMM_NULL;
  MPI_Comm_split(comm(), colour < 0 ? MPI_UNDEFINED : colour, key, &created);
  if (colour < 0) return std::nullopt;
  return Team(created, MPI_Comm_free);
}

Team join_world() {
  if (!started_by_launcher()) return {};
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  Team world(MPI_COMM_WORLD, [](MPI_Comm* /*world*/) { return MPI_Finalize(); });
  if (provided < MPI_THREAD_MULTIPLE)
    throw std::runtime_error("this MPI lacks MPI_THREAD_MULTIPLE; use Open MPI 3 or later");
  for (const char* variable : {"SLURM_STEP_NUM_TASKS", "PMI_SIZE"}) {
    // mpirun's own count comes first: inside a Slurm step, it may start fewer.
    const char* tasks = std::getenv("OMPI_COMM_WORLD_SIZE");
    if (tasks == nullptr) tasks = std::getenv(variable);
    if (world.size() > 1 || tasks == nullptr || std::string_view(tasks) == "1") continue;
    throw std::runtime_error(
        std::string("the launcher started ") + tasks +
        " tasks, but MPI started each as a job of its own; use the mpirun of the MPI that this "
        "program was built with, or srun --mpi=pmix");
  }
  return world;
}

}  // namespace rackcast::bench
