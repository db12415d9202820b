#include "kernels/shipped_tables.hpp"

#include <simdjson.h>

#include <mutex>
#include <vector>

namespace rackcast::kernels {

std::span<const std::string_view> shipped_records(const EmbeddedFile& profile, Op op) {
  struct Parsed {
    std::once_flag once;
    std::array<std::vector<std::string_view>, op_count> records;
  };
  static std::vector<Parsed> profiles(kernel_profiles().size());
  Parsed& parsed = profiles.at(&profile - kernel_profiles().data());
  std::call_once(parsed.once, [&] {
    static_assert(simdjson::SIMDJSON_PADDING <= embedded_padding);
    simdjson::ondemand::parser parser;
    simdjson::ondemand::document document = parser.iterate(
        profile.content.data(), profile.content.size(), profile.content.size() + embedded_padding);
    for (simdjson::ondemand::object table : document["kernels"]["tables"]) {
      // A record needs no escapes, so it is used where it lies.
      const std::string_view token = table["fit"].raw_json_token();
      const std::string_view record = token.substr(1, token.rfind('"') - 1);
      parsed.records.at(static_cast<std::size_t>(op_of_record(record))).emplace_back(record);
    }
  });
  return parsed.records.at(static_cast<std::size_t>(op));
}

}  // namespace rackcast::kernels
