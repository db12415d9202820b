// Nothing is lost and nothing is leaked.
#include <fmt/core.h>

#include "base/io/files.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

class Safety : public ::testing::Test {
 protected:
  Safety() {
    std::string gemm = "op,gpu,engine,dtype,m,n,k,latency_us\n";
    for (int m = 1; m <= 2048; m *= 2)
      gemm += fmt::format("gemm,h200,vllm,bf16,{},4096,4096,{}\n", m, 11 + m / 20.0);
    scratch_.write("gemm.csv", gemm);
    scratch_.write("trace.csv",
                   "arrival_s,input_tokens,output_tokens\n0,100,10\n1.5,100,10\n3,100,10\n");
    scratch_.write("ours.yaml", "{preset: hgx-h200, discovered: {hosts: [{name: secret-host-7}]}}");
    scratch_.write("quotes.yaml", R"(
model: llama-3.1-8b
cluster: ours.yaml
workload: {trace: trace.csv}
slo: {ttft: {p99: 1 s}}
sweep: {seed: [1, 2]}
candidates:
  - {name: VendorA, cluster: ours.yaml, deployment: {tp: 1}, prices: {server: 287654 USD, source: QUOTE-A}}
  - {name: VendorB, cluster: hgx-b200, deployment: {tp: 1}, prices: {server: 412345 USD, source: QUOTE-B}}
)");
  }

  Outcome here(const std::string& command) const {
    return shell("cd '" + scratch_.path("") + "' && " + command);
  }
  std::string every_file() const { return here("find . -type f | sort | xargs md5sum").out; }
  void expect_none_of(const std::string& file, std::initializer_list<std::string> secrets) const {
    const std::string text = read_text(scratch_.path(file));
    EXPECT_GT(text.size(), 100U) << file;
    for (const std::string& secret : secrets)
      EXPECT_EQ(text.find(secret), std::string::npos) << secret << " is in " << file;
  }

  const Scratch scratch_;
};

TEST_F(Safety, NoOutputReplacesAnInputAnotherOutputOrMeasurements) {
  ASSERT_EQ(here("ln -s trace.csv soft.csv && ln trace.csv hard.csv && cp gemm.csv other.csv && ln "
                 "-s . loop")
                .status,
            0);
  const std::string before = every_file();
  for (const char* command :
       {"run quotes.yaml --requests trace.csv", "run quotes.yaml --requests soft.csv",
        "run quotes.yaml --html hard.csv", "run quotes.yaml --timeline loop/ours.yaml",
        "run quotes.yaml --html x --timeline loop/x", "run quotes.yaml --requests other.csv",
        "fit gemm.csv -o gemm.csv", "fit gemm.csv -o other.csv",
        "size quotes.yaml --scenario quotes.yaml", "size quotes.yaml --html x --xlsx ./x",
        "size quotes.yaml --acceptance $PWD/trace.csv", "sweep quotes.yaml -o trace.csv",
        "sweep quotes.yaml -o x --html x.partial", "validate gemm.csv --html gemm.csv",
        "show cluster ours.yaml --svg ours.yaml", "shapes quotes.yaml --html quotes.yaml"}) {
    const Outcome outcome = here(std::string("rackcast ") + command);
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_TRUE(contains(outcome.err, "would replace")) << command;
    EXPECT_EQ(every_file(), before) << command;
  }
}

TEST_F(Safety, AnEarlierResultMayBeReplaced) {
  for (const std::string command :
       {"run quotes.yaml --requests r.csv --html r.html", "sweep quotes.yaml -o points.csv"}) {
    const Outcome outcome = here(fmt::format("rackcast {0} && rackcast {0}", command));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
}

TEST_F(Safety, AFitOfNothingIsAnErrorAndLeavesTheProfile) {
  ASSERT_EQ(here("rackcast fit gemm.csv -o p.yaml").status, 0);
  scratch_.write("empty.csv", "op,gpu,engine,dtype,m,n,k,latency_us\n");
  scratch_.write("unknown.csv",
                 "op,gpu,engine,dtype,m,n,k,latency_us\nwarp_drive,h200,vllm,bf16,1,1,1,5\n");
  const std::string before = every_file();
  for (const std::string tables : {"gemm.csv --where gpu=h200x", "empty.csv", "unknown.csv"}) {
    EXPECT_EQ(here("rackcast fit -o p.yaml " + tables).status, 2) << tables;
    EXPECT_EQ(every_file(), before) << tables;
  }
}

TEST_F(Safety, AReportThatUsesNoQuoteHoldsNone) {
  for (const std::string command : {"run", "sweep", "shapes"}) {
    ASSERT_EQ(here("rackcast " + command + " $PWD/quotes.yaml --html r.html").status, 0) << command;
    expect_none_of("r.html", {"287654", "QUOTE-", "Vendor", "secret-host", scratch_.path("")});
  }
}

TEST_F(Safety, FilesForOthersHoldNoPathOrHostAndStillWork) {
  ASSERT_EQ(
      here("mkdir out && rackcast size $PWD/quotes.yaml --acceptance out/a.yaml --scenario "
           "out/s.yaml "
           "--html out/r.html --format json > j.json && cp ours.yaml cluster.yaml && "
           "rackcast fit $PWD/gemm.csv -o p.yaml && rackcast validate $PWD/gemm.csv --html v.html")
          .status,
      0);
  for (const char* file : {"out/a.yaml", "out/s.yaml", "out/r.html", "j.json", "p.yaml", "v.html"})
    expect_none_of(file, {"secret-host", scratch_.path("")});
  expect_none_of("out/a.yaml", {"287654", "QUOTE-"});
  EXPECT_TRUE(
      shell("cd / && rackcast run " + scratch_.path("out/s.yaml")).out.starts_with("SLO met"));
}

TEST_F(Safety, ControlCharactersInNamesNeverReachTheTerminal) {
  scratch_.write(
      "escape.csv",
      "arrival_s,input_tokens,output_tokens,class\n0,100,10,\"a\x1b[31m\nforged\"\n1,100,10,b\n");
  const std::string name = R"("x\e[2J\nforged")";
  scratch_.write("names.yaml", fmt::format(R"(
name: {0}
model: {{preset: llama-3.1-8b, name: {0}}}
cluster: {{preset: hgx-h200, name: {0}, gpu: {{preset: h200, name: {0}}}}}
workload: {{trace: escape.csv}}
slo: {{ttft: {{p99: 1 s}}}}
sweep: {{model.name: [{0}, b]}}
candidates: [{{name: {0}, cluster: hgx-h200, deployment: {{tp: 1}}, prices: {{own: 1 USD/h, date: {0}, note: {0}}}}}]
)",
                                           name));
  scratch_.write("cluster.yaml", "{preset: hgx-h200, name: " + name + "}");
  scratch_.write("model.yaml", "{preset: llama-3.1-8b, name: " + name + "}");
  scratch_.write("wrong.yaml", "{" + name + ": 1}");
  for (const std::string command :
       {"run names.yaml", "sweep names.yaml", "size names.yaml", "shapes names.yaml",
        "show cluster cluster.yaml", "show model model.yaml", "run wrong.yaml"}) {
    const Outcome outcome = here("rackcast " + command);
    const std::string shown = outcome.out + outcome.err;
    EXPECT_TRUE(contains(shown, "forged")) << command;
    EXPECT_FALSE(contains(shown, "\x1b")) << command;
    EXPECT_FALSE(contains(shown, "\nforged")) << command;
  }
}

TEST_F(Safety, WhatWouldExhaustMemoryIsRefusedByALimit) {
  for (const auto& [options, limit] : {std::pair{"--set deployment.replicas=1000000", "262,144"},
                                       {"--set 'workload={rate: 1e6, requests: 1e9, input_tokens: "
                                        "5, output_tokens: 5}' --requests r.csv",
                                        "200,000,000"}}) {
    const Outcome outcome = here(std::string("rackcast run quotes.yaml ") + options);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_TRUE(contains(outcome.err, limit));
  }
}

}  // namespace
}  // namespace rackcast::testing
