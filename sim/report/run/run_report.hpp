// One run as a page, and as files that other programs read: its requests and its timeline.
#pragma once

#include <string>

#include "base/io/files.hpp"
#include "sim/report/page.hpp"
#include "sim/study/services/services.hpp"

namespace rackcast {

Page run_page(const ScenarioSpec& scenario, const RunResult& result);
Page run_page(const ServicesRun& result, const Value& document);

/// Needs a result made with `keep_requests`.
void write_requests_csv(const RunResult& result, const TextSink& sink);
inline constexpr std::string_view requests_csv_header =
    "id,arrival_s,input_tokens,output_tokens,status,replica,cached_tokens,preemptions,queue_ms,"
    "ttft_ms,tpot_ms,e2e_ms";

/// Steps and transfers in the Trace Event format that Chrome and Perfetto open. A process is a
/// replica and a thread a stage. Needs a result made with `timeline_spans`.
std::string timeline_json(const RunResult& result);

}  // namespace rackcast
