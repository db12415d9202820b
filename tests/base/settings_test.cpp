#include "base/settings.hpp"

#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

enum class FanMode : std::uint8_t { push, pull };

struct Motor {
  int poles = 4;
  Power power;
};

struct Fan {
  int blades = 0;
  FanMode mode = FanMode::push;
  int spares = 1;
  std::optional<Duration> run_up;
  std::vector<int> speeds;
  Motor motor;
  std::vector<Motor> reserves;
  std::int64_t turns = 0;
};

const Settings<Fan>& fan_settings() {
  using namespace setting;
  static const Settings<Motor> motor{{"poles", &Motor::poles, whole(2, 8), "Magnetic"},
                                     {"power", &Motor::power, quantity<Power>("kW"), "Drawn"}};
  static const Settings<Fan> table{
      {"blades", &Fan::blades, whole(2, 12), "On one rotor", required},
      {"mode", &Fan::mode, choice<FanMode>({"push", "pull"}), "Which way it blows"},
      {"spares", &Fan::spares, whole(0, 9), "Kept in store", omit_default},
      {"run_up", &Fan::run_up, quantity<Duration>("ms", 0, 60), "To full speed"},
      {"speeds", &Fan::speeds, one_or_list(whole(1, 9)), "Its steps", omit_default},
      {"motor", motor.inside(&Fan::motor), "A map of its own"},
      {"reserves", &Fan::reserves, list_of(motor.type()), "More motors", omit_default},
      {"dozens", schema::ref("number"), "Of turns",
       [](const Value& given, Fan& fan) { fan.turns = 12 * given.as_integer(0, 9); }},
      {"maker", schema::type("string"), "Read elsewhere"}};
  return table;
}

std::string fan_refusal(const std::string& map) {
  return error_of([&] { fan_settings().read(yaml(map)); });
}

TEST(Settings, KeysThatAreLeftOutKeepTheMembersInitialisers) {
  const Fan fan = fan_settings().read(yaml("{blades: 5, motor: {power: 500 W}, dozens: 2}"));
  EXPECT_EQ(fan.blades, 5);
  EXPECT_EQ(fan.motor.poles, 4);
  EXPECT_EQ(fan.turns, 24);
  EXPECT_EQ(to_json(fan_settings().describe(fan)),
            to_json(yaml("{blades: 5, mode: push, motor: {poles: 4, power: 0.5 kW}}")));
}

TEST(Settings, ADescriptionReadsBack) {
  const Value given = yaml(
      "{blades: 3, mode: pull, spares: 0, run_up: 1500 ms, speeds: [2], "
      "motor: {poles: 2, power: 1 kW}, reserves: [{poles: 6, power: 2 kW}]}");
  EXPECT_EQ(to_json(fan_settings().describe(fan_settings().read(given))), to_json(given));
  EXPECT_EQ(fan_settings().read(yaml("{blades: 3, speeds: 7}")).speeds, std::vector{7});
}

TEST(Settings, ALaterMapChangesOnlyItsOwnKeys) {
  const Fan first = fan_settings().read(yaml("{blades: 3, spares: 2, motor: {poles: 6}}"));
  const Fan fan = fan_settings().read_among(yaml("{blades: 4, other: 1, motor: {}}"), first);
  EXPECT_EQ(fan.blades, 4);
  EXPECT_EQ(fan.spares, 2);
  EXPECT_EQ(fan.motor.poles, 6);
}

TEST(Settings, MistakesAreRefusedAtTheirKey) {
  EXPECT_TRUE(contains(fan_refusal("{mode: pull}"), "missing key 'blades'"));
  EXPECT_TRUE(contains(fan_refusal("{blades: 3, spars: 1}"), "did you mean 'spares'?"));
  EXPECT_TRUE(contains(fan_refusal("{blades: 3, mode: pul}"), "did you mean 'pull'?"));
  EXPECT_TRUE(contains(fan_refusal("{blades: 3, motor: {poles: 9}}"), "motor.poles: "));
  EXPECT_TRUE(contains(fan_refusal("{blades: 3, run_up: 2 min}"), "out of range"));
}

TEST(Settings, TheSchemaHasEveryKeyWithItsHelp) {
  const Value form = fan_settings().schema();
  EXPECT_FALSE(form.at("additionalProperties").as_bool());
  EXPECT_EQ(form.at("properties").entries().size(), 9U);
  EXPECT_EQ(to_json(form.at("properties").at("mode")),
            to_json(yaml("{description: Which way it blows, enum: [push, pull]}")));
  EXPECT_EQ(form.find_path("properties.motor.properties.poles.description")->as_text(), "Magnetic");
}

}  // namespace
}  // namespace rackcast::testing
