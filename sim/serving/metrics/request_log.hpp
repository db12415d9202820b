// What became of each request, in order of arrival and in bounded memory.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "base/io/spool.hpp"
#include "base/units.hpp"

namespace rackcast {

struct RequestRecord {
  std::int64_t id = 0;
  Instant arrival;
  std::int32_t input_tokens = 0;
  std::int32_t output_tokens = 0;
  std::int32_t reused_tokens = 0;
  std::int32_t preemptions = 0;
  int replica = 0;
  bool rejected = false;
  std::int32_t request_class = 0;
  std::int32_t row = -1;  ///< As in Request.
  Duration queued;
  Duration ttft;
  Duration e2e;
};

/// A record is held until all earlier requests have ended, and then goes to a spool.
class RequestLog {
 public:
  void add(const RequestRecord& record) {
    constexpr std::size_t held_bytes = 1 << 20;
    if (!spool_) spool_ = std::make_shared<Spool<RequestRecord>>(held_bytes);
    const std::size_t place = record.id - spool_->size();
    if (place >= overtakers_.size()) overtakers_.resize(place + 1);
    overtakers_[place] = record;
    for (; !overtakers_.empty() && overtakers_.front(); overtakers_.pop_front())
      spool_->append(overtakers_.front().value());
  }

  /// Leaves those from `first` up to, but not including, `last`.
  void keep(std::size_t first, std::size_t last) {
    first_ = first;
    last_ = last;
  }

  /// Those that have ended.
  void for_each(const auto& visit) const {
    if (!spool_) return;
    Spool<RequestRecord>::Reader reader(*spool_);
    const std::size_t spooled = spool_->size();
    for (std::size_t id = first_; id < std::min(last_, spooled + overtakers_.size()); ++id) {
      if (const auto record = id < spooled ? reader.at(id) : overtakers_[id - spooled])
        visit(*record);
    }
  }

  std::vector<RequestRecord> all() const {
    std::vector<RequestRecord> records;
    for_each([&](const RequestRecord& record) { records.push_back(record); });
    return records;
  }

 private:
  std::shared_ptr<Spool<RequestRecord>> spool_;  ///< Copies of a finished run share it.
  std::deque<std::optional<RequestRecord>> overtakers_;
  std::size_t first_ = 0;
  std::size_t last_ = SIZE_MAX;
};

}  // namespace rackcast
