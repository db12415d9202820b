// The scenario that a row of a table of serving runs spells out.
#pragma once

#include <string>
#include <vector>

#include "base/io/table.hpp"
#include "base/value.hpp"

namespace rackcast {

/// Every column that `RowScenarios` reads.
std::vector<std::string> run_columns();

/// Holds only what the row and the scenario say: all else takes the defaults that `run` has.
class RowScenarios {
 public:
  /// `base` is a scenario document with what the rows leave out, or null. Both must outlive this.
  RowScenarios(const Table& table, const Value& base);

  /// Each value keeps its cell's place. Throws an InputError where the row cannot be simulated.
  Value document(std::size_t row) const;

  /// Whether the row is a benchmark's, since it names its data set, and no scenario describes its
  /// server. An empty setting is then unknown, and need not be the default.
  bool leaves_settings_open(std::size_t row) const;

  /// A column that sets one key of a deployment or an engine.
  struct SettingColumn {
    std::size_t column = 0;
    std::string pool;  ///< Empty for the only pool, or for both.
    std::string key;
    bool of_engine = false;
  };

 private:
  const Table& table_;
  const Value& base_;
  std::vector<SettingColumn> settings_;
};

/// A benchmark's client asks for exactly the tokens that it wants, unless the scenario says not.
void declare_own_lengths(Value& document);

}  // namespace rackcast
