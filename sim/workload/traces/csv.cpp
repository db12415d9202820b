// A log as CSV: a gateway's export, a public trace, or a spreadsheet of one's own.
#include "base/io/csv_reader.hpp"
#include "base/text.hpp"
#include "sim/workload/traces/formats.hpp"

namespace rackcast::traces {
namespace {

/// Whether a row without a time starts with a spreadsheet's word for a row that sums up others.
bool is_labelled_total(std::span<const std::string_view> cells, const Record& record) {
  if (record.has_time()) return false;
  const std::string_view label = *std::ranges::find_if_not(cells, &std::string_view::empty);
  constexpr std::size_t longest_label = 40;
  if (label.size() > longest_label || (label[0] >= '0' && label[0] <= '9')) return false;
  return label.ends_with(" Total") ||
         is_among(folded_name(label), {"total", "totals", "grandtotal", "subtotal", "average",
                                       "mean", "summe", "gesamt"});
}

}  // namespace

void read_csv(LogFile& file, Collector& collector) {
  CsvReader reader(std::move(file.lines), file.path, known_column_names(collector.trace.options));
  collector.note_format("CSV");
  std::vector<std::pair<std::size_t, Column>> columns;
  FoundColumns found(collector.trace);  // Each file of a folder needs its own.
  std::optional<std::size_t> date;      // Where date and time are two columns.
  for (std::size_t index = 0; index < reader.columns().size(); ++index) {
    const std::string& name = reader.columns()[index];
    if (folded_name(name) == "date") date = index;
    collector.columns.match(name);
    const auto column = found.match(name);
    if (!column) continue;
    for (const auto& [earlier, other] : columns) {
      if (column->field <= Field::end && folded_name(other.name) == folded_name(name) &&
          other.name[0] != '@' && name[0] != '@')
        throw InputError({file.path, reader.header_line(), name},
                         "two columns have this name; keep one");
    }
    columns.emplace_back(index, *column);
  }
  found.require(file.path);

  Record record;
  record.decimal_mark = reader.decimal_mark();
  std::string date_and_time;
  while (reader.next()) {
    record.start(file.path, reader.line());
    for (const auto& [index, column] : columns) {
      std::string_view cell = reader.cells()[index];
      if (date && column.field == Field::arrival && column.alias == "time" && cell.find(':') <= 2)
        cell = date_and_time.assign(reader.cells()[*date]).append(" ").append(cell);
      record.offer(column, cell);
    }
    if (is_labelled_total(reader.cells(), record)) {
      collector.omit(Omission::total, record);
    } else {
      collector.add(record);
    }
  }
}

}  // namespace rackcast::traces
