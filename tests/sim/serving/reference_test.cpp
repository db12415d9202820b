// A plain vLLM scheduler, request by request and step by step, with no running sums, phases or
// remembered costs between steps. Both decode paths must give the same time for every token.
#include <deque>
#include <list>

#include "base/math/least_squares.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

struct PlainRequest {
  Request request;
  Instant ready;
  int computed = 0;
  int held = 0;
  std::vector<Instant> tokens;

  int known() const { return request.input_tokens + static_cast<int>(tokens.size()); }
};

class PlainServer {
 public:
  explicit PlainServer(const Pool& pool) : pool_(pool) {}

  void serve(std::vector<PlainRequest>& requests) {
    auto next = requests.begin();
    Instant now;
    while (next != requests.end() || !running_.empty() || !waiting_.empty()) {
      if (running_.empty() && waiting_.empty()) now = std::max(now, next->ready);
      for (; next != requests.end() && next->ready <= now; ++next) waiting_.push_back(&*next);
      const RankWork work = plan_step();
      const Step step =
          StepCosts(pool_, pool_.stages[0], pool_.replicas[0].links[0]).step({&work, 1});
      const Duration kernels = step.cost.total();
      now = now + (std::max(kernels, step.launch) +
                   std::min(kernels, step.launch) * pool_.engine.timing.launch_exposure);
      for (PlainRequest* request : running_) {
        if (request->computed == request->known()) request->tokens.push_back(now);
      }
      running_.remove_if([](const PlainRequest* request) {
        return std::ssize(request->tokens) == request->request.output_tokens;
      });
    }
  }

  int preemptions = 0;

 private:
  std::int64_t spare_units() const {
    std::int64_t units = pool_.memory.kv_layout.capacity_units;
    for (const PlainRequest* request : running_)
      units -= pool_.memory.kv_layout.units_for(request->held);
    return units;
  }

  RankWork plan_step() {
    const int before = preemptions;
    std::vector<PlainRequest*> decoding;
    for (PlainRequest* request : running_) {
      if (request->held < request->known()) decoding.push_back(request);
      request->held = request->known();
    }
    for (; spare_units() < 0; ++preemptions) {
      std::erase(decoding, running_.back());
      running_.back()->computed = running_.back()->held = 0;
      waiting_.push_front(running_.back());
      running_.pop_back();
    }
    const auto& windows = pool_.memory.kv_layout.windows;
    windowed_.assign(windows.size(), 0);
    RankWork work{.windowed_contexts = windowed_};
    for (PlainRequest* request : decoding) {
      ++work.decodes;
      work.context += ++request->computed;
      for (std::size_t i = 0; i < windows.size(); ++i)
        windowed_[i] += std::min(request->computed, windows[i].tokens);
      work.longest_context = std::max<std::int64_t>(work.longest_context, request->computed);
    }
    const auto budget = [&] { return pool_.engine.max_batch_tokens - work.decodes - work.fresh; };
    const auto add_chunk = [&](PlainRequest& request) {
      const int tokens = std::min(budget(), request.known() - request.computed);
      if (tokens > 0)
        work.add_chunk(tokens, request.computed, request.computed + tokens == request.known());
      request.computed += tokens;
    };
    for (PlainRequest* request : running_) add_chunk(*request);
    while (preemptions == before && !waiting_.empty() && budget() > 0 &&
           std::ssize(running_) < pool_.engine.max_batch_size &&
           pool_.memory.kv_layout.units_for(waiting_.front()->known()) <= spare_units()) {
      PlainRequest& request = *running_.emplace_back(waiting_.front());
      waiting_.pop_front();
      request.held = request.known();
      add_chunk(request);
    }
    return work;
  }

  const Pool& pool_;
  std::deque<PlainRequest*> waiting_;
  std::list<PlainRequest*> running_;
  std::vector<std::int64_t> windowed_;
};

std::vector<PlainRequest> through_front_end(const ScenarioSpec& scenario,
                                            const EngineTiming& timing) {
  std::vector<PlainRequest> requests;
  Instant free;
  for (RequestSource source(scenario.workload, scenario.seed); source.next_arrival() != never;) {
    const Request request = source.take();
    free = std::max(free, request.arrival) +
           seconds(timing.request_time + timing.prompt_token_time * request.input_tokens);
    requests.push_back({request, free + seconds(timing.request_latency)});
  }
  return requests;
}

void expect_plain_schedulers_times(bool stepwise) {
  const char* two_windows = "{preset: llama-3.1-8b, pattern: [{window: 100}, {window: 400}, {}]}";
  int preemptions = 0;
  for (int seed = 1; seed <= 18; ++seed) {
    const ScenarioSpec scenario = scenario_with(
        fmt::format("model: {}\nengine: {{overlap_scheduling: false, max_batch_tokens: {}, "
                    "max_batch_size: 24, kv_capacity_tokens: {}}}\n"
                    "workload: {{rate: {}, requests: 50, input_tokens: {{min: 1, max: 700}}, "
                    "output_tokens: {{min: 1, max: 150}}}}\nseed: {}",
                    seed > 12       ? two_windows
                    : seed % 2 == 0 ? "llama-3.1-8b"
                                    : "gpt-oss-120b",
                    seed % 3 == 0 ? 200 : 2048, seed % 4 < 2 ? 2500 : 50'000, 10 * seed, seed));
    const RunResult result = run(scenario, {.keep_requests = true, .stepwise = stepwise});
    const Pool& pool = result.plan.pools[0];
    std::vector<PlainRequest> requests = through_front_end(scenario, pool.engine.timing);
    PlainServer server(pool);
    server.serve(requests);

    std::vector<double> gaps;
    for (const PlainRequest& plain : requests) {
      const RequestRecord record = result.outcome.metrics.records.all().at(plain.request.id);
      ASSERT_NEAR(record.ttft.value, (plain.tokens.front() - record.arrival).value, 1e-6) << seed;
      ASSERT_NEAR(record.e2e.value, (plain.tokens.back() - record.arrival).value, 1e-6) << seed;
      for (std::size_t i = 1; i < plain.tokens.size(); ++i)
        gaps.push_back((plain.tokens[i] - plain.tokens[i - 1]).value);
    }
    EXPECT_EQ(result.outcome.metrics.measured.latency(Metric::itl).count(), std::ssize(gaps));
    EXPECT_NEAR(result.latency(Metric::itl)->p99.value / quantile(gaps, 0.99), 1, 0.005);
    EXPECT_EQ(result.outcome.metrics.requests.preemptions, server.preemptions);
    preemptions += server.preemptions;
  }
  EXPECT_GT(preemptions, 0);
}

TEST(Reference, LockstepDecodesAgreeWithAPlainScheduler) { expect_plain_schedulers_times(false); }
TEST(Reference, StepwiseDecodesAgreeWithAPlainScheduler) { expect_plain_schedulers_times(true); }

}  // namespace
}  // namespace rackcast::testing
