#include "sim/report/size/workbook.hpp"

#include <fmt/core.h>
#include <xlsxwriter.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <map>
#include <memory>
#include <sstream>

#include "base/io/encoding.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/size/formula.hpp"
#include "sim/report/size/rfp_section.hpp"
#include "sim/study/size/prices.hpp"

namespace rackcast {
namespace {

constexpr const char* dollars = "$#,##0";
constexpr const char* cents = "$#,##0.000";
constexpr const char* whole_number = "#,##0";
constexpr const char* decimal_number = "#,##0.00";
constexpr const char* percentage = "0%";

enum class CellLook : std::uint8_t { plain, input, result, heading, prose };

/// libxlsxwriter 1.1.4 writes only to a path, so it is given that of an unnamed temporary file.
class Workbook {
 public:
  Workbook() : file_(std::tmpfile(), &std::fclose), book_(nullptr, &lxw_workbook_free) {
    if (!file_) throw std::runtime_error("cannot make a temporary file for the workbook");
    path_ = fmt::format("/dev/fd/{}", fileno(file_.get()));
    book_.reset(workbook_new(path_.c_str()));
    if (!book_) throw std::bad_alloc();
    // A fixed date keeps the bytes the same from run to run.
    lxw_doc_properties properties{};
    properties.created = 946'684'800;
    workbook_set_properties(book_.get(), &properties);
  }

  lxw_worksheet* sheet(const char* name) { return workbook_add_worksheet(book_.get(), name); }

  lxw_format* format(CellLook look, const std::string& digits = "") {
    lxw_format*& known = formats_[{look, digits}];
    if (known != nullptr) return known;
    constexpr lxw_color_t input_blue = 0x0000FF;
    constexpr lxw_color_t wash = 0xEEF4FB;
    known = workbook_add_format(book_.get());
    if (!digits.empty()) {
      format_set_num_format(known, digits.c_str());
      format_set_align(known, LXW_ALIGN_RIGHT);
    }
    if (look == CellLook::input) format_set_font_color(known, input_blue);
    if (look == CellLook::result || look == CellLook::heading) format_set_bold(known);
    if (look == CellLook::heading) format_set_bg_color(known, wash);
    if (look == CellLook::prose) format_set_text_wrap(known);
    format_set_align(known, LXW_ALIGN_VERTICAL_TOP);
    return known;
  }

  std::string bytes() {
    const lxw_error error = workbook_close(book_.release());
    if (error != LXW_NO_ERROR)
      throw std::runtime_error(std::string("cannot write the workbook: ") + lxw_strerror(error));
    std::ostringstream content;
    content << std::ifstream(path_, std::ios::binary).rdbuf();
    return content.str();
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string path_;
  std::unique_ptr<lxw_workbook, void (*)(lxw_workbook*)> book_;
  std::map<std::pair<CellLook, std::string>, lxw_format*> formats_;
};

/// A string cell is never read as a formula, whatever it starts with.
void write_text(lxw_worksheet* sheet, int row, int column, const std::string& text,
                lxw_format* format) {
  worksheet_write_string(sheet, row, column, valid_utf8(text).c_str(), format);
}

std::string cell_name(int row, int column) {
  std::array<char, LXW_MAX_CELL_NAME_LENGTH> name{};
  lxw_rowcol_to_cell(name.data(), row, column);
  return name.data();
}

/// Fills one candidate's column from the top, with the labels in the first column.
class CandidateColumn {
 public:
  CandidateColumn(Workbook& book, lxw_worksheet* sheet, int column, const Value& candidate)
      : book_(book), sheet_(sheet), column_(column), candidate_(candidate) {}

  void heading(const std::string& label) {
    if (row_ > 0) ++row_;
    write_text(sheet_, row_, column_, text_at(candidate_, "cluster"),
               book_.format(CellLook::heading, "@"));
    finish(label, CellLook::heading);
  }

  /// Returns the cell's name.
  std::string words(const std::string& label, const std::string& text,
                    CellLook look = CellLook::prose) {
    write_text(sheet_, row_, column_, text, book_.format(look, "@"));
    return finish(label, CellLook::plain);
  }

  Formula number(const std::string& label, Figure value, const char* digits, CellLook look) {
    if (value) {
      worksheet_write_number(sheet_, row_, column_, *value, book_.format(look, digits));
    } else {
      write_text(sheet_, row_, column_, std::string(unknown_text), book_.format(look, digits));
    }
    return Formula::cell(finish(label, CellLook::plain), value);
  }
  Formula input(const std::string& label, std::string_view path, const char* digits) {
    return number(label, figure_at(candidate_, path), digits, CellLook::input);
  }
  void simulated(const std::string& label, std::string_view path, const char* digits) {
    number(label, figure_at(candidate_, path), digits, CellLook::plain);
  }

  Formula formula(const std::string& label, const Formula& formula, const char* digits,
                  CellLook look = CellLook::plain) {
    if (formula.value()) {
      worksheet_write_formula_num(sheet_, row_, column_, formula.text().c_str(),
                                  book_.format(look, digits), *formula.value());
    } else {
      worksheet_write_formula_str(sheet_, row_, column_, formula.text().c_str(),
                                  book_.format(look, digits), unknown_text.data());
    }
    return Formula::cell(finish(label, look), formula.value());
  }

 private:
  std::string finish(const std::string& label, CellLook look) {
    write_text(sheet_, row_, 0, label, book_.format(look));
    return cell_name(row_++, column_);
  }

  Workbook& book_;
  lxw_worksheet* sheet_;
  int column_;
  const Value& candidate_;
  int row_ = 0;
};

void write_costs(CandidateColumn& column, const Value& candidate, const Value& inputs) {
  constexpr double hours_a_year = 8760;
  column.heading("Purchase and load (blue cells may be changed)");
  const Formula nodes = column.input("Nodes", "cost.owned.nodes", whole_number);
  const Formula filling = column.number(
      "Of them, only to fill a rack (not rented)",
      *figure_at(candidate, "cost.owned.nodes") - *figure_at(candidate, "cost.rented_nodes"),
      whole_number, CellLook::input);
  const Formula gpus_per_node = column.input("GPUs a node", "hardware.gpus_per_node", whole_number);
  const Formula nics = column.input("NICs", "cost.owned.nics", whole_number);
  const Formula switches = column.input("Switches", "cost.owned.switches", whole_number);
  const Formula output =
      column.input("Output tokens a second (simulated)", "cost.output_tokens_per_s", whole_number);
  const Formula input =
      column.input("Input tokens a second (simulated)", "cost.input_tokens_per_s", whole_number);
  const Formula utilisation =
      column.number("Utilisation", figure_at(inputs, "utilisation"), percentage, CellLook::input);

  column.heading("Prices, US dollars");
  const std::string basis = text_at(candidate, "prices.basis");
  const std::string basis_cell = column.words("Basis: own or rent", basis, CellLook::input);
  const Formula server = column.input("A server", "prices.server_usd", dollars);
  const Formula nic = column.input("A NIC", "prices.nic_usd", dollars);
  const Formula network_switch = column.input("A switch", "prices.switch_usd", dollars);
  const Formula years =
      column.input("Years of depreciation", "prices.depreciation_years", decimal_number);
  const Formula hosting_rate =
      column.input("Hosting, a kW-month", "prices.hosting_usd_per_kw_month", dollars);
  const Formula tariff =
      column.input("Electricity, a kWh", "prices.electricity_usd_per_kwh", cents);
  const Formula licence = column.input("Licences, a GPU-year (left out if unknown)",
                                       "prices.licences_usd_per_gpu_year", dollars);
  const Formula own_rate = column.input("Owning, a GPU-hour (used without a server's quote)",
                                        "prices.own_usd_per_gpu_hour", cents);
  const Formula rent_rate =
      column.input("Renting, a GPU-hour", "prices.rent_usd_per_gpu_hour", cents);
  const Formula kw_per_gpu = column.input("All-in kW a GPU", "prices.kw_per_gpu", decimal_number);

  const Figure term = figure_at(candidate, "prices.rent_term_years");
  column.words("The rent's term", !term       ? "not stated"
                                  : term == 0 ? "on demand"
                                              : counted(term, "year"));

  column.heading("Assumed beside a server's quote, where unknown");
  const auto assumed = [&](const std::string& label, const Formula& quote, double price,
                           const char* digits) {
    return Formula::either(quote, column.number(label, price, digits, CellLook::input));
  };
  const Formula any_nic = assumed("Assumed NIC", nic, AssumedPrices::nic, dollars);
  const Formula any_switch =
      assumed("Assumed switch", network_switch, AssumedPrices::network_switch, dollars);
  const Formula any_hosting =
      assumed("Assumed hosting", hosting_rate, AssumedPrices::hosting_per_kw_month, dollars);
  const Formula any_tariff =
      assumed("Assumed electricity", tariff, AssumedPrices::electricity_per_kwh, cents);
  const Formula any_kw =
      assumed("Assumed kW a GPU", kw_per_gpu, *figure_at(candidate, "prices.assumed_kw_per_gpu"),
              decimal_number);

  column.heading("Costs");
  const Formula owned_gpus = column.formula("GPUs, if owned", nodes * gpus_per_node, whole_number);
  const Formula rented_gpus =
      column.formula("GPUs, if rented", (nodes - filling) * gpus_per_node, whole_number);
  const Formula gpus = column.formula(
      "GPUs", Formula::if_text(basis_cell, basis, "rent", rented_gpus, owned_gpus), whole_number);
  const Formula kw = column.formula("Power, kW", gpus * kw_per_gpu, decimal_number);
  const Formula servers_cost = column.formula("Servers", nodes * server, dollars);
  const Formula nics_cost = column.formula("All NICs", Formula::count_times(nics, nic), dollars);
  const Formula switches_cost =
      column.formula("All switches", Formula::count_times(switches, network_switch), dollars);
  const Formula purchase =
      column.formula("Purchase", servers_cost + nics_cost + switches_cost, dollars);
  const Formula depreciation = column.formula("Depreciation a year", purchase / years, dollars);
  column.formula("Hosting a year", owned_gpus * kw_per_gpu * hosting_rate * 12, dollars);
  column.formula("Electricity a year", owned_gpus * kw_per_gpu * hours_a_year * tariff, dollars);
  column.formula("Licences a year", gpus * licence, dollars);
  const Formula quoted =
      column.formula("A year, from quotes, before licences",
                     (servers_cost + nics * any_nic + switches * any_switch) / years +
                         owned_gpus * any_kw * (any_hosting * 12 + any_tariff * hours_a_year),
                     dollars);
  const Formula unlicensed =
      column.formula("A year, if owned, before licences",
                     Formula::either(quoted, owned_gpus * hours_a_year * own_rate), dollars);
  const Formula owned = column.formula(
      "A year, if owned", unlicensed + owned_gpus * Formula::or_zero(licence), dollars);
  const Formula rented =
      column.formula("A year, if rented",
                     rented_gpus * (rent_rate * hours_a_year + Formula::or_zero(licence)), dollars);
  const Formula yearly =
      column.formula("Cost a year", Formula::if_text(basis_cell, basis, "rent", rented, owned),
                     dollars, CellLook::result);
  column.formula("A GPU-hour", yearly / (gpus * hours_a_year), cents);
  const auto a_million = [&](const Formula& rate) {
    return yearly * 1e6 / (rate * utilisation * hours_a_year * 3600);
  };
  column.formula("A million output tokens", a_million(output), cents, CellLook::result);
  column.formula("A million input tokens", a_million(input), cents);
  column.formula("A million tokens of either kind", a_million(input + output), cents);
  column.formula("A year of owning over a year of renting", owned / rented, percentage);
  column.formula("Months until buying beats renting",
                 purchase * 12 / (rented - owned + depreciation), decimal_number);
  column.formula("Joules an output token", kw * 1000 / (output * utilisation), decimal_number);
  column.words("Prices' date", text_at(candidate, "prices.date"));
  column.words("Verdict",
               flag_at(candidate, "feasible") ? "meets the SLO" : text_at(candidate, "reason"));
}

void write_service(CandidateColumn& column, const Value& candidate) {
  column.heading("Simulated; changing these recomputes nothing");
  column.words("Fewest that meet the SLO", text_at(candidate, "layout"));
  column.words("Precision", text_at(candidate, "precision"));
  column.words("Limit that sets the count", text_at(candidate, "limit.name"));
  column.words("Timing", text_at(candidate, "run.standing"));
  column.simulated("GPUs to buy", "gpus", whole_number);
  column.simulated("Low end of the 80% band", "range.low_gpus", whole_number);
  column.simulated("High end of the 80% band", "range.high_gpus", whole_number);
  column.simulated("Time to first token, p99, ms", "run.ttft_ms.p99", decimal_number);
  column.simulated("Time per output token, p99, ms", "run.tpot_ms.p99", decimal_number);
  column.simulated("Highest load within the SLO, requests a second", "max_load.requests_per_s",
                   decimal_number);
  column.simulated("Racks", "hardware.racks", whole_number);
}

void write_summary(Workbook& book, lxw_worksheet* sheet, const Value& result) {
  worksheet_set_column(sheet, 0, 0, 22, nullptr);
  worksheet_set_column(sheet, 1, 1, 100, nullptr);
  int row = 0;
  const auto add = [&](const std::string& label, const std::string& text) {
    write_text(sheet, row, 0, label, book.format(CellLook::result));
    write_text(sheet, row++, 1, text, book.format(CellLook::prose));
  };
  const Value& inputs = result.at("inputs");
  add("Answer as sized", text_at(result, "summary"));
  add("Model", text_at(inputs, "model"));
  add("Load", load_words(inputs, 0));
  add("Service level", slo_words(inputs));
  add("Method", fmt::format("Simulated, not measured, by rackcast {} with seed {}. Costs follow "
                            "the blue cells; the counts do not, so size again for another load. "
                            "A figure that needs a missing price reads \"unknown\".",
                            text_at(result, "rackcast"), text_at(inputs, "seed")));
  for (const Value& candidate : items_at(result, "candidates")) {
    add(text_at(candidate, "cluster"), flag_at(candidate, "feasible")
                                           ? "Prices: " + text_at(candidate, "prices.source")
                                           : "Ruled out: " + text_at(candidate, "reason"));
  }
  for (const Value& line : items_at(inputs, "trace_summary")) add("Trace", line.as_text());
  for (const Value& warning : items_at(result, "warnings")) add("Warning", warning.as_text());
}

}  // namespace

std::string size_xlsx(const Value& result) {
  Workbook book;
  write_summary(book, book.sheet("Summary"), result);
  lxw_worksheet* costs = book.sheet("Costs");
  lxw_worksheet* service = book.sheet("Service");
  int columns = 0;
  for (const Value& candidate : items_at(result, "candidates")) {
    if (candidate.find("layout") == nullptr) continue;
    CandidateColumn cost_column(book, costs, ++columns, candidate);
    write_costs(cost_column, candidate, result.at("inputs"));
    CandidateColumn service_column(book, service, columns, candidate);
    write_service(service_column, candidate);
  }
  for (lxw_worksheet* sheet : {costs, service}) {
    worksheet_set_column(sheet, 0, 0, 48, nullptr);
    worksheet_set_column(sheet, 1, std::max(columns, 1), 20, nullptr);
    worksheet_freeze_panes(sheet, 1, 1);
    worksheet_fit_to_pages(sheet, 1, 0);
  }
  return book.bytes();
}

}  // namespace rackcast
