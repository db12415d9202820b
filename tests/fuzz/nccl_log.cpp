// Any bytes as an nccl-tests log: every row that it gives has a time.
#include "comm/logs/nccl_log.hpp"

#include "tests/fuzz/harness.hpp"

namespace rackcast::fuzz {

void feed(std::string_view input) {
  const std::string path = as_file(input);
  if (!is_nccl_log(path)) return;
  std::vector<std::string> warnings;
  const Table table = read_nccl_log(path, {}, warnings);
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    check(must_succeed([&] { return table.number(row, table.column("latency_us")); }) > 0,
          "a time is positive");
  }
}

}  // namespace rackcast::fuzz
