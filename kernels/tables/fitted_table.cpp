#include "kernels/tables/fitted_table.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <cctype>
#include <mutex>
#include <stdexcept>

#include "base/text.hpp"

namespace rackcast::kernels {
namespace {

[[noreturn]] void damaged_field(std::string_view name) {
  throw std::invalid_argument(fmt::format("'{}' is missing or damaged", name));
}

std::string_view field_of(std::string_view record, std::string_view name) {
  while (!record.empty()) {
    const std::string_view field = record.substr(0, record.find(' '));
    if (field.starts_with(name) && field.substr(name.size()).starts_with('='))
      return field.substr(name.size() + 1);
    record.remove_prefix(std::min(field.size() + 1, record.size()));
  }
  damaged_field(name);
}

/// `parse` gives null or nothing for a text that it does not know.
auto parsed_field(std::string_view record, std::string_view name, auto parse) {
  const auto parsed = parse(field_of(record, name));
  if (!parsed) damaged_field(name);
  return parsed;
}

int read_variant(std::string_view record, const Op& op) {
  if (op.variants.empty()) return 0;
  const auto found = std::ranges::find(op.variants, field_of(record, "variant"));
  if (found == op.variants.end()) damaged_field("variant");
  return static_cast<int>(found - op.variants.begin());
}

std::string range_text(const FittedTable& table) {
  const std::vector<AxisLayout>& axes = table.key.op->layout.axes;
  std::vector<std::string> ranges;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].name.empty()) continue;
    const auto [lowest, highest] = table.correction.range(i);
    ranges.push_back(fmt::format("{}:{:.0f}..{:.0f}", axes[i].name, lowest, highest));
  }
  return join(ranges, ",");
}

}  // namespace

std::string key_name(std::string_view name) {
  std::string text = lower_case(trim(name));
  for (char& letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (std::isalnum(code) == 0 && letter != '.' && code < 0x80) letter = '-';
  }
  return text;
}

std::string datasheet_of(const Chip& chip, Precision dtype) {
  return fmt::format("{:.4g}TFLOPS,{:.4g}TB/s,{}SMs", chip.math(dtype) / 1e6, chip.bandwidth / 1e6,
                     chip.sms);
}

std::string write_record(const FittedTable& table) {
  const TableKey& key = table.key;
  const Op& op = *key.op;
  std::string record = fmt::format("op={} gpu={} engine={} dtype={} kv_dtype={}", op.name, key.gpu,
                                   key.engine, name_of(key.dtype), name_of(key.kv));
  if (!op.variants.empty()) record += fmt::format(" variant={}", op.variants[key.variant]);
  record += fmt::format(" architecture={} datasheet={} range={}", table.architecture,
                        table.datasheet, range_text(table));
  for (const FreeParameter& parameter : op.free) {
    record += fmt::format(" {}={:.4g}", parameter.name, parameter.in(table.parameters));
  }
  return record + " correction=" + table.correction.packed();
}

FittedTable read_record_head(std::string_view record) {
  const Op& op = *parsed_field(record, "op", find_op);
  return {
      .key = {&op, std::string(field_of(record, "gpu")), std::string(field_of(record, "engine")),
              *parsed_field(record, "dtype", find_precision),
              *parsed_field(record, "kv_dtype", find_precision), read_variant(record, op)},
      .architecture = std::string(field_of(record, "architecture"))};
}

FittedTable read_record(std::string_view record) {
  FittedTable table = read_record_head(record);
  const Op& op = *table.key.op;
  table.datasheet = field_of(record, "datasheet");
  table.parameters = op.held;
  for (const FreeParameter& parameter : op.free) {
    const double value = *parsed_field(record, parameter.name, parse_number);
    parameter.in(table.parameters) = std::clamp(value, parameter.low, parameter.high);
  }
  table.correction = Correction(op.layout, field_of(record, "correction"));
  return table;
}

std::span<const std::string_view> shipped_records(const EmbeddedFile& profile, const Op& op) {
  struct Parsed {
    std::once_flag once;
    std::vector<std::vector<std::string_view>> records;
  };
  static std::vector<Parsed> profiles(kernel_profiles().size());
  Parsed& parsed = profiles.at(&profile - kernel_profiles().data());
  std::call_once(parsed.once, [&] {
    static_assert(simdjson::SIMDJSON_PADDING <= embedded_padding);
    parsed.records.resize(all_ops().size());
    simdjson::ondemand::parser parser;
    simdjson::ondemand::document document = parser.iterate(
        profile.content.data(), profile.content.size(), profile.content.size() + embedded_padding);
    for (simdjson::ondemand::object table : document["kernels"]["tables"]) {
      // A record needs no escapes, so it is used where it lies.
      const std::string_view token = table["fit"].raw_json_token();
      const std::string_view record = token.substr(1, token.rfind('"') - 1);
      parsed.records.at(parsed_field(record, "op", find_op)->index).emplace_back(record);
    }
  });
  return parsed.records.at(op.index);
}

}  // namespace rackcast::kernels
