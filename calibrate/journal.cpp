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

struct TableFile {
  std::string_view name;
  std::string_view header;
};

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
constexpr TableFile attention_file{
    "attention.csv",
    "op,gpu,engine,dtype,kv_dtype,heads,kv_heads,head_dim,batch,length,cached,causal,latency_us,"
    "rank,spread,samples,format"};
constexpr TableFile exchange_file{
    "exchange.csv",
    "op,cluster,library,nodes,gpus,dtype,hidden,experts,top_k,tokens,imbalance,latency_us,spread,"
    "samples,format"};
/// In a folder of its own, since its pairs overlap in time in a way that `fit` does not model.
constexpr TableFile links_file{"survey/links.csv",
                               "op,library,where,bytes,latency_us,spread,samples,format"};

using Cells = std::map<std::string_view, std::string>;

const TableFile& file_of(const Stage& stage, const Job& job) {
  if (std::holds_alternative<ExchangeTask>(job.task)) return exchange_file;
  const auto* kernel = std::get_if<KernelTask>(&job.task);
  if (kernel == nullptr) return stage.is_survey ? links_file : collectives_file;
  if (kernel->kind == KernelKind::gemm) return gemm_file;
  if (kernel->kind == KernelKind::attention) return attention_file;
  return kernel->kind == KernelKind::memory_copy ? memory_file : launch_file;
}

std::string line_of(const TableFile& table, const Cells& cells) {
  std::vector<std::string> line;
  for (const std::string_view column : split(table.header, ',')) line.push_back(cells.at(column));
  return csv_line(line);
}

/// What tells a row from the others: all its cells but the results.
std::string key_of(const TableFile& table, Cells cells) {
  for (const char* result : {"latency_us", "spread", "samples", "rank"}) cells[result].clear();
  return std::string(table.name) + line_of(table, cells);
}

std::string bytes_in(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError({path}, fmt::format("cannot be read: {}", std::strerror(errno)));
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Adds the table's rows to `recorded` and gives their bytes; a killed run may leave half of one
/// more.
std::size_t load_rows(const std::string& path, const TableFile& table,
                      std::map<std::string, Duration>& recorded) {
  const std::string text = bytes_in(path);
  const std::vector<std::string_view> columns = split(table.header, ',');
  const std::vector<std::string_view> lines = split(text, '\n');
  for (int i = 0; i + 1 < std::ssize(lines); ++i) {
    const std::vector<std::string_view> texts = split(lines[i], ',');
    Cells cells;
    for (std::size_t c = 0; c < std::min(columns.size(), texts.size()); ++c)
      cells[columns[c]] = texts[c];
    const double latency = parse_number(cells["latency_us"]).value_or(0);
    if (i == 0 ? lines[i] != table.header : texts.size() != columns.size() || latency <= 0) {
      throw InputError({path, i + 1},
                       "is not as this program wrote it, so rows cannot be added; move the file "
                       "away to measure its rows again");
    }
    if (i > 0) recorded[key_of(table, cells)] = microseconds(latency);
  }
  return text.rfind('\n') + 1;  // Zero where there is no line end.
}

}  // namespace

Journal::Journal(std::string folder, Subject subject, Layout layout)
    : folder_(std::move(folder)), subject_(std::move(subject)), layout_(std::move(layout)) {
  if (is_file(folder_)) throw InputError({folder_}, "is a file; give -o a folder");
  const std::string manifest_file = path("calibration.yaml");
  const std::string manifest = to_yaml(Value::map({{"format", format_version},
                                                   {"engine", subject_.engine},
                                                   {"gpu", subject_.gpu},
                                                   {"nodes", layout_.nodes()},
                                                   {"gpus_per_node", layout_.per_node()}}));
  const bool resumes = is_file(manifest_file);
  if (resumes && to_yaml(load_document(manifest_file)) != manifest) {
    throw InputError({manifest_file},
                     "this folder holds measurements of another back end, GPU or number of ranks; "
                     "give -o a new folder, or start the run as that file describes");
  }
  std::map<std::string, std::size_t> whole_rows;
  for (const auto& table : {gemm_file, memory_file, launch_file, attention_file, collectives_file,
                            exchange_file, links_file}) {
    const std::string file = path(table.name);
    if (!is_file(file)) continue;
    if (!resumes) throw InputError({file}, "exists without calibration.yaml; give -o a new folder");
    whole_rows[file] = load_rows(file, table, recorded_);
  }
  std::error_code error;
  std::filesystem::create_directories(path("survey"), error);
  if (error) throw InputError({folder_}, "cannot be made: " + error.message());
  write_file(manifest_file, manifest);
  for (const auto& [file, bytes] : whole_rows) std::filesystem::resize_file(file, bytes);
}

std::optional<Duration> Journal::find(const Stage& stage, const Job& job) const {
  const auto found = recorded_.find(key_of(file_of(stage, job), cells_of(stage, job)));
  return found == recorded_.end() ? std::nullopt : std::optional(found->second);
}

void Journal::append(const Stage& stage, const Job& job, const Timing& timing, int rank) {
  Cells cells = cells_of(stage, job);
  cells.insert({{"latency_us", number_text(in_us(timing.median), 5)},
                {"spread", number_text(timing.spread, 2)},
                {"samples", std::to_string(timing.samples)},
                {"rank", std::to_string(rank)}});
  const TableFile& table = file_of(stage, job);
  const std::string target = path(table.name);
  std::ofstream& file = open_files_[table.name];
  if (!file.is_open()) file.open(target, std::ios::app | std::ios::ate | std::ios::binary);
  if (file.tellp() == 0) file << table.header << '\n';
  if (!(file << line_of(table, cells) << std::flush))
    throw std::runtime_error(fmt::format("cannot write {}: {}", target, std::strerror(errno)));
  recorded_[key_of(table, cells)] = timing.median;
}

bool Journal::write_cluster(const std::string& text) const {
  const std::string usable = path("cluster.yaml");
  const std::string copy = path("survey/discovered.yaml");
  const bool edited = is_file(usable) && !(is_file(copy) && bytes_in(copy) == bytes_in(usable));
  write_file(copy, text);
  if (!edited) write_file(usable, text);
  return !edited;
}

std::string Journal::where(const Stage& stage, const Job& job) const {
  if (!stage.is_survey) return {};
  std::vector<std::string> names;
  for (const int gpu : stage.groups.at(*job.group)) names.push_back(layout_.name_of_gpu(gpu));
  return join(names, " ");
}

std::string Journal::path(std::string_view name) const {
  return (std::filesystem::path(folder_) / name).string();
}

Cells Journal::cells_of(const Stage& stage, const Job& job) const {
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
    return cells;
  }
  if (const auto* task = std::get_if<ExchangeTask>(&job.task)) {
    cells.insert({{"op", std::string(task->op())},
                  {"nodes", to_string(stage.group_nodes)},
                  {"gpus", to_string(stage.groups.front().size())},
                  {"dtype", std::string(task->dtype())},
                  {"hidden", to_string(task->shape.hidden)},
                  {"experts", to_string(task->shape.experts)},
                  {"top_k", to_string(task->shape.top_k)},
                  {"tokens", to_string(task->tokens)},
                  {"imbalance", number_text(task->imbalance)}});
    return cells;
  }
  const auto& task = std::get<KernelTask>(job.task);
  if (const AttentionShape& shape = task.attention; task.kind == KernelKind::attention) {
    const bool decodes = shape.queries == 1;
    cells["engine"] = "cudnn";
    cells.insert({{"dtype", "bf16"},
                  {"kv_dtype", "bf16"},
                  {"heads", to_string(shape.heads)},
                  {"kv_heads", to_string(shape.kv_heads)},
                  {"head_dim", to_string(shape.head_dim)},
                  {"batch", to_string(shape.batch)},
                  {"length", to_string(decodes ? shape.context : shape.queries)},
                  {"cached", decodes ? "" : to_string(shape.context)},
                  {"causal", decodes ? "" : "false"}});
  }
  cells.insert({{"op", std::string(op_of(task))},
                {"dtype", std::string(traits_of(task.shape.type).name)},
                {"m", to_string(task.shape.m)},
                {"n", to_string(task.shape.n)},
                {"k", to_string(task.shape.k)},
                {"batch", to_string(task.shape.batch)},
                {"cold_weights", "true"},
                {"quantises_input", "false"},
                {"bytes", to_string(task.bytes)}});
  return cells;
}

}  // namespace rackcast::bench
