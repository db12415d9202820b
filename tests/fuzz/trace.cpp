// Any bytes as a log of any format: what loads plays to its end, and a temporary file gives the
// rows that memory does.
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/document.hpp"
#include "sim/workload/trace_account.hpp"
#include "tests/fuzz/play.hpp"

namespace rackcast::fuzz {

void feed(std::string_view input) {
  // A few digits can ask for millions of requests, which is slow but no finding.
  const bool sums = std::ranges::any_of(
      std::array{"_count", "equests", "nvocations"},
      [&](const char* word) { return input.find(word) != std::string_view::npos; });
  static const RE2 large(R"((?i)(?:\D|^)\d{5,9}(?:\D|$)|\d[ekm]|\d[,._' ]\d{3})", RE2::Latin1);
  if (sums && RE2::PartialMatch(std::string(input), large)) return;

  const std::string path = as_file(input);
  const Trace held = read_trace({.path = path});
  const Trace filed = must_succeed([&] { return read_trace({.path = path}, 200); });
  must_succeed([&] { return parse_json(to_json(describe(held)), ""); });
  TraceCursor a(held);
  TraceCursor b(filed);
  for (std::int64_t row = 0, last_ns = held.summary.first_ns; row < held.summary.rows; ++row) {
    a.advance();
    b.advance();
    check(a.row().ns == b.row().ns && a.row().input_tokens == b.row().input_tokens &&
              std::ranges::equal(a.hashes(), b.hashes()),
          "a file and memory agree");
    check(std::exchange(last_ns, a.row().ns) <= a.row().ns, "rows are in order");
  }
  Value spec = Value::map({{"trace", path},
                           {"repeat", true},
                           {"requests", std::min<std::int64_t>(2 * held.summary.rows, 200)}});
  if (!held.timed) spec.set("rate", 1);
  play(load_workload(spec));
}

}  // namespace rackcast::fuzz
