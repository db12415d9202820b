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

/// Turns rows of cells under one header into records.
class CsvRows {
 public:
  CsvRows(const Place& header, std::span<const std::string> names, DecimalMark mark,
          Collector& collector)
      : collector_(collector) {
    collector.note_format("CSV");
    record_.decimal_mark = mark;
    FoundColumns found(collector.trace);  // Each file of a folder needs its own.
    for (std::size_t index = 0; index < names.size(); ++index) {
      const std::string& name = names[index];
      if (folded_name(name) == "date") date_ = index;
      collector.columns.match(name);
      const auto column = found.match(name);
      if (!column) continue;
      for (const auto& [earlier, other] : columns_) {
        if (column->field <= Field::end && folded_name(other.name) == folded_name(name) &&
            other.name[0] != '@' && name[0] != '@')
          throw InputError({header.file, header.line, name},
                           "two columns have this name; keep one");
      }
      columns_.emplace_back(index, *column);
    }
    found.require(header.file);
  }

  void add(const std::string& path, int line, std::span<const std::string_view> cells) {
    record_.start(path, line);
    for (const auto& [index, column] : columns_) {
      std::string_view cell = cells[index];
      if (date_ && column.field == Field::arrival && column.alias == "time" && cell.find(':') <= 2)
        cell = date_and_time_.assign(cells[*date_]).append(" ").append(cell);
      record_.offer(column, cell);
    }
    if (is_labelled_total(cells, record_)) {
      collector_.omit(Omission::total, record_);
    } else {
      collector_.add(record_);
    }
  }

 private:
  Collector& collector_;
  std::vector<std::pair<std::size_t, Column>> columns_;
  std::optional<std::size_t> date_;  ///< Where date and time are two columns.
  std::string date_and_time_;
  Record record_;
};

}  // namespace

void read_csv(LogFile& file, Collector& collector) {
  CsvReader reader(std::move(file.lines), file.path, known_column_names(collector.trace.options));
  CsvRows rows({file.path, reader.header_line()}, reader.columns(), reader.decimal_mark(),
               collector);
  while (reader.next()) rows.add(file.path, reader.line(), reader.cells());
}

void read_table_rows(const Table& table, Collector& collector) {
  CsvRows rows({table.file}, table.columns,
               table.decimal_comma ? DecimalMark::comma : DecimalMark::point, collector);
  std::vector<std::string_view> cells;
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    cells.assign(table.rows[row].begin(), table.rows[row].end());
    rows.add(table.file, table.lines[row], cells);
  }
}

}  // namespace rackcast::traces
