// How far a sizing has come, for those who wait for it or stop it.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "sim/study/size/question.hpp"

namespace rackcast {

enum class SizingStage : std::uint8_t {
  waiting,
  searching,
  proving,  ///< The best deployment is being judged whole.
  ranging,  ///< The purchase is known, and its range and remedies are being found.
  done,
};

std::string_view name_of(SizingStage stage);

/// A job is a candidate, or after those the review of the present cluster.
struct JobStatus {
  SizingStage stage = SizingStage::waiting;
  std::string layout;  ///< The best so far, with its spares; empty while there is none.
  int gpus = 0;        ///< Those that would be bought for it.
  std::optional<double> usd_per_year;
  std::string outcome;  ///< Why a candidate is infeasible, or what the review found.
};

/// Safe to share between threads.
class SizingStatus {
 public:
  explicit SizingStatus(const SizingQuestion& question);

  const std::vector<std::string>& names() const { return names_; }
  std::size_t candidates() const { return candidates_; }
  const std::string& currency() const { return currency_; }
  std::vector<JobStatus> jobs() const;
  /// A job never goes back to an earlier stage, nor to more GPUs while it is searching.
  void update(std::size_t job, JobStatus status);

 private:
  std::vector<std::string> names_;
  std::size_t candidates_;
  std::string currency_;
  mutable std::mutex mutex_;
  std::vector<JobStatus> jobs_;
};

/// "searching; the best so far is 96 GPUs for $1,463,270 a year, as 24 replicas of tp 4"
std::string to_text(const JobStatus& status, const std::string& currency);
/// What `size --format json` prints when it is interrupted.
Value describe_unfinished(const SizingStatus& status);

}  // namespace rackcast
