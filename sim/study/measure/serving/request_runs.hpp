// Tables with a row for each request, as runs that replay them.
#pragma once

#include "sim/study/measure/serving/serving_runs.hpp"

namespace rackcast {

/// Whether each row describes the server of one `run` of another table's requests.
bool is_servers_table(const Table& table);
std::vector<std::string> server_columns();

struct RequestRun {
  ServingRun run;
  std::vector<std::size_t> rows;  ///< Of the table, in order of arrival.
};

/// One for each value of the table's `run` column, or one for all of it. A run's server is `base`,
/// under its row of `servers` where that is given.
std::vector<RequestRun> read_request_runs(const Table& table, const std::optional<Table>& servers,
                                          const Value& base,
                                          const std::shared_ptr<const Profile>& profile);

}  // namespace rackcast
