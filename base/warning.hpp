// What a result's reader should know of it, short of an error.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace rackcast {

/// Code tells warnings apart by their kind. The text is for people alone.
struct Warning {
  enum class Kind : std::uint8_t {
    input,       ///< Something in a file was assumed or left out.
    layout,      ///< The deployment is not what was asked for, or is placed badly.
    rejections,  ///< Requests were turned away.
    saturated,   ///< The queue grows without end.
    evidence,    ///< Few measurements stand behind the figures.
    price,       ///< A cost is unknown or assumed.
    output,      ///< A file was cut short or not written.
  };
  Kind kind = Kind::input;
  std::string text;

  bool operator==(const Warning&) const = default;
};

class Warnings : public std::vector<Warning> {
 public:
  /// Each warning is kept once.
  void add(Warning::Kind kind, std::string text) {
    Warning warning{kind, std::move(text)};
    if (!has(warning)) push_back(std::move(warning));
  }
  void add(const Warnings& others) {
    for (const Warning& other : others) add(other.kind, other.text);
  }
  /// What a reader noted of its file.
  void add_notes(const std::vector<std::string>& notes) {
    for (const std::string& note : notes) add(Warning::Kind::input, note);
  }
  bool has(const Warning& warning) const { return std::ranges::find(*this, warning) != end(); }

  std::vector<std::string> texts() const {
    std::vector<std::string> all;
    for (const Warning& warning : *this) all.push_back(warning.text);
    return all;
  }
};

}  // namespace rackcast
