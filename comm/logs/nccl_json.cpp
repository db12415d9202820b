// The JSON report of nccl-tests, as its src/util.cu writes it.
#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/text.hpp"
#include "comm/logs/nccl_log_runs.hpp"
#include "topologies/cluster_spec.hpp"

namespace rackcast {
namespace {

/// A process lists only the first of its GPUs.
void read_devices(const Value& config, LogRun& run) {
  const auto count = [](const Value& map, std::string_view key, int least) {
    return map.find(key) != nullptr ? map.at(key).as_int(least, max_cluster_gpus) : least;
  };
  const double per_process = 1.0 * count(config, "nthreads", 1) * count(config, "ngpus", 1);
  const std::vector<Value>& devices = config.at("devices").items();
  if (per_process > 256) config.fail("lists more than 256 GPUs in a process");
  for (const Value& device : devices) {
    const int first = device.at("rank").as_int(0, max_cluster_gpus);
    for (int next = 0; next < per_process - first % static_cast<int>(per_process); ++next) {
      run.ranks[first + next] = {count(device, "group", 0), device.at("hostname").as_text(),
                                 count(device, "device", 0) + next};
    }
    run.device = trim(device.at("device_info").as_text());
  }
}

LogRow read_result(const Value& result, LogRun& run) {
  const Value& timed = result.at("out_of_place");
  const Value& in_place = result.or_null("in_place");
  const auto wrong = [](const Value& side) {
    return side.find("nwrong") != nullptr ? side.at("nwrong").as_number(0) : 0;
  };
  run.has_cpu_times = timed.find("time") == nullptr;
  const double size = result.at("size").as_number(0, 1e15);
  return {
      .line = result.place().line,
      .size = size,
      .shards =
          shards_of(size, result.at("count").as_number(0), result.at("type").as_text()).value_or(1),
      .reduction = std::string(trim(result.at("redop").as_text())),
      .rooted = trim(result.at("root").as_text()) != "-1",
      .time_us = timed.at(run.has_cpu_times ? "cpu_time" : "time").as_number(0),
      .algorithm_bandwidth = timed.at("alg_bw").as_number(0),
      .bus_bandwidth = timed.at("bus_bw").as_number(0),
      .checked = timed.find("nwrong") != nullptr,
      .checked_in_place = in_place.find("nwrong") != nullptr,
      .wrong = std::max(wrong(timed), wrong(in_place))};
}

}  // namespace

bool is_nccl_json(const std::string& path) {
  LineReader reader(path);
  for (std::string_view line; reader.next(line);) {
    if (line.find(R"("out_of_place")") != std::string_view::npos) return true;
  }
  return false;
}

LogRun read_json_run(const std::string& path) {
  const Value report = parse_json(read_text(path), path);
  LogRun run;
  if (const Value* words = report.find("args"); words != nullptr && !words->items().empty())
    run.name = file_name(words->items().front().as_text());
  read_devices(report.at("config"), run);
  for (const Value& result : report.at("results").items()) {
    LogRow row = read_result(result, run);
    if (row.size > 0 && row.time_us > 0) run.rows.push_back(std::move(row));
  }
  const Value* wrong = report.find_path("out_of_bounds.count");
  run.failed = wrong != nullptr && wrong->as_number() > 0;
  return run;
}

}  // namespace rackcast
