// Static batching: a batch is padded to its longest prompt, and no one joins or frees a place
// until its longest reply has ended.
#include <cstdlib>

#include "sim/serving/schedulers/scheduler.hpp"

namespace rackcast {
namespace {

class StaticScheduler final : public Scheduler {
 public:
  explicit StaticScheduler(const SchedulerContext& context)
      : Scheduler(context), pipelined_(context.pool.layout.pp > 1) {}

 private:
  void fill(MicroBatch& batch, bool may_admit, RankWork& work) override {
    add_decodes(batch, work);
    if (work.decodes > 0) {
      pad_decodes(work);
    } else if (may_admit && !waiting_.empty() && kv_.used() == 0) {
      start_batch(batch, work);
    }
  }

  /// In a pipeline the batch is split over micro-batches, of which only the lengths are padded.
  void pad_decodes(RankWork& work) {
    const int places = pipelined_ ? work.decodes : std::max(places_, work.decodes);
    wasted_tokens_ += places - work.decodes;
    if (!pipelined_) ++length_;
    work.context = std::max(work.context * places / work.decodes, std::int64_t{places} * length_);
    work.windowed_context = std::min(work.context, std::int64_t{places} * kv_.layout().window);
    work.decodes = places;
  }

  void start_batch(MicroBatch& batch, RankWork& work) {
    if (engine_.length_grouping) {
      // The oldest request goes, with those nearest to it in length.
      constexpr std::ptrdiff_t batches_ahead = 16;
      const int oldest = waiting_.front()->prefill_end();
      const auto seen = std::min(std::ssize(waiting_), batches_ahead * max_running_);
      std::stable_sort(
          waiting_.begin(), waiting_.begin() + seen, [&](const Sequence* a, const Sequence* b) {
            return std::abs(a->prefill_end() - oldest) < std::abs(b->prefill_end() - oldest);
          });
      take_batch(batch);
      std::sort(waiting_.begin(), waiting_.begin() + (seen - places_),
                [](const Sequence* a, const Sequence* b) { return a->request.id < b->request.id; });
    } else {
      take_batch(batch);
    }
    for (const Sequence* sequence : batch.prefilled) {
      work.add_chunk(length_, 0, true);
      wasted_tokens_ += length_ - sequence->prefill_end();
    }
  }

  void take_batch(MicroBatch& batch) {
    int longest_reply = 0;
    length_ = 0;
    for (places_ = 0; !waiting_.empty() && places_ < max_running_; ++places_) {
      Sequence& next = *waiting_.front();
      const int prompt = std::max(length_, next.prefill_end());
      const int reply = std::max(longest_reply, next.request.output_tokens);
      const std::int64_t size = places_ + 1;
      if (places_ > 0 &&
          (size * prompt > engine_.max_batch_tokens ||
           size * kv_.layout().units_for(prompt + reply) > kv_.layout().capacity_units)) {
        break;
      }
      length_ = prompt;
      longest_reply = reply;
      waiting_.pop_front();
      start_whole(next, batch);
    }
  }

  bool pipelined_;
  int places_ = 0;
  int length_ = 0;  ///< Of every padded sequence.
};

}  // namespace

std::unique_ptr<Scheduler> make_static_scheduler(const SchedulerContext& context) {
  return std::make_unique<StaticScheduler>(context);
}

}  // namespace rackcast
