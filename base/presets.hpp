// Data files built into the program, and the rule "a preset's name, a file, or a map".
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/document.hpp"

namespace rackcast {

/// Bytes that may be read past an embedded file's end, as simdjson does. cmake/Embed.cmake adds
/// them.
inline constexpr std::size_t embedded_padding = 64;

/// `rackcast_embed` in CMake defines a function that returns a folder's files, sorted by name.
struct EmbeddedFile {
  std::string_view name;  ///< Without its extension.
  std::string_view content;

  /// The content as YAML, parsed at the first call, whose `label` names the file in errors. A sweep
  /// reads the same presets at every point, and parsing them would dominate its set-up.
  const Value& document(const std::string& label) const;

  struct Parsed {
    std::once_flag once;
    Value document;
  };
  std::shared_ptr<Parsed> parsed = std::make_shared<Parsed>();
};
using EmbeddedFolder = std::span<const EmbeddedFile>;

std::vector<std::string_view> names_in(EmbeddedFolder folder);
std::optional<std::string_view> find_embedded(EmbeddedFolder folder, std::string_view name);

/// Reads a file or folder of a kind that has foreign formats, and gives the map in our own.
using SpecReader = Value (*)(const std::string& path);

/// The map that `spec` stands for. `spec` is a preset's name, a file (relative to the file that
/// holds `spec`), or a map whose optional `preset:` is again one of these and is overridden by the
/// other keys. The result has no `preset`; its `name` defaults to the preset's or the file's.
/// `kind` ("model", "cluster") words the errors.
Value resolve_preset(const Value& spec, EmbeddedFolder presets, std::string_view kind,
                     SpecReader read = load_document);

/// Whether the value came from a built-in preset rather than from the user.
bool is_from_preset(const Value& value, std::string_view kind);

}  // namespace rackcast
