// Errors of validated tables, by group, with the worst rows.
#pragma once

#include <map>
#include <string>

#include "sim/study/measure/measurement_files.hpp"
#include "sim/study/measure/score.hpp"

namespace rackcast {

class ErrorSummary {
 public:
  /// `table` has its predicted columns.
  void add(MeasurementKind kind, const Table& table);
  /// Any of `latency`, `serving`, `requests` and `worst_rows`, each a list of flat rows.
  Value describe() const;

 private:
  struct Tally {
    Score score;
    int banded = 0;
    int inside_band = 0;
  };
  struct Group {
    int rows = 0;
    int predicted = 0;
    std::map<std::string, Tally> metrics;
  };
  struct Miss {
    double size = 0;
    Value row;
  };
  /// By the dimension's rank, its name and its value.
  using Groups = std::map<std::tuple<int, std::string, std::string>, Group>;

  void add_rows(const Table& table, const std::vector<std::string>& metrics, Groups& groups,
                const std::vector<std::string>& dimensions);
  void note_miss(const Table& table, std::size_t row, const std::string& metric, double predicted,
                 double measured);
  void add_requests(const Table& table);

  Groups latency_;
  Groups serving_;
  Value requests_;
  std::vector<Miss> worst_;
};

}  // namespace rackcast
