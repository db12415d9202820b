// The program as its users meet it: statuses, streams and files.
#include <filesystem>

#include "base/document.hpp"
#include "base/io/table.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

const std::string small_run = "rackcast run scenarios/chat.yaml --set workload.requests=50";

Value json_from(const std::string& command) {
  const Outcome outcome = shell(command + " --format json");
  EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.err;
  return parse_json(outcome.out, command);
}

TEST(RunCommand, EveryExampleRuns) {
  int examples = 0;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("scenarios"))) {
    if (!entry.is_regular_file()) continue;
    const Value example = load_document(entry.path());
    if (example.find("cluster") == nullptr || example.find("services") != nullptr) continue;
    const Value result = json_from("rackcast run '" + entry.path().string() + "'");
    EXPECT_GT(result.find_path("requests.completed")->as_number(), 0) << entry.path();
    ++examples;
  }
  EXPECT_GE(examples, 5);
}

TEST(RunCommand, TheSameSeedGivesTheSameBytes) {
  const std::string first = shell(small_run + " --format json").out;
  EXPECT_EQ(shell(small_run + " --format json").out, first);
  EXPECT_NE(shell(small_run + " --format json --set seed=2").out, first);
}

TEST(RunCommand, TextIsPlainOffATerminalAndAMissedSloIsStillDone) {
  const Outcome outcome = shell(small_run + " --set 'slo={ttft: {p50: 1 ms}}'");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(contains(outcome.out, "SLO MISSED"));
  EXPECT_TRUE(contains(outcome.out, "Where the time goes"));
  EXPECT_EQ(outcome.out.find('\x1b'), std::string::npos);
}

TEST(RunCommand, BadInputIsStatusTwoWithItsPlace) {
  const Scratch scratch;
  const auto refusal = [&](const std::string& text) {
    const Outcome outcome = shell("rackcast run " + scratch.write("bad.yaml", text));
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    return outcome.err;
  };
  const std::string good =
      "model: qwen3-8b\ncluster: hgx-h100\nworkload: {rate: 1, input_tokens: 9, output_tokens: "
      "9}\n";
  EXPECT_TRUE(contains(refusal(good + "deploymnet: {tp: 2}"), "bad.yaml:4: deploymnet"));
  EXPECT_TRUE(contains(refusal(good + "deploymnet: {tp: 2}"), "did you mean 'deployment'"));
  EXPECT_TRUE(contains(refusal(good + "model: qwen3-32b"), "bad.yaml:4"));
  EXPECT_TRUE(contains(refusal(good + "slo: {ttft: {p99: 2}}"), "slo.ttft.p99"));
  EXPECT_TRUE(contains(refusal(good + "format: 2"), "upgrade"));
  for (const char* arguments :
       {"", "rnu", "run", "run nowhere.yaml", "run scenarios/chat.yaml --set tp", "show gpu h2000",
        "show --format xml"}) {
    EXPECT_EQ(shell(std::string("rackcast ") + arguments).status, 2) << arguments;
  }
}

TEST(RunCommand, WhatDoesNotFitIsStatusThreeWithNoLatencies) {
  const Outcome outcome =
      shell(small_run + " --set model=llama-3.1-405b --set deployment.tp=1 --format json");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.out, "");
  EXPECT_TRUE(contains(outcome.err, "smallest layout that fits"));
}

TEST(RunCommand, AFullDiskIsAFailure) { EXPECT_EQ(shell(small_run + " >/dev/full").status, 1); }

TEST(RunCommand, RequestsAndTimelineAgreeWithTheResult) {
  const Scratch scratch;
  const Value result = json_from(small_run +
                                 " --set 'deployment={prefill: {tp: 2, pp: 2}, decode: {tp: 4}}' "
                                 "--set workload.output_tokens=5" +
                                 " --requests " + scratch.path("requests.csv") + " --timeline " +
                                 scratch.path("timeline.json"));
  const Table requests = read_table(scratch.path("requests.csv"));
  double ttft = 0;
  for (std::size_t row = 0; row < requests.rows.size(); ++row)
    ttft += requests.number(row, requests.column("ttft_ms"));
  EXPECT_NEAR(ttft / 50, result.find_path("ttft_ms.mean")->as_number(), 1e-3);

  std::map<std::string, int> slices;
  const Value timeline = load_document(scratch.path("timeline.json"));
  for (const Value& event : timeline.at("traceEvents").items())
    ++slices[event.at("name").as_text()];
  EXPECT_EQ(slices["kv transfer"], 50);
  EXPECT_EQ(slices["prefill"], 2 * slices["pipeline send"]);
  EXPECT_EQ(slices["decode"], result.at("pools").items()[1].at("steps").as_number());
  EXPECT_GT(slices["tensor_collectives"], 0);
}

TEST(RunCommand, ARealTraceRunsToTheEndOnEveryKindOfLayout) {
  SKIP_WITHOUT_SHARED();
  for (const char* layout :
       {"deployment={tp: 8}'", "deployment={tp: 4, pp: 2}'", "deployment={tp: 4, cp: 2}'",
        "deployment={dp: 16, ep: 16}' --set model=deepseek-r1"}) {
    const Value result =
        json_from("rackcast run scenarios/chat.yaml --set precision=null --set 'workload={trace: " +
                  shared_path("samples/traces/azure_2023_conv.csv") + "}' --set '" + layout);
    EXPECT_EQ(result.find_path("requests.completed")->as_number(), 19'366) << layout;
  }
}

TEST(ShowCommand, PrintsPresetsAsUnderstood) {
  EXPECT_NEAR(json_from("rackcast show model deepseek-r1").at("active_parameters").as_number(),
              37e9, 1e9);
  EXPECT_EQ(json_from("rackcast show cluster hgx-h200 --nodes 3").at("gpus").as_number(), 24);
  EXPECT_EQ(json_from("rackcast show").at("engine").items().size(), 5);
}

TEST(Help, EveryCommandHasAnExample) {
  for (const std::string command :
       {"run", "sweep", "size", "shapes", "fit", "validate", "show", "init"}) {
    EXPECT_TRUE(
        contains(shell("rackcast " + command + " --help").out, "Example:\n  rackcast " + command));
  }
}

TEST(Formats, FilesOfEveryVersionStillOpen) {
  const Value with_profile = json_from("rackcast run tests/formats/scenario-1.yaml");
  const Value without = json_from("rackcast run tests/formats/scenario-1.yaml --set profile=null");
  EXPECT_NE(with_profile.find_path("tpot_ms.mean")->as_number(),
            without.find_path("tpot_ms.mean")->as_number());

  const std::function<void(const Value&, const Value&)> has_fields = [&](const Value& old,
                                                                         const Value& now) {
    if (!old.is_map()) return;
    for (const auto& [key, value] : old.entries()) {
      if (!value.is_null()) has_fields(value, now.at(key));
    }
  };
  EXPECT_EQ(error_of([&] {
              has_fields(load_document(source_path("tests/formats/result-1.json")), with_profile);
            }),
            "");
}

}  // namespace
}  // namespace rackcast::testing
