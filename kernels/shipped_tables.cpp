#include "kernels/shipped_tables.hpp"

#include <simdjson.h>

#include <mutex>
#include <vector>

namespace rackcast::kernels {

std::span<const ShippedTable> shipped_tables(const EmbeddedFile& profile) {
  struct Parsed {
    std::once_flag once;
    std::vector<ShippedTable> tables;
  };
  static std::vector<Parsed> profiles(kernel_profiles().size());
  Parsed& parsed = profiles.at(&profile - kernel_profiles().data());
  std::call_once(parsed.once, [&] {
    simdjson::dom::parser parser;
    const simdjson::dom::array tables =
        parser.parse(profile.content.data(), profile.content.size())["kernels"]["tables"];
    for (const simdjson::dom::element table : tables) {
      const std::string_view record = table["fit"];
      parsed.tables.push_back({std::string(record), read_record_head(record)});
    }
  });
  return parsed.tables;
}

}  // namespace rackcast::kernels
