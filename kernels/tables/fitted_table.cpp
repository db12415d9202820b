#include "kernels/tables/fitted_table.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <cctype>
#include <mutex>
#include <stdexcept>

#include "base/text.hpp"

namespace rackcast::kernels {
namespace {

std::optional<std::string_view> find_field(std::string_view record, std::string_view name) {
  for (std::size_t start = 0; start < record.size();) {
    const std::size_t end = std::min(record.find(' ', start), record.size());
    const std::string_view field = record.substr(start, end - start);
    if (field.size() > name.size() && field.starts_with(name) && field[name.size()] == '=') {
      return field.substr(name.size() + 1);
    }
    start = end + 1;
  }
  return std::nullopt;
}

template <typename T>
T required(const std::optional<T>& value, std::string_view name) {
  if (!value) throw std::invalid_argument(fmt::format("'{}' is missing or damaged", name));
  return *value;
}

std::string_view field_of(std::string_view record, std::string_view name) {
  return required(find_field(record, name), name);
}

const Op& op_of_record(std::string_view record) {
  const Op* op = find_op(field_of(record, "op"));
  return *required(op != nullptr ? std::optional(op) : std::nullopt, "op");
}

int read_variant(std::string_view record, const Op& op) {
  if (op.variants.empty()) return 0;
  const auto found = std::ranges::find(op.variants, field_of(record, "variant"));
  const bool known = found != op.variants.end();
  return required(known ? std::optional<int>(found - op.variants.begin()) : std::nullopt,
                  "variant");
}

std::string range_text(const FittedTable& table) {
  const std::vector<AxisLayout>& axes = table.key.op->layout.axes;
  std::vector<std::string> ranges;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].name.empty()) continue;
    ranges.push_back(fmt::format("{}:{:.0f}..{:.0f}", axes[i].name, table.correction.lowest(i),
                                 table.correction.highest(i)));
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
  const Op& op = op_of_record(record);
  return {
      .key = {&op, std::string(field_of(record, "gpu")), std::string(field_of(record, "engine")),
              required(find_precision(field_of(record, "dtype")), "dtype"),
              required(find_precision(field_of(record, "kv_dtype")), "kv_dtype"),
              read_variant(record, op)},
      .architecture = std::string(field_of(record, "architecture"))};
}

FittedTable read_record(std::string_view record) {
  FittedTable table = read_record_head(record);
  const Op& op = *table.key.op;
  table.datasheet = field_of(record, "datasheet");
  table.parameters = op.held;
  for (const FreeParameter& parameter : op.free) {
    const double value = required(parse_number(field_of(record, parameter.name)), parameter.name);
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
      parsed.records.at(op_of_record(record).index).emplace_back(record);
    }
  });
  return parsed.records.at(op.index);
}

}  // namespace rackcast::kernels
