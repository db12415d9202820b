// A sizing's jobs spread over MPI ranks. Each other rank does its jobs and sends rank 0 what their
// trials found. Rank 0 then does those jobs again without simulating, so the result is the same.
#pragma once

#include <atomic>
#include <future>

#include "base/ranks.hpp"
#include "sim/study/size/job/status.hpp"
#include "sim/study/size/search/finding.hpp"

namespace rackcast {

/// The other ranks, as rank 0 sees them.
class Colleagues {
 public:
  /// `fingerprint` stands for the inputs and the release, which must be the same on every rank.
  Colleagues(Ranks& ranks, std::string fingerprint, SizingStatus& status);
  ~Colleagues() { is_leaving_ = true; }
  Colleagues(const Colleagues&) = delete;
  Colleagues& operator=(const Colleagues&) = delete;

  bool have(std::size_t job) const;
  /// Waits until that job of theirs is done.
  std::shared_ptr<Ledger> ledger_of(std::size_t job);

 private:
  void listen(SizingStatus& status);

  Ranks& ranks_;
  std::string fingerprint_;
  std::vector<std::promise<std::string>> reports_;  ///< By job.
  std::atomic<bool> is_leaving_ = false;
  std::future<void> listener_;
};

/// The work of a rank other than 0.
void serve_sizing(Ranks& ranks, const std::string& fingerprint, const SizingQuestion& question);

}  // namespace rackcast
