#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/io/files.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"

namespace rackcast {
namespace {

constexpr std::string_view starter_scenario =
    R"(# A rackcast scenario. `rackcast run`, `sweep` and `size` all read it.
# `rackcast show` lists the presets. Paths are relative to this file.
format: 1

model: llama-3.1-70b            # a preset, or a Hugging Face folder or config.json
precision: fp8                  # or {weights: nvfp4, kv: fp8}; by default the checkpoint's
engine: {preset: vllm}          # or sglang, trtllm; add max_batch_tokens and other settings
# profile: our-cluster.yaml     # your own measurements, from `rackcast fit`

workload:
  rate: 8                       # requests a second; or `concurrency: 64`
  input_tokens: {median: 1000, p99: 8000}   # log-normal; or {min: 800, max: 1000}; or a number
  output_tokens: {median: 200, p99: 1000}
# workload: {trace: requests.csv}           # in place of the above: replay your own traffic

slo:                            # also itl and e2e; the mean or any percentile
  ttft: {p99: 2 s}
  tpot: {p99: 50 ms}

# What `run` simulates.
cluster: hgx-h200               # or {preset: hgx-h200, nodes: 2}, or a topology dump
deployment: {replicas: 2, tp: 4}   # also pp, cp, dp, ep; or {prefill: {...}, decode: {...}}

# What `sweep` varies.
sweep:
  deployment.tp: [2, 4, 8]
  workload.rate: [4, 8, 16]

# What `size` chooses among. Remove `deployment` to let it choose the layout too.
candidates: [hgx-h200, hgx-b200]
)";

/// The line by which editors find the schema, where one is installed with this program.
std::string schema_line() {
  std::error_code unknown;
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path();
  for (const char* place : {"../share/rackcast", "."}) {
    const std::string schema = (folder / place / "scenario.schema.json").lexically_normal();
    if (is_file(schema)) return "# yaml-language-server: $schema=" + schema + "\n";
  }
  return {};
}

/// Creating the file and checking that there is none are one step, so nothing is ever replaced.
void write_new_file(const std::string& path, std::string_view content) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0 && errno == EEXIST) {
    throw InputError({path},
                     "exists already and is left as it is; name a new file, as in `rackcast init "
                     "chat.yaml`");
  }
  if (file < 0)
    throw InputError({path}, "cannot be made: " + std::generic_category().message(errno));
  ::close(file);
  try {
    write_file(path, content);
  } catch (const std::exception&) {
    ::unlink(path.c_str());
    throw;
  }
}

int write_starter(const Arguments& arguments) {
  const std::string path = arguments.value("FILE").value_or("scenario.yaml");
  const std::string text = schema_line() + std::string(starter_scenario);
  if (path == "-") {
    print(text);
    return 0;
  }
  write_new_file(path, text);
  print_as(arguments.format, Value::map({{"file", path}}),
           [&] { return "Wrote " + path + ". Edit it, then: rackcast run " + path + "\n"; });
  return 0;
}

}  // namespace

Command init_command() {
  return {"init",
          "Write a commented scenario to start from",
          "rackcast init chat.yaml",
          {{"FILE", "A new file (default: scenario.yaml), or - for standard output"}},
          write_starter};
}

}  // namespace rackcast
