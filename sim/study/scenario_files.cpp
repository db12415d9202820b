#include "sim/study/scenario_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <functional>
#include <thread>

#include "base/document.hpp"
#include "base/math/random.hpp"
#include "base/text.hpp"
#include "sim/plan/engines/settings.hpp"
#include "topologies/cluster_spec.hpp"

namespace rackcast {
namespace {

/// With its name, but not its folder, which depends on where the sweep is started from.
std::uint64_t hash_of_file(const std::string& path) {
  std::uint64_t hash = 0;
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return hash;
  hash_text(file_name(path), hash);
  std::string chunk(std::size_t{1} << 20, '\0');
  for (std::ifstream file(path, std::ios::binary);
       file.read(chunk.data(), std::ssize(chunk)).gcount() > 0;)
    hash_text({chunk.data(), static_cast<std::size_t>(file.gcount())}, hash);
  return hash;
}

using TextChange = std::function<Value(const Value& text, const std::string& key)>;

/// Also leaves out the keys named `dropped`.
Value with_texts_changed(const Value& value, const std::string& key, const TextChange& change,
                         std::string_view dropped = {}) {
  if (value.is_text()) return change(value, key);
  if (!value.is_map() && !value.is_list()) return value;
  if (value.is_list()) {
    Value list = Value::list();
    list.set_place(value.place());
    for (const Value& item : value.items())
      list.push(with_texts_changed(item, key, change, dropped));
    return list;
  }
  std::vector<Value::Entry> entries;
  for (const auto& [name, child] : value.entries()) {
    const std::string inner = lower_case(name);
    if (inner != dropped)
      entries.push_back({name, with_texts_changed(child, inner, change, dropped)});
  }
  Value map = Value::from_entries(std::move(entries));
  map.set_place(value.place());
  return map;
}

bool names_a_file(const Value& text, const std::string& key) {
  constexpr auto preset_keys = std::to_array<std::string_view>(
      {"model", "cluster", "engine", "preset", "gpu", "draft_model", "scale_out"});
  if (key == "profile" || key == "trace") return true;
  return std::ranges::count(preset_keys, key) > 0 &&
         std::ranges::none_of(
             std::array{model_presets(), cluster_presets(), gpu_presets(), engine_presets()},
             [&](EmbeddedFolder folder) {
               return find_embedded(folder, lower_case(text.as_text())).has_value();
             });
}

}  // namespace

std::vector<std::string> named_files(const Value& document) {
  std::vector<std::string> files;
  with_texts_changed(document, "", [&](const Value& text, const std::string& key) {
    const std::string path = path_beside(text.place().file, text.as_text());
    if (key != "name" && is_file(path)) files.push_back(path);
    return text;
  });
  return files;
}

Value relocated(const Value& document, const std::string& file) {
  namespace fs = std::filesystem;
  return with_texts_changed(document, "", [&](const Value& text, const std::string& key) {
    const std::string written = text.as_text();
    if (text.place().file.empty() && text.place().key.empty()) return text;  // Not the user's.
    if (!names_a_file(text, key) || written.starts_with('/') || written.starts_with("~/"))
      return text;
    const fs::path path = path_beside(text.place().file, written);
    if (!is_file(path) && !is_folder(path)) return text;
    const fs::path folder = fs::relative(fs::absolute(path).parent_path(),
                                         fs::absolute(file.empty() ? "-" : file).parent_path());
    Value moved((folder / path.filename()).lexically_normal().string());
    moved.set_place({file, 0, text.place().key});
    return moved;
  });
}

Value without_hosts(const Value& document) {
  return with_texts_changed(
      document, "", [](const Value& text, const std::string&) { return text; }, "discovered");
}

Value without_private_parts(const Value& document) {
  Value shown = without_hosts(document);
  for (const char* key : {"candidates", "prices", "sizing"}) shown.erase(key);
  return with_texts_changed(
      shown, "", [](const Value& text, const std::string&) { return text; }, "api_price");
}

ReadWatch note_reads(std::set<std::string>& files) {
  return ReadWatch([&files, thread = std::this_thread::get_id()](const std::string& path) {
    std::error_code absent;
    if (std::this_thread::get_id() == thread)
      files.insert(std::filesystem::canonical(path, absent));
  });
}

std::string fingerprint_of(const Value& document, const std::set<std::string>& files) {
  std::uint64_t hash = 0;
  hash_text(to_json(document, false), hash);
  for (const std::string& path : files) hash += hash_of_file(path);
  return fmt::format("{:016x}", hash);
}

}  // namespace rackcast
