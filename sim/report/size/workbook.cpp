// A sizing as an Excel workbook whose costs are live formulas.
#include <fmt/core.h>
#include <xlsxwriter.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <memory>
#include <sstream>

#include "base/io/encoding.hpp"
#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/size/formula.hpp"
#include "sim/report/size/size_report.hpp"
#include "sim/report/size/size_sections.hpp"
#include "sim/study/profile.hpp"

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

/// Fills one candidate's column from the top, with the labels in the first column. Unless told
/// otherwise, it shows numbers whole and formulas in dollars.
struct CandidateColumn {
  Workbook& book;
  lxw_worksheet* sheet;
  int column;
  std::string name;
  int row = 0;

  void heading(const std::string& label) {
    if (row > 0) ++row;
    write_text(sheet, row, column, name, book.format(CellLook::heading, "@"));
    finish(label, CellLook::heading);
  }

  /// Returns the cell's name.
  std::string words(const std::string& label, const std::string& text,
                    CellLook look = CellLook::prose) {
    write_text(sheet, row, column, text, book.format(look, "@"));
    return finish(label, CellLook::plain);
  }

  Formula number(const std::string& label, Figure value, const char* digits = whole_number,
                 CellLook look = CellLook::plain) {
    if (value) {
      worksheet_write_number(sheet, row, column, *value, book.format(look, digits));
    } else {
      write_text(sheet, row, column, std::string(unknown_text), book.format(look, digits));
    }
    return Formula::cell(finish(label, CellLook::plain), value);
  }
  Formula input(const std::string& label, Figure value, const char* digits = whole_number) {
    return number(label, value, digits, CellLook::input);
  }

  Formula formula(const std::string& label, const Formula& formula, const char* digits = dollars,
                  CellLook look = CellLook::plain) {
    const std::string text = formula.text();
    lxw_format* format = book.format(look, digits);
    if (formula.value()) {
      worksheet_write_formula_num(sheet, row, column, text.c_str(), format, *formula.value());
    } else {
      worksheet_write_formula_str(sheet, row, column, text.c_str(), format, unknown_text.data());
    }
    return Formula::cell(finish(label, look), formula.value());
  }

  /// Labels the row and moves on. Returns the name of the row's cell.
  std::string finish(const std::string& label, CellLook look) {
    write_text(sheet, row, 0, label, book.format(look));
    std::array<char, LXW_MAX_CELL_NAME_LENGTH> cell{};
    lxw_rowcol_to_cell(cell.data(), row++, column);
    return cell.data();
  }
};

void write_costs(CandidateColumn column, const SizedCandidate& sized, double mean_load) {
  const Order& order = sized.purchase.order;
  const Prices& prices = sized.prices;
  column.heading("Purchase and load (blue cells may be changed)");
  const Formula nodes = column.input("Nodes", order.owned.nodes);
  const Formula filling = column.input("Of them, only to fill a rack (not rented)",
                                       order.owned.nodes - order.rented.nodes);
  const Formula gpus_per_node = column.input("GPUs a node", sized.cluster().gpus_per_node);
  const Formula nics = column.input("NICs", order.owned.nics);
  const Formula switches = column.input("Switches", order.owned.switches);
  const auto terabytes = [&](const std::string& label, double gigabytes) {
    return column.input(label, gigabytes / 1000, decimal_number);
  };
  const Formula memory = terabytes("Memory for KV tiers, TB", order.owned.memory_gb);
  const Formula storage = terabytes("Storage for KV tiers, TB", order.owned.storage_gb);
  const Formula rented_memory = terabytes("That memory, if rented", order.rented.memory_gb);
  const Formula rented_storage = terabytes("That storage, if rented", order.rented.storage_gb);
  const Formula output =
      column.input("Output tokens a second (simulated)", sized.unit.output_tokens_per_s);
  const Formula input =
      column.input("Input tokens a second (simulated)", sized.unit.input_tokens_per_s);
  const Formula utilisation = column.input("Utilisation", mean_load, percentage);

  column.heading("Prices, US dollars");
  const std::string basis = prices.basis();
  const std::string basis_cell = column.words("Basis: own or rent", basis, CellLook::input);
  const Formula server = column.input("A server", prices.server, dollars);
  const Formula nic = column.input("A NIC", prices.nic, dollars);
  const Formula network_switch = column.input("A switch", prices.network_switch, dollars);
  const Formula memory_price =
      column.input("Memory, a GB (left out if unknown)", prices.memory_per_gb, cents);
  const Formula storage_price =
      column.input("Storage, a GB (left out if unknown)", prices.storage_per_gb, cents);
  const Formula years =
      column.input("Years of depreciation", prices.depreciation_years, decimal_number);
  const Formula hosting_rate =
      column.input("Hosting, a kW-month", prices.hosting_per_kw_month, dollars);
  const Formula tariff = column.input("Electricity, a kWh", prices.electricity_per_kwh, cents);
  const Formula licence = column.input("Licences, a GPU-year (left out if unknown)",
                                       prices.licences_per_gpu_year, dollars);
  const Formula own_rate = column.input("Owning, a GPU-hour (used without a server's quote)",
                                        prices.own_per_gpu_hour, cents);
  const Formula rent_rate = column.input("Renting, a GPU-hour", prices.rent_per_gpu_hour, cents);
  const Formula kw_per_gpu = column.input("All-in kW a GPU", prices.kw_per_gpu, decimal_number);

  const Figure term = prices.rent_years;
  column.words("The rent's term", !term       ? "not stated"
                                  : term == 0 ? "on demand"
                                              : counted(*term, "year"));

  column.heading("Assumed beside a server's quote, where unknown");
  const auto assumed = [&](const std::string& label, const Formula& quote, double price,
                           const char* digits) {
    return Formula::either(quote, column.input(label, price, digits));
  };
  const Formula any_nic = assumed("Assumed NIC", nic, AssumedPrices::nic, dollars);
  const Formula any_switch =
      assumed("Assumed switch", network_switch, AssumedPrices::network_switch, dollars);
  const Formula any_hosting =
      assumed("Assumed hosting", hosting_rate, AssumedPrices::hosting_per_kw_month, dollars);
  const Formula any_tariff =
      assumed("Assumed electricity", tariff, AssumedPrices::electricity_per_kwh, cents);
  const Formula any_kw =
      assumed("Assumed kW a GPU", kw_per_gpu, prices.assumed_kw_per_gpu, decimal_number);

  column.heading("Costs");
  const Formula owned_gpus = column.formula("GPUs, if owned", nodes * gpus_per_node, whole_number);
  const Formula rented_gpus =
      column.formula("GPUs, if rented", (nodes - filling) * gpus_per_node, whole_number);
  const Formula gpus = column.formula(
      "GPUs", Formula::if_text(basis_cell, basis, "rent", rented_gpus, owned_gpus), whole_number);
  const Formula kw = column.formula("Power, kW", gpus * kw_per_gpu, decimal_number);
  const Formula servers_cost = column.formula("Servers", nodes * server);
  const Formula nics_cost = column.formula("All NICs", Formula::count_times(nics, nic));
  const Formula switches_cost =
      column.formula("All switches", Formula::count_times(switches, network_switch));
  const auto tiers_of = [&](const Formula& memory_tb, const Formula& storage_tb) {
    return (memory_tb * Formula::or_zero(memory_price) +
            storage_tb * Formula::or_zero(storage_price)) *
           1000;
  };
  const Formula tiers_cost = column.formula("KV tiers", tiers_of(memory, storage));
  const Formula purchase =
      column.formula("Purchase", servers_cost + nics_cost + switches_cost + tiers_cost);
  const Formula depreciation = column.formula("Depreciation a year", purchase / years);
  column.formula("Hosting a year", owned_gpus * kw_per_gpu * hosting_rate * 12);
  column.formula("Electricity a year", owned_gpus * kw_per_gpu * hours_per_year * tariff);
  column.formula("Licences a year", gpus * licence);
  const Formula quoted =
      column.formula("A year, from quotes, before licences",
                     (servers_cost + tiers_cost + nics * any_nic + switches * any_switch) / years +
                         owned_gpus * any_kw * (any_hosting * 12 + any_tariff * hours_per_year));
  const Formula unlicensed = column.formula(
      "A year, if owned, before licences",
      Formula::either(quoted, owned_gpus * hours_per_year * own_rate + tiers_cost / years));
  const Formula owned =
      column.formula("A year, if owned", unlicensed + owned_gpus * Formula::or_zero(licence));
  const Formula rented = column.formula(
      "A year, if rented", rented_gpus * (rent_rate * hours_per_year + Formula::or_zero(licence)) +
                               tiers_of(rented_memory, rented_storage) / years);
  const Formula yearly =
      column.formula("Cost a year", Formula::if_text(basis_cell, basis, "rent", rented, owned),
                     dollars, CellLook::result);
  column.formula("A GPU-hour", yearly / (gpus * hours_per_year), cents);
  const auto a_million = [&](const Formula& rate) {
    return yearly * 1e6 / (rate * utilisation * hours_per_year * 3600);
  };
  column.formula("A million output tokens", a_million(output), cents, CellLook::result);
  column.formula("A million input tokens", a_million(input), cents);
  column.formula("A million tokens of either kind", a_million(input + output), cents);
  column.formula("A year of owning over a year of renting", owned / rented, percentage);
  column.formula("Months until buying beats renting",
                 purchase * 12 / (rented - owned + depreciation), decimal_number);
  column.formula("Joules an output token", kw * 1000 / (output * utilisation), decimal_number);
  column.words("Prices' date", prices.date);
  column.words("Verdict", sized.feasible() ? "meets the SLO" : sized.reason);
}

void write_service(CandidateColumn column, const SizedCandidate& sized) {
  // To the clock's nanosecond, as in the run's document.
  const auto p99_ms = [&](Metric metric) {
    const std::optional<Spread>& spread = sized.run->latency(metric);
    return spread ? Figure(std::round(spread->p99.value * 1e9) / 1e6) : Figure();
  };
  const Figure highest_rate =
      sized.highest_load ? scale_load(sized.scenario.workload, *sized.highest_load).offered_rate()
                         : Figure();
  column.heading("Simulated; changing these recomputes nothing");
  column.words("Fewest that meet the SLO", to_text(sized.minimum.system.deployment));
  column.words("Precision", sized.precision_text());
  column.words("Limit that sets the count", sized.limit);
  column.words("Timing", std::string(name_of(sized.run->standing)));
  column.number("GPUs to buy", sized.purchase.equipment.gpus);
  column.number("Low end of the 80% band", sized.low.gpus);
  column.number("High end of the 80% band", sized.high ? Figure(sized.high->gpus) : Figure());
  column.number("Time to first token, p99, ms", p99_ms(Metric::ttft), decimal_number);
  column.number("Time per output token, p99, ms", p99_ms(Metric::tpot), decimal_number);
  column.number("Highest load within the SLO, requests a second", highest_rate, decimal_number);
  column.number("Racks", sized.racking.racks);
}

void write_summary(Workbook& book, lxw_worksheet* sheet, const SizeResult& result) {
  worksheet_set_column(sheet, 0, 0, 22, nullptr);
  worksheet_set_column(sheet, 1, 1, 100, nullptr);
  int row = 0;
  const auto add = [&](const std::string& label, const std::string& text) {
    write_text(sheet, row, 0, label, book.format(CellLook::result));
    write_text(sheet, row++, 1, text, book.format(CellLook::prose));
  };
  const ScenarioSpec& scenario = result.scenario;
  add("Answer as sized", result.summary);
  add("Model", scenario.system.model.name);
  add("Load", load_words(scenario.workload, 0));
  add("Service level", slo_words(scenario.slo));
  add("Method", fmt::format("Simulated, not measured, by rackcast {} with seed {}. Costs follow "
                            "the blue cells; the counts do not, so size again for another load. "
                            "A figure that needs a missing price reads \"unknown\".",
                            rackcast_version(), scenario.seed));
  for (const SizedCandidate& sized : result.candidates) {
    add(sized.name,
        sized.feasible() ? "Prices: " + sized.prices.source : "Ruled out: " + sized.reason);
  }
  for (const std::string& line : trace_lines(scenario.workload)) add("Trace", line);
  for (const Warning& warning : result.warnings) add("Warning", warning.text);
}

}  // namespace

std::string size_xlsx(const SizeResult& result) {
  Workbook book;
  write_summary(book, book.sheet("Summary"), result);
  lxw_worksheet* costs = book.sheet("Costs");
  lxw_worksheet* service = book.sheet("Service");
  int columns = 0;
  for (const SizedCandidate& sized : result.candidates) {
    if (!sized.found()) continue;
    write_costs({book, costs, ++columns, sized.name}, sized, result.options.utilisation);
    write_service({book, service, columns, sized.name}, sized);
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
