// More users of a trace: the same bursts, higher, from sessions of their own.
#include <fmt/core.h>

#include <map>
#include <set>

#include "base/document.hpp"
#include "tests/sim/workload/play.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

class Overlay : public ::testing::Test {
 protected:
  Workload scaled(const std::string& name, const std::string& text, double scale) const {
    return load_workload(Value::map({{"trace", scratch_.write(name, text)}, {"scale", scale}}));
  }

  /// 10 requests a second for a minute, but 50 from 30 s to 40 s.
  static std::string with_a_burst() {
    Random random(3);
    std::string text = "arrival_s,input_tokens,output_tokens\n0,100,10\n";
    for (double at = 0; at < 60;) {
      at += random.exponential() / (at >= 30 && at < 40 ? 50 : 10);
      text += fmt::format("{:.4f},100,10\n", at);
    }
    return text;
  }

  static std::map<int, double> in_each_ten_seconds(const Workload& workload) {
    std::map<int, double> counts;
    for (const Request& request : play(workload))
      ++counts[static_cast<int>(arrival_s(request) / 10)];
    return counts;
  }

  const Scratch scratch_;
};

TEST_F(Overlay, MakesBurstsHigherAndNoShorter) {
  const Workload once = scaled("burst.csv", with_a_burst(), 1);
  auto single = in_each_ten_seconds(once);
  for (const double scale : {0.5, 2.5, 40.0}) {
    const Workload workload = scaled("burst.csv", with_a_burst(), scale);
    EXPECT_NEAR(*workload.offered_rate() / *once.offered_rate(), scale, 1e-9);
    EXPECT_NEAR(workload.requests, scale * once.requests, 1);
    auto counts = in_each_ten_seconds(workload);
    for (int part = 0; part < 6; ++part)
      EXPECT_NEAR(counts[part] / scale, single[part], 20) << scale << " " << part;
    EXPECT_EQ(outline_of(play(scale_load(once, scale))), outline_of(play(workload)));
    EXPECT_EQ(outline_of(play(load_workload(yaml(to_yaml(describe(workload)))))),
              outline_of(play(workload)));
  }
}

TEST_F(Overlay, GivesEachCopyItsOwnSessionsAndBlocks) {
  std::string text;
  for (int row = 0; row < 8; ++row) {
    text += fmt::format(
        R"({{"timestamp": {}, "input_length": 1024, "output_length": 1, "session_id": {}, "hash_ids": [{}, {}]}})"
        "\n",
        1000 * row, row % 2, row % 2, 10 + row);
  }
  std::set<std::int64_t> sessions;
  std::map<std::uint64_t, int> uses_of_first_block;
  for (const Request& request : play(scaled("sessions.jsonl", text, 3))) {
    sessions.insert(request.session);
    ++uses_of_first_block[request.prefix.at(0).id];
  }
  EXPECT_EQ(sessions.size(), 6U);
  EXPECT_EQ(uses_of_first_block.size(), 6U);
  for (const auto& [block, uses] : uses_of_first_block) EXPECT_EQ(uses, 4);
}

TEST_F(Overlay, RefusesAScalePastItsLimit) {
  EXPECT_TRUE(contains(error_of([&] { scaled("burst.csv", with_a_burst(), 1e6); }), "to 100000"));
}

}  // namespace
}  // namespace rackcast::testing
