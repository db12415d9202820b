// Ranks over MPI. This is a module that is loaded only under a launcher, so that no other command
// pays for loading MPI's libraries, or needs them.
#include <mpi.h>

#include <exception>

#include "base/ranks.hpp"

namespace rackcast {
namespace {

/// MPI's default handler ends the job on any error, so no status is checked.
class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm machine{};
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &local_size);
    MPI_Comm_free(&machine);
  }

  /// Finalising waits for the others. A rank that fails just exits, and the launcher ends them.
  ~MpiRanks() override {
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  void send(int to, const std::string& text) override {
    MPI_Send(text.data(), static_cast<int>(text.size()), MPI_CHAR, to, 0, MPI_COMM_WORLD);
  }

  std::optional<Message> poll() override {
    int waiting = 0;
    MPI_Status status{};
    // Open MPI's first probe only takes in what has arrived; the second sees it.
    for (int probe = 0; probe < 2 && waiting == 0; ++probe)
      MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &waiting, &status);
    if (waiting == 0) return std::nullopt;
    int bytes = 0;
    MPI_Get_count(&status, MPI_CHAR, &bytes);
    Message message{status.MPI_SOURCE, std::string(bytes, '\0')};
    MPI_Recv(message.text.data(), bytes, MPI_CHAR, message.from, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return message;
  }
};

}  // namespace
}  // namespace rackcast

extern "C" rackcast::Ranks* rackcast_join_ranks() { return new rackcast::MpiRanks(); }
