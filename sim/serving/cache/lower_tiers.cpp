#include "sim/serving/cache/lower_tiers.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast {
namespace {

/// Reads and writes go in parts, so that neither holds up the other and a read can be given up. A
/// part takes about this long where the tier has nothing else to do.
constexpr Duration part_time = milliseconds(50);
constexpr double least_part_tokens = 256;
constexpr double most_part_tokens = 16'384;

std::int32_t prompt_end_of(const Request& request) {
  std::int32_t tokens = 0;
  for (const PrefixPiece& piece : request.prefix) tokens += piece.tokens;
  return std::min(tokens, request.input_tokens);
}

}  // namespace

std::shared_ptr<TierStore> make_tier_store(const Pool& pool, std::size_t index) {
  const Memory& memory = pool.memory;
  const Bytes per_token = memory.kept(CacheEntry::Keeps::all_tokens);
  PieceRoom room{per_token.value};
  if (memory.needs_checkpoints()) {
    room.checkpoint = [&memory, per_token](std::int32_t position) {
      return std::llround((memory.sequence_bytes(position) - per_token * position).value);
    };
  }
  const KvTier& tier = pool.tiers[index];
  return std::make_shared<TierStore>(std::move(room), tier.eviction,
                                     std::llround(tier.size.value / pool.stored_share(tier)));
}

LowerTiers::LowerTiers(RunContext& context, int pool, Group gpus,
                       std::span<const std::shared_ptr<TierStore>> shared, PrefixCache& gpu_cache)
    : context_(context),
      pool_(context.plan.pools[pool]),
      outcome_(context.outcome.pools[pool]),
      gpus_(std::move(gpus)),
      first_is_in_step_(pool_.engine.kv_tier_rules.loads_in_step &&
                        pool_.tiers[0].is_host_memory()),
      channels_(pool_.tiers.size()) {
  PrefixCache* above = &gpu_cache;
  for (std::size_t index = 0; index < channels_.size(); ++index) {
    const KvTier& tier = pool_.tiers[index];
    Channel& channel = channels_[index];
    channel.store = tier.shared ? shared[index] : make_tier_store(pool_, index);
    channel.bandwidth =
        tier.bandwidth.value_or(context.plan.network->cluster().spec().host_bandwidth);
    const Bytes token = pool_.memory.kv_per_token * pool_.stored_share(tier);
    channel.part_tokens = static_cast<std::int32_t>(
        std::clamp(part_time / (token / channel.bandwidth), least_part_tokens, most_part_tokens));
    if (tier.shared) continue;
    channel.store->cache.listing = gpu_cache.listing;
    channel.store->cache.listing.tier = static_cast<int>(index) + 1;
    channel.writes_through = !pool_.engine.kv_tier_rules.writes_on_eviction;
    if (!channel.writes_through)
      above->on_eviction = [this, index](const CachedPiece& part) { take_evicted(index, part); };
    above = &channel.store->cache;
  }
}

Bytes LowerTiers::bytes_of(std::int32_t first, std::int32_t last, bool is_end) const {
  const PieceRoom& room = channels_[0].store->cache.room();
  const std::int64_t saved = is_end && room.checkpoint ? room.checkpoint(last) : 0;
  return Bytes(static_cast<double>(room.up_to(last) - room.up_to(first) + saved));
}

TierReach LowerTiers::find(const Sequence& sequence, const PrefixMatch& on_gpu,
                           std::int32_t have) const {
  TierReach reach;
  reach.fill(have);
  PrefixMatch match = on_gpu;
  for (std::size_t tier = 0; tier < channels_.size(); ++tier) {
    match = channels_[tier].store->cache.match(sequence.request.prefix, match);
    const std::int32_t usable = reusable_tokens(sequence, match, pool_.memory.kv_layout);
    const int least = is_in_step(tier) ? 0 : pool_.engine.kv_tier_rules.least_load_tokens;
    if (usable > reach.at(tier) && usable - reach.at(tier) >= least)
      std::ranges::fill(std::span(reach).subspan(tier), usable);
  }
  return reach;
}

bool LowerTiers::loads_ahead(const TierReach& reach, std::int32_t have) const {
  return reach.back() > (first_is_in_step_ ? reach[0] : have);
}

void LowerTiers::load(Sequence& sequence, const TierReach& reach, Instant now) {
  for (const Channel& channel : channels_) {
    PrefixCache& cache = channel.store->cache;
    if (channel.writes_through) {
      cache.store(sequence.request.prefix, 0, false);
    } else {
      cache.remove(sequence.request.prefix, reach.back());
    }
  }
  const KvTierRules& rules = pool_.engine.kv_tier_rules;
  Sequence::Load& load = sequence.load;
  load.reach = reach;
  load.usable = sequence.computed;
  load.deadline = never;
  const std::int32_t fetched = reach.back() - (first_is_in_step_ ? reach[0] : sequence.computed);
  if (rules.load_timeout)
    load.deadline = now + *rules.load_timeout + rules.load_timeout_per_token * fetched;
  if (first_is_in_step_ && reach.back() > sequence.computed) {
    // All of it passes through host memory, whose bandwidth it halves with any write.
    const Channel& host = channels_[0];
    load.in_step =
        bytes_of(sequence.computed, reach.back(), true) / host.bandwidth * (host.is_busy ? 2 : 1);
    outcome_.tiers[0].read += bytes_of(sequence.computed, reach[0], reach[0] == reach.back());
    load.tokens[0] += sequence.preemptions == 0 ? reach[0] - sequence.computed : 0;
    sequence.computed = reach[0];
  }
  if (fetched > 0) load_from(0, sequence, now);
}

/// The tiers are read in order, since each has the tokens that follow those of the one above.
void LowerTiers::load_from(std::size_t tier, Sequence& sequence, Instant now) {
  Sequence::Load& load = sequence.load;
  while (tier < channels_.size() && load.reach.at(tier) <= sequence.computed) ++tier;
  if (tier < channels_.size() && now < load.deadline) {
    channels_[tier].reads.push_back({&sequence, {}, sequence.computed, load.reach.at(tier)});
    return serve(tier, now);
  }
  // A part of a load ends at no checkpoint.
  if (tier < channels_.size() && channels_[0].store->cache.room().checkpoint) {
    sequence.computed = load.usable;
    if (sequence.preemptions == 0) load.tokens = {};
  }
  context_.loaded.push_back(&sequence);
}

void LowerTiers::write(const Request& request, Instant now) {
  const std::int32_t end = prompt_end_of(request);
  for (std::size_t tier = 0; tier < channels_.size() && end > 0; ++tier) {
    PrefixCache& cache = channels_[tier].store->cache;
    if (!channels_[tier].writes_through) {
      cache.remove(request.prefix, end);
    } else if (const PrefixMatch match = cache.match(request.prefix); match.usable < end) {
      queue_write(tier, {nullptr, request.prefix, std::min(match.present, end), end}, now);
    }
  }
}

void LowerTiers::take_evicted(std::size_t tier, const CachedPiece& part) {
  TierStore& store = *channels_[tier].store;
  store.cache.take(part);
  store.cache.shrink_to(store.capacity);
  queue_write(tier, {nullptr, {}, part.first, part.last}, context_.clock);
}

/// Engines drop writes that have fallen too far behind, as the GPU will not hold their KV for good.
void LowerTiers::queue_write(std::size_t tier, Job job, Instant now) {
  Channel& channel = channels_[tier];
  if (channel.unwritten_tokens > pool_.memory.kv_capacity_tokens) {
    outcome_.tiers[tier].unwritten += bytes_of(job.done, job.end, false);
    return;
  }
  channel.unwritten_tokens += job.end - job.done;
  channel.writes.push_back(std::move(job));
  serve(tier, now);
}

void LowerTiers::preload(const Request& request, std::int32_t tokens) {
  for (const Channel& channel : channels_) {
    if (!channel.writes_through) continue;
    channel.store->cache.store(request.prefix, tokens, true);
    channel.store->cache.shrink_to(channel.store->capacity);
  }
}

/// Passes over what has been written since a job was queued. False where none is left.
bool LowerTiers::prepare_write(Channel& channel) {
  for (; !channel.writes.empty(); channel.writes.pop_front()) {
    Job& job = channel.writes.front();
    if (job.prefix.empty()) return true;
    const PrefixMatch match = channel.store->cache.match(job.prefix);
    // A prompt whose start has been evicted meanwhile is of no use either.
    const bool is_wanted = match.usable < job.end && match.present >= job.done;
    const std::int32_t done = is_wanted ? std::min(match.present, job.end) : job.end;
    channel.unwritten_tokens -= done - std::exchange(job.done, done);
    if (is_wanted) return true;
  }
  return false;
}

void LowerTiers::serve(std::size_t tier, Instant now) {
  Channel& channel = channels_[tier];
  if (channel.is_busy) return;
  const bool can_write = prepare_write(channel);
  if (channel.reads.empty() && !can_write) return;
  channel.is_busy = true;
  channel.is_reading = !channel.reads.empty() && !(can_write && channel.is_reading);
  Job& job = (channel.is_reading ? channel.reads : channel.writes).front();
  const bool is_late = channel.is_reading && now >= job.reader->load.deadline;
  job.part_end = is_late ? job.done : job.done + std::min(channel.part_tokens, job.end - job.done);
  const bool is_end =
      job.part_end == (channel.is_reading ? job.reader->load.reach.back() : job.end);
  Bytes size = bytes_of(job.done, job.part_end, is_end);
  size = size - Bytes(static_cast<double>(
                    channel.store->cache.units_within(job.prefix, job.done, job.part_end)));
  TierOutcome& traffic = outcome_.tiers[tier];
  (channel.is_reading ? traffic.read : traffic.written) += size;

  if (size == Bytes()) return context_.events.push(event_of(tier, channel.served_at = now));
  // Each GPU reads all that it holds, and those that hold copies share the writing.
  const bool is_shared = pool_.tiers[tier].shared;
  const Bytes each = is_shared && !channel.is_reading ? size / pool_.kv_copies : size;
  const Instant start = std::max(now, channel.store->free_at);
  channel.served_at = start + each * (is_shared ? pool_.scheduler_gpus() : 1) / channel.bandwidth;
  channel.store->free_at = channel.served_at;
  if (is_shared) channel.unsent = each;
  context_.events.push(event_of(tier, is_shared ? start : channel.served_at));
}

void LowerTiers::send_part(std::size_t tier, Instant now) {
  Channel& channel = channels_[tier];
  const Bytes each = std::exchange(channel.unsent, {});
  transfers_.clear();
  for (const int gpu : gpus_) {
    transfers_.push_back(channel.is_reading ? Transfer{Transfer::store, gpu, each}
                                            : Transfer{gpu, Transfer::store, each});
  }
  context_.transfer(now, transfers_, event_of(tier, now));
}

void LowerTiers::finish_read(std::size_t tier, Instant now) {
  Job& job = channels_[tier].reads.front();
  Sequence& sequence = *job.reader;
  if (sequence.preemptions == 0) sequence.load.tokens.at(tier) += job.part_end - job.done;
  sequence.computed = job.done = job.part_end;
  if (job.done < job.end && now < sequence.load.deadline) return;
  channels_[tier].reads.pop_front();
  load_from(tier, sequence, now);
}

void LowerTiers::finish_write(Channel& channel) {
  Job& job = channel.writes.front();
  TierStore& store = *channel.store;
  if (!job.prefix.empty() && store.cache.match(job.prefix).present >= job.done) {
    store.cache.store(job.prefix, job.part_end, job.part_end == job.end);
    store.cache.shrink_to(store.capacity);
  }
  channel.unwritten_tokens -= job.part_end - std::exchange(job.done, job.part_end);
  if (job.done == job.end) channel.writes.pop_front();
}

void LowerTiers::finish_part(int tier, Instant now) {
  Channel& channel = channels_[tier];
  if (channel.unsent > Bytes()) return send_part(tier, now);
  if (now < channel.served_at) return context_.events.push(event_of(tier, channel.served_at));
  if (channel.is_reading) {
    finish_read(tier, now);
  } else {
    finish_write(channel);
  }
  channel.is_busy = false;
  serve(tier, now);
}

void LowerTiers::forget_prefixes() {
  for (std::size_t tier = 0; tier < channels_.size(); ++tier) {
    if (!pool_.tiers[tier].shared) channels_[tier].store->cache.drop_idle();
  }
}

void LowerTiers::drop_jobs() {
  for (Channel& channel : channels_)
    channel = {channel.store, channel.bandwidth, channel.part_tokens, channel.writes_through};
}

void LowerTiers::close() const {
  for (std::size_t tier = 0; tier < channels_.size(); ++tier) {
    if (!pool_.tiers[tier].shared)
      count_contents(channels_[tier].store->cache, outcome_.tiers[tier]);
  }
}

void count_contents(const PrefixCache& cache, TierOutcome& outcome) {
  outcome.dropped += Bytes(static_cast<double>(cache.dropped));
  outcome.held += Bytes(static_cast<double>(cache.idle_units()));
}

}  // namespace rackcast
