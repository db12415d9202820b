#include "calibrate/journal.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <iterator>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/io/table.hpp"
#include "base/text.hpp"

namespace rackcast::bench {
namespace {

constexpr int format_version = 1;
constexpr std::string_view manifest_file = "calibration.yaml";
constexpr std::string_view cluster_file = "cluster.yaml";
constexpr std::string_view discovered_file = "survey/discovered.yaml";

constexpr TableFile gemm_file{"gemm.csv",
                              "op,gpu,engine,dtype,m,n,k,latency_us,batch,cold_weights,"
                              "quantises_input,where,rank,spread,samples,format"};
constexpr TableFile memory_file{"memory.csv",
                                "op,gpu,engine,bytes,latency_us,where,rank,spread,samples,format"};
constexpr TableFile launch_file{"launch.csv",
                                "op,gpu,engine,latency_us,where,rank,spread,samples,format"};
constexpr TableFile collectives_file{
    "collectives.csv",
    "op,cluster,library,nodes,gpus,bytes,latency_us,siblings,spread,samples,format"};
/// In a folder of its own, since its pairs overlap in time in a way that `fit` does not model.
constexpr TableFile links_file{"survey/links.csv",
                               "op,library,where,bytes,latency_us,spread,samples,format"};

using Cells = std::map<std::string_view, std::string>;

/// What tells a row from the others: all its cells but the results.
std::string key_of(const TableFile& file, const Cells& cells) {
  std::string key(file.name);
  for (const std::string_view column : split(file.header, ',')) {
    if (column == "latency_us" || column == "spread" || column == "samples" || column == "rank") {
      continue;
    }
    key += ',' + cells.at(column);
  }
  return key;
}

const TableFile& file_of(const KernelTask& task) {
  if (task.kind == KernelTask::Kind::gemm) return gemm_file;
  return task.kind == KernelTask::Kind::memory_copy ? memory_file : launch_file;
}

std::string bytes_in(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError({path}, fmt::format("cannot be read: {}", std::strerror(errno)));
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

struct Journal::Row {
  TableFile file;
  Cells cells;  ///< May hold more than the file's columns.
};

Journal::Journal(std::string folder, Subject subject, Layout layout)
    : folder_(std::move(folder)), subject_(std::move(subject)), layout_(std::move(layout)) {
  if (is_file(folder_)) throw InputError({folder_}, "is a file; give -o a folder");
  const bool resumes = is_file(path(manifest_file));
  if (resumes && to_yaml(load_document(path(manifest_file))) != manifest()) {
    throw InputError({path(manifest_file)},
                     "this folder holds measurements of another back end, GPU or number of ranks; "
                     "give -o a new folder, or start the run as that file describes");
  }
  for (const TableFile& file :
       {gemm_file, memory_file, launch_file, collectives_file, links_file}) {
    if (!is_file(path(file.name))) continue;
    if (!resumes) {
      throw InputError({path(file.name)},
                       fmt::format("exists without {}; give -o a new folder", manifest_file));
    }
    load(file);
  }
}

void Journal::load(const TableFile& table) {
  const auto [file, header] = table;
  const std::string text = bytes_in(path(file));
  const std::size_t whole = text.rfind('\n') + 1;  // Zero where there is no line end.
  whole_bytes_[file] = whole;
  const std::vector<std::string_view> columns = split(header, ',');
  const std::vector<std::string_view> lines = split(std::string_view(text).substr(0, whole), '\n');
  for (int i = 0; i + 1 < std::ssize(lines); ++i) {
    const std::vector<std::string_view> texts = split(lines[i], ',');
    Cells cells;
    for (std::size_t c = 0; c < std::min(columns.size(), texts.size()); ++c) {
      cells[columns[c]] = texts[c];
    }
    const double latency = parse_number(cells["latency_us"]).value_or(0);
    if (i == 0 ? lines[i] != header : texts.size() != columns.size() || latency <= 0) {
      throw InputError({path(file), i + 1},
                       "is not as this program wrote it, so rows cannot be added; move the file "
                       "away to measure its rows again");
    }
    if (i > 0) recorded_[key_of(table, cells)] = microseconds(latency);
  }
}

std::optional<Duration> Journal::find(const Stage& stage, const Job& job) const {
  const Row row = row_of(stage, job);
  const auto found = recorded_.find(key_of(row.file, row.cells));
  return found == recorded_.end() ? std::nullopt : std::optional(found->second);
}

void Journal::open() const {
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (error) throw InputError({folder_}, fmt::format("cannot be made: {}", error.message()));
  write_file(path(manifest_file), manifest());
  for (const auto& [file, bytes] : whole_bytes_) std::filesystem::resize_file(path(file), bytes);
}

void Journal::append(const Stage& stage, const Job& job, const Timing& timing, int rank) {
  Row row = row_of(stage, job);
  row.cells["latency_us"] = number_text(in_us(timing.median), 5);
  row.cells["spread"] = number_text(timing.spread, 2);
  row.cells["samples"] = std::to_string(timing.samples);
  row.cells["rank"] = std::to_string(rank);
  std::vector<std::string> cells;
  for (const std::string_view column : split(row.file.header, ',')) {
    cells.push_back(row.cells.at(column));
  }

  const std::filesystem::path target = path(row.file.name);
  std::ofstream& file = open_files_[row.file.name];
  std::string text = csv_line(cells);
  if (!file.is_open()) {
    std::filesystem::create_directories(target.parent_path());
    file.open(target, std::ios::app | std::ios::binary);
    if (whole_bytes_[row.file.name] == 0) text = fmt::format("{}\n{}", row.file.header, text);
  }
  if (!(file << text << std::flush)) {
    throw std::runtime_error(
        fmt::format("cannot write {}: {}", target.string(), std::strerror(errno)));
  }
  recorded_[key_of(row.file, row.cells)] = timing.median;
}

bool Journal::write_cluster(const std::string& text) const {
  const std::string usable = path(cluster_file);
  const std::string copy = path(discovered_file);
  const bool edited = is_file(usable) && !(is_file(copy) && bytes_in(copy) == bytes_in(usable));
  std::filesystem::create_directories(std::filesystem::path(copy).parent_path());
  write_file(copy, text);
  if (!edited) write_file(usable, text);
  return !edited;
}

std::string Journal::where(const Stage& stage, const Job& job) const {
  std::vector<std::string> names;
  if (stage.is_survey()) {
    for (const int gpu : stage.groups.at(*job.group)) names.push_back(layout_.name_of_gpu(gpu));
  }
  return join(names, " ");
}

std::string Journal::path(std::string_view name) const {
  return (std::filesystem::path(folder_) / name).string();
}

Journal::Row Journal::row_of(const Stage& stage, const Job& job) const {
  using std::to_string;
  Cells cells{{"gpu", subject_.gpu},         {"engine", subject_.engine},
              {"cluster", subject_.cluster}, {"library", subject_.library},
              {"where", where(stage, job)},  {"format", to_string(format_version)}};
  if (const auto* task = std::get_if<CollectiveTask>(&job.task)) {
    cells.insert({{"op", std::string(name_of(task->op))},
                  {"nodes", to_string(stage.group_nodes)},
                  {"gpus", to_string(stage.groups.front().size())},
                  {"bytes", to_string(task->bytes)},
                  {"siblings", to_string(job.group ? 1 : stage.groups.size())}});
    return {stage.is_survey() ? links_file : collectives_file, std::move(cells)};
  }
  const auto& task = std::get<KernelTask>(job.task);
  cells.insert({{"op", std::string(op_of(task))},
                {"dtype", std::string(traits_of(task.shape.type).name)},
                {"m", to_string(task.shape.m)},
                {"n", to_string(task.shape.n)},
                {"k", to_string(task.shape.k)},
                {"batch", to_string(task.shape.batch)},
                {"cold_weights", "true"},
                {"quantises_input", "false"},
                {"bytes", to_string(task.bytes)}});
  return {file_of(task), std::move(cells)};
}

std::string Journal::manifest() const {
  return to_yaml(Value::map({{"format", format_version},
                             {"engine", subject_.engine},
                             {"gpu", subject_.gpu},
                             {"nodes", layout_.nodes()},
                             {"gpus_per_node", layout_.per_node()}}));
}

}  // namespace rackcast::bench
