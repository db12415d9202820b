// Decoding that visits every member in every step: the plain reference for LockstepDecodes.
#pragma once

#include "sim/serving/batching/decodes.hpp"

namespace rackcast {

class StepwiseDecodes final : public Decodes {
 public:
  StepwiseDecodes(const PoolShape& pool, Metrics& metrics)
      : engine_(pool.engine), kv_(pool.memory.kv_layout), metrics_(metrics) {}

  std::int64_t growth() const override {
    std::int64_t units = 0;
    for (const Sequence* sequence : members())
      units += kv_.units_for(sequence->computed + 1) - kv_.units_for(sequence->hold.allocated);
    return units;
  }

  void begin(RankWork& work) override {
    work.decodes = size();
    windowed_contexts_.assign(kv_.windows.size(), 0);
    work.windowed_contexts = windowed_contexts_;
    for (Sequence* sequence : members()) {
      sequence->hold.allocated = sequence->computed + 1;
      work.context += sequence->computed + 1;
      for (std::size_t i = 0; i < kv_.windows.size(); ++i)
        windowed_contexts_[i] += std::min(sequence->computed + 1, kv_.windows[i].tokens);
      work.longest_context = std::max<std::int64_t>(work.longest_context, sequence->computed + 1);
    }
  }

  void finish(Instant now, std::vector<Sequence*>& ended) override {
    const std::size_t known = ended.size();
    for (Sequence* sequence : members()) {
      ++sequence->computed;
      stream_token(*sequence, engine_.stream_interval, now, metrics_);
      if (sequence->is_done()) ended.push_back(sequence);
    }
    const std::span fresh = std::span(ended).subspan(known);
    std::ranges::sort(fresh, {}, &Sequence::id);
    for (Sequence* sequence : fresh) remove(*sequence);
  }

 private:
  const EngineSettings& engine_;
  KvLayout kv_;
  Metrics& metrics_;
  std::vector<std::int64_t> windowed_contexts_;
};

}  // namespace rackcast
