#include "base/presets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/io/files.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr int longest_preset_chain = 16;

std::string preset_label(std::string_view kind, std::string_view name) {
  return fmt::format("{} preset {}", kind, name);
}

struct PresetResolver {
  EmbeddedFolder presets;
  std::string_view kind;
  SpecReader read;

  Value resolve(const Value& spec, int depth) const {
    if (depth > longest_preset_chain) {
      spec.fail(fmt::format("this {} includes itself through 'preset' (or a chain of more than {})",
                            kind, longest_preset_chain));
    }
    if (spec.is_map()) return resolve_map(spec, depth);
    if (spec.is_list() || spec.is_null()) {
      spec.fail(fmt::format("expected a {} preset's name, a file or a map", kind));
    }
    const std::string name = spec.as_text();
    const auto preset = std::ranges::find(presets, lower_case(name), &EmbeddedFile::name);
    if (preset != presets.end())
      return named(preset->document(preset_label(kind, preset->name)), preset->name, depth);
    const std::string path = path_beside(spec.place().file, name);
    if (name.empty() || (!is_file(path) && !is_folder(path))) {
      spec.fail(fmt::format("{} is no {} preset, and there is no file {}; {}", in_quotes(name),
                            kind, in_quotes(path), suggest(name, names_in(presets))));
    }
    return named(read(path), std::filesystem::path(path).stem().string(), depth);
  }

  Value named(const Value& document, std::string_view name, int depth) const {
    if (!document.is_map()) document.fail(fmt::format("expected a {}'s keys and values", kind));
    Value result = resolve_map(document, depth);
    if (document.find("name") == nullptr) result.set("name", name);
    return result;
  }

  Value resolve_map(const Value& spec, int depth) const {
    Value overrides = spec;
    overrides.erase("preset");
    const Value* base = spec.find("preset");
    if (base == nullptr) return overrides;
    Value result = resolve(*base, depth + 1);
    result.merge(overrides);
    return result;
  }
};

}  // namespace

const Value& EmbeddedFile::document(const std::string& label) const {
  std::call_once(parsed->once, [&] { parsed->document = parse_yaml(content, label); });
  return parsed->document;
}

std::vector<std::string_view> names_in(EmbeddedFolder folder) {
  std::vector<std::string_view> names(folder.size());
  std::ranges::transform(folder, names.begin(), &EmbeddedFile::name);
  return names;
}

std::optional<std::string_view> find_embedded(EmbeddedFolder folder, std::string_view name) {
  const auto found = std::ranges::find(folder, name, &EmbeddedFile::name);
  return found == folder.end() ? std::nullopt : std::optional(found->content);
}

Value resolve_preset(const Value& spec, EmbeddedFolder presets, std::string_view kind,
                     SpecReader read) {
  return PresetResolver{presets, kind, read}.resolve(spec, 0);
}

bool is_from_preset(const Value& value, std::string_view kind) {
  return value.place().file.starts_with(preset_label(kind, ""));
}

}  // namespace rackcast
