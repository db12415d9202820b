// One replica: data-parallel schedulers in lock-step, feeding pipeline stages that are each a
// resource of their own.
#pragma once

#include <deque>
#include <vector>

#include "sim/serving/batching/rank_balancer.hpp"
#include "sim/serving/delays/prompt_time.hpp"

namespace rackcast {

/// One for each stage; shared by replicas whose collectives take the same times.
using PipelineCosts = std::vector<StepCosts>;

class Replica {
 public:
  Replica(RunContext& context, int pool, int index, PipelineCosts& costs);

  /// Call once every replica exists.
  void find_shared_links();

  /// When a request that arrives now has passed this replica's front end.
  Instant pass_front_end(const Request& request, Instant now);
  Instant front_end_free() const { return front_end_free_; }
  /// Starts a step if the first stage is free and there is work.
  void wake(Instant now);
  void finish_stage(int slot, Instant now);
  void receive_batch(int slot, Instant now);
  void finish_coast(int number, Instant now);
  /// Brings the schedulers up to date, and goes on step by step. Call before changing any.
  void stop_coasting(Instant now) {
    if (coast_.steps > 0) interrupt_coast(now);
  }
  /// Gives room to requests whose KV is waiting elsewhere.
  void admit_expected() {
    for (Scheduler& scheduler : schedulers) scheduler.admit_expected();
  }

  /// Loses all its work. Its events must have been dropped, and every hold on its KV released.
  void crash(Instant now);

  /// Adds what only the end of the run can tell.
  void close(Instant now);

  PrefetchList next_reads;            ///< Kept only in a large fleet.
  std::vector<Scheduler> schedulers;  ///< By data-parallel rank.
  Duration busy_time;                 ///< Of its steps, summed over its stages.
  int nodes_down = 0;  ///< Those of its nodes that have failed, until it has started again.
  bool is_off_shift = false;

 private:
  /// One of the batches that the pipeline can have in flight.
  struct Slot {
    bool in_flight = false;
    int stage = 0;
    int tokens = 0;
    int decodes = 0;  ///< Summed over the ranks, like `prompt_tokens`.
    int prompt_tokens = 0;
    std::vector<RankWork> work;
  };
  struct StageState {
    bool busy = false;
    std::deque<int> queue;
    Instant step_start;
    Instant step_end;
    Instant host_free;  ///< When the host has launched all that it has planned.
    int tenant = -1;    ///< Its number in Traffic, if its collectives can meet other flows.
    int sender = -1;    ///< The same for its sends, which are flows and so never have a duty.
    bool shares_links = false;
    bool send_shares_links = false;
    double duty = 0;  ///< The share of its step that its collectives are on the wire.
  };

  /// While a batch only decodes, each step takes longer than the last by the same amount. Such
  /// steps share one event, and the schedulers go through them afterwards.
  struct Coast {
    int steps = 0;  ///< After the one that the schedulers stand at; 0 where it is not coasting.
    int number = 0;
    Duration time;  ///< Of that one.
    Duration drift;

    Duration time_of(int step) const { return time + drift * step; }
  };

  // In replica_coast.cpp.
  bool start_coast(Duration time);
  Duration time_ahead(int steps);
  void catch_up(Instant now);
  void interrupt_coast(Instant now);

  void list_next_reads(int slot);
  int pick_slot() const;
  bool plan_slot(int slot, Instant now);
  Instant host_start(const StageState& stage, Instant now) const;
  void run_stage(int slot, Instant now);
  void share_links(StageState& stage, Cost& cost, Instant now);
  void count_steps(Slot& slot, const Step& step, int count);
  void report_step(const Slot& slot, Duration time, Duration lead) const;
  void send_batch(int slot, Instant now);

  Coast coast_;
  bool may_coast_ = false;
  RunContext& context_;
  const Pool& pool_;
  const ReplicaPlan& plan_;
  PoolOutcome& outcome_;
  PipelineCosts& costs_;
  int pool_index_;
  int index_;
  std::vector<Slot> slots_;
  std::vector<StageState> stages_;
  int in_flight_ = 0;
  int next_slot_ = 0;
  int steps_since_poll_ = 0;
  RankBalancer balancer_;
  Duration cold_start_;  ///< Added to its first step.
  Instant front_end_free_;
  Instant active_since_;
  Duration active_time_;
  PromptTimer prompt_timer_;
};

}  // namespace rackcast
