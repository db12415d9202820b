#include "sim/study/size/question/load_sample.hpp"

#include <algorithm>

#include "sim/workload/trace.hpp"

namespace rackcast {

LoadSample sample_load(const Workload& workload) {
  constexpr std::int64_t made_up_requests = 100'000;
  constexpr Duration minute = seconds(60);
  const Workload played = workload.replay ? without_length(workload) : without_end(workload);
  const std::int64_t most = workload.replay ? played.requests : made_up_requests;
  LoadSample sample{
      std::vector<LoadSample::Class>(std::max<std::size_t>(1, workload.class_names.size()))};
  RequestSource source(played, 1);
  double input = 0;
  double repeated = 0;
  std::deque<Instant> last_minute;
  std::size_t busiest = 0;
  for (; sample.requests < most && source.next_arrival() != never; ++sample.requests) {
    const Request request = source.take();
    source.finished(request, request.arrival);
    LoadSample::Class& own =
        sample.classes[workload.class_names.empty() ? 0 : request.request_class];
    own.input_tokens.add(request.input_tokens);
    own.output_tokens.add(request.output_tokens);
    input += request.input_tokens;
    repeated += std::max({request.cached_tokens, request.history_tokens, request.common_tokens});
    if (!workload.keeps_trace_times()) continue;
    last_minute.push_back(request.arrival);
    while (request.arrival - last_minute.front() >= minute) last_minute.pop_front();
    busiest = std::max(busiest, last_minute.size());
  }
  sample.repeated_share = repeated / std::max(1.0, input);
  if (!workload.replay) return sample;
  const Trace& trace = *workload.replay->trace;
  sample.repeated_share =
      std::max(sample.repeated_share, trace.survey.reusable_tokens / trace.summary.input_tokens);
  if (const auto rate = workload.offered_rate();
      rate && busiest > 0 && workload.cycle().value().length > minute)
    sample.peak_ratio = static_cast<double>(busiest) / minute.value / *rate;
  return sample;
}

}  // namespace rackcast
