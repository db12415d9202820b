// `show trace`, and the two lines of it that every report repeats.
#include <fmt/core.h>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

class ShowTrace : public ::testing::Test {
 protected:
  /// One request each second for four minutes, and two more in each second of the third minute.
  ShowTrace() {
    std::string log = "sent,input_tokens,output_tokens,cached_tokens,session_id\n0,0,0,0,x\n";
    for (int second = 0; second <= 240; ++second) {
      for (int extra = 0; extra < (second / 60 == 2 ? 3 : 1); ++extra)
        log += fmt::format("{},200,10,50,u{}\n", 1000 * second + 300 * extra, second % 4);
    }
    scratch_.write("log.csv", log);
    scratch_.write("s.yaml", R"(
model: llama-3.1-8b
cluster: hgx-h200
workload: {trace: log.csv, time_unit: ms, columns: {arrival: sent}}
slo: {ttft: {p99: 1 s}}
sweep: {seed: [1, 2]}
candidates: [{cluster: hgx-h200, deployment: {tp: 1}}]
)");
  }

  Outcome here(const std::string& command) const {
    return shell("cd '" + scratch_.path("") + "' && " + command);
  }

  Scratch scratch_;
};

TEST_F(ShowTrace, PrintsWhatWasUnderstood) {
  const Value trace = parse_json(here("rackcast show trace s.yaml --format json").out, "");
  const auto figure = [&](std::string_view path) { return trace.find_path(path)->as_number(); };
  EXPECT_EQ(trace.find_path("columns.arrival")->as_text(), "sent");
  EXPECT_EQ(figure("requests"), 361);
  EXPECT_EQ(figure("span_s"), 240);
  EXPECT_EQ(figure("rate_over_time.period_s"), 15);
  EXPECT_EQ(figure("rate_over_time.requests_per_s.8"), 3);
  EXPECT_NEAR(figure("busiest_window.start_s"), 120, 1);
  EXPECT_NEAR(figure("busiest_window.requests_per_s"), 3, 0.02);
  EXPECT_EQ(figure("input_tokens.p99"), 200);
  EXPECT_EQ(figure("sessions"), 4);
  EXPECT_EQ(figure("possible_reuse_share"), 0.25);
  EXPECT_EQ(figure("left_out.0.first_line"), 2);

  const std::string command = "rackcast show trace log.csv --set workload.columns.arrival=sent";
  EXPECT_TRUE(contains(here(command).err, "workload.time_unit"));
  EXPECT_TRUE(contains(here(command + " --set workload.time_unit=ms").out,
                       "1 row with zero tokens (failed requests), the first on line 2"));
}

TEST_F(ShowTrace, EveryReportRepeatsIt) {
  for (const std::string command : {"run", "sweep", "size", "shapes"}) {
    const std::string text = here("rackcast " + command + " s.yaml --html r.html").out;
    for (const std::string& report : {text, read_text(scratch_.path("r.html"))}) {
      EXPECT_TRUE(contains(report, "Trace log.csv: 361 requests of 4 sessions in 240 s"))
          << command;
      EXPECT_TRUE(contains(report, "Read as CSV from sent in ms, input_tokens")) << command;
    }
  }
}

}  // namespace
}  // namespace rackcast::testing
