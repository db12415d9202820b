// One run for the terminal, and its requests as CSV.
#pragma once

#include <string>

#include "base/io/files.hpp"
#include "sim/study/run_result.hpp"

namespace rackcast {

std::string run_text(const ScenarioSpec& scenario, const RunResult& result, bool colour = false);

/// Needs a result made with `keep_requests`.
void write_requests_csv(const RunResult& result, const TextSink& sink);
inline constexpr std::string_view requests_csv_header =
    "id,arrival_s,input_tokens,output_tokens,status,replica,cached_tokens,preemptions,queue_ms,"
    "ttft_ms,tpot_ms,e2e_ms";

}  // namespace rackcast
