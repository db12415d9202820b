#include "sim/report/size/workbook/costs.hpp"

#include <cmath>

namespace rackcast {
namespace {

struct OrderCells {
  Formula nodes, filling, gpus_per_node, nics, switches;
  Formula memory, storage, rented_memory, rented_storage;
  Formula output, input, utilisation, undrawn, hired_hours, present, present_kw;
};

struct PriceCells {
  std::string basis, basis_cell;
  Formula server, nic, network_switch, memory, storage, years, hosting, tariff, licence;
  Formula own_rate, rent_rate, hiring_rate, kw_per_gpu;
  /// Each is the quote, or else what is assumed.
  Formula any_nic = 0, any_switch = 0, any_hosting = 0, any_tariff = 0, any_kw = 0;

  Formula if_rented(const Formula& rented, const Formula& owned) const {
    return Formula::if_text(basis_cell, basis, "rent", rented, owned);
  }
};

struct CostCells {
  Formula outlay;  ///< With what is assumed; 0 where nothing is bought at a quote.
  Formula yearly;
  Formula million_output;
};

/// `tokens` are those at the stated load.
OrderCells write_order(CandidateColumn& column, const SizedCandidate& sized, const Order& order,
                       TokenRates tokens, double hired_hours, double utilisation) {
  const auto terabytes = [&](const std::string& label, double gigabytes) {
    return column.input(label, gigabytes / 1000, decimal_number);
  };
  column.heading("Purchase and load (blue cells may be changed)");
  return {column.input("Nodes", order.owned.nodes),
          column.input("Of them, only to fill a rack (not rented)",
                       order.owned.nodes - order.rented.nodes),
          column.input("GPUs a node", sized.cluster().gpus_per_node),
          column.input("NICs", order.owned.nics),
          column.input("Switches", order.owned.switches),
          terabytes("Memory for KV tiers, TB", order.owned.memory_gb),
          terabytes("Storage for KV tiers, TB", order.owned.storage_gb),
          terabytes("That memory, if rented", order.rented.memory_gb),
          terabytes("That storage, if rented", order.rented.storage_gb),
          column.input("Output tokens a second (simulated)", tokens.output),
          column.input("Input tokens a second (simulated)", tokens.input),
          column.input("Utilisation", utilisation, percentage),
          column.input("kW a GPU below its limit, on average (simulated)", order.undrawn_kw_per_gpu,
                       decimal_number),
          column.input("GPU-hours hired a year", hired_hours),
          column.input("Running the present cluster, a year", order.present_per_year, whole_money),
          column.input("Its mean power, kW", order.present_mean_kw, decimal_number)};
}

Formula write_server(CandidateColumn& column, const Prices& prices) {
  if (prices.rack)
    return column.formula(
        "A server", column.input("A rack", prices.rack, whole_money) / prices.rack_nodes.value());
  column.words("A rack", "not quoted");
  return column.input("A server", prices.server, whole_money);
}

PriceCells write_prices(CandidateColumn& column, const Prices& prices,
                        const SizingOptions& options) {
  const bool has_dollars = prices.currency == dollars_code;
  column.heading("Prices, " + (has_dollars ? "US dollars" : prices.currency));
  PriceCells cells{
      prices.basis(),
      column.words("Basis: own or rent", prices.basis(), CellLook::input),
      write_server(column, prices),
      column.input("A NIC", prices.nic, whole_money),
      column.input("A switch", prices.network_switch, whole_money),
      column.input("Memory, a GB (left out if unknown)", prices.memory_per_gb, cents),
      column.input("Storage, a GB (left out if unknown)", prices.storage_per_gb, cents),
      column.input("Years of depreciation", prices.depreciation_years, decimal_number),
      column.input("Hosting, a kW-month", prices.hosting_per_kw_month, whole_money),
      column.input("Electricity, a kWh", prices.electricity_per_kwh, cents),
      column.input("Licences, a GPU-year (left out if unknown)", prices.licences_per_gpu_year,
                   whole_money),
      column.input("Owning, a GPU-hour (used without a server's quote)", prices.own_per_gpu_hour,
                   cents),
      column.input("Renting, a GPU-hour", prices.rent_per_gpu_hour, cents),
      column.input("Hiring for the peaks, a GPU-hour",
                   options.burst ? Figure(options.burst->rent_per_gpu_hour) : Figure(), cents),
      column.input("All-in kW a GPU", prices.kw_per_gpu, decimal_number)};
  const Figure term = prices.rent_years;
  column.words("The rent's term", !term       ? "not stated"
                                  : term == 0 ? "on demand"
                                              : counted(*term, "year"));

  column.heading("Assumed beside a server's quote, where unknown");
  const auto assumed = [&](const std::string& label, const Formula& quote, double usd,
                           const char* digits) {
    return Formula::either(quote,
                           column.input(label, has_dollars ? Figure(usd) : Figure(), digits));
  };
  cells.any_nic = assumed("Assumed NIC", cells.nic, AssumedPrices::nic, whole_money);
  cells.any_switch =
      assumed("Assumed switch", cells.network_switch, AssumedPrices::network_switch, whole_money);
  cells.any_hosting =
      assumed("Assumed hosting", cells.hosting, AssumedPrices::hosting_per_kw_month, whole_money);
  cells.any_tariff =
      assumed("Assumed electricity", cells.tariff, AssumedPrices::electricity_per_kwh, cents);
  cells.any_kw =
      Formula::either(cells.kw_per_gpu,
                      column.input("Assumed kW a GPU", prices.assumed_kw_per_gpu, decimal_number));
  return cells;
}

CostCells write_yearly_costs(CandidateColumn& column, const OrderCells& order,
                             const PriceCells& prices) {
  column.heading("Costs");
  const Formula owned_gpus =
      column.formula("GPUs, if owned", order.nodes * order.gpus_per_node, whole_number);
  const Formula rented_gpus = column.formula(
      "GPUs, if rented", (order.nodes - order.filling) * order.gpus_per_node, whole_number);
  const Formula gpus =
      column.formula("GPUs", prices.if_rented(rented_gpus, owned_gpus), whole_number);
  column.formula("Power, kW", gpus * prices.kw_per_gpu, decimal_number);
  const Formula mean_kw = column.formula(
      "Power on average, kW", gpus * (prices.kw_per_gpu - order.undrawn), decimal_number);
  const Formula servers = column.formula("Servers", order.nodes * prices.server);
  const Formula nics = column.formula("All NICs", Formula::count_times(order.nics, prices.nic));
  const Formula switches =
      column.formula("All switches", Formula::count_times(order.switches, prices.network_switch));
  const auto tiers_of = [&](const Formula& memory_tb, const Formula& storage_tb) {
    return (memory_tb * Formula::or_zero(prices.memory) +
            storage_tb * Formula::or_zero(prices.storage)) *
           1000;
  };
  const Formula tiers = column.formula("KV tiers", tiers_of(order.memory, order.storage));
  const Formula purchase = column.formula("Purchase", servers + nics + switches + tiers);
  const Formula outlay = column.formula(
      "Purchase, with what is assumed",
      servers + tiers + order.nics * prices.any_nic + order.switches * prices.any_switch);
  const Formula depreciation = column.formula("Depreciation a year", purchase / prices.years);
  column.formula("Hosting a year", owned_gpus * prices.kw_per_gpu * prices.hosting * 12);
  column.formula("Electricity a year",
                 owned_gpus * (prices.kw_per_gpu - order.undrawn) * hours_per_year * prices.tariff);
  column.formula("Licences a year", gpus * prices.licence);
  const Formula hired = column.formula("Hired GPUs a year",
                                       Formula::count_times(order.hired_hours, prices.hiring_rate));
  const Formula quoted = column.formula(
      "A year, from quotes, before licences",
      outlay / prices.years +
          owned_gpus * (prices.any_kw * prices.any_hosting * 12 +
                        (prices.any_kw - order.undrawn) * prices.any_tariff * hours_per_year));
  const Formula unlicensed =
      column.formula("A year, if owned, before licences",
                     Formula::either(quoted, owned_gpus * hours_per_year * prices.own_rate +
                                                 tiers / prices.years));
  const Formula licence = Formula::or_zero(prices.licence);
  const Formula owned =
      column.formula("A year, if owned", unlicensed + owned_gpus * licence + hired);
  const Formula rented = column.formula(
      "A year, if rented", rented_gpus * (prices.rent_rate * hours_per_year + licence) + hired +
                               tiers_of(order.rented_memory, order.rented_storage) / prices.years);
  const Formula yearly =
      column.formula("Cost a year", prices.if_rented(rented, owned), whole_money, CellLook::result);
  column.formula("A GPU-hour", (yearly - hired) / (gpus * hours_per_year), cents);
  const auto a_million = [&](const Formula& rate) {
    return (yearly + order.present) * 1e6 / (rate * order.utilisation * hours_per_year * 3600);
  };
  const Formula million_output =
      column.formula("A million output tokens", a_million(order.output), cents, CellLook::result);
  column.formula("A million input tokens", a_million(order.input), cents);
  column.formula("A million tokens of either kind", a_million(order.input + order.output), cents);
  column.formula("A year of owning over a year of renting", owned / rented, percentage);
  column.formula("Months until buying beats renting",
                 purchase * 12 / (rented - owned + depreciation), decimal_number);
  if (order.hired_hours.value() > 0) {
    column.number("Joules an output token", {});
  } else {
    column.formula("Joules an output token",
                   (mean_kw + order.present_kw) * 1000 / (order.output * order.utilisation),
                   decimal_number);
  }
  return {prices.if_rented(0, Formula::or_zero(outlay)), yearly, million_output};
}

void write_plan(const CandidateColumn& first, const SizedCandidate& sized, const PriceCells& prices,
                const SizingOptions& options) {
  constexpr int cash_rows = 12;
  const auto kept = static_cast<std::size_t>(std::ceil(sized.prices.depreciation_years));
  std::vector<Formula> purchases;
  Formula nodes = 0;
  Formula paid = 0;
  Formula discount = 1;
  Formula rate = 0;
  Formula value = 0;
  for (const FleetYear& year : sized.fleet.value().years) {
    const std::size_t past = purchases.size();
    CandidateColumn top = first;
    top.column += static_cast<int>(past);
    top.name = fmt::format("{}, year {}", sized.name, past + 1);
    CandidateColumn detail = top;
    detail.row = cash_rows;
    const TokenRates tokens = year.tokens();
    const OrderCells order =
        write_order(detail, sized, year.order,
                    {tokens.input / options.utilisation, tokens.output / options.utilisation},
                    year.hired_gpu_hours(), options.utilisation);
    const CostCells costs = write_yearly_costs(detail, order, prices);

    top.heading("Cash, paid at the year's start");
    top.number("Load, over today's", year.growth, percentage);
    rate = past == 0 ? top.input("Discount rate", options.discount_rate, percentage)
                     : top.formula("Discount rate", rate, percentage);
    const Formula so_far =
        top.formula("Nodes added so far",
                    prices.if_rented(order.nodes - order.filling, order.nodes), whole_number);
    top.formula("Nodes to add", so_far - nodes, whole_number, CellLook::result);
    const Formula worth = top.formula("Bought so far, without replacements", costs.outlay);
    purchases.push_back(
        top.formula("Purchases", worth - paid + (past >= kept ? purchases[past - kept] : 0)));
    const Formula running = top.formula("Running costs", costs.yearly - worth / prices.years);
    const Formula cash =
        top.formula("Cash to pay", purchases.back() + running, whole_money, CellLook::result);
    discount = top.formula("Discount factor", past == 0 ? discount : discount / (rate + 1),
                           decimal_number);
    value =
        top.formula("Present value so far", value + cash * discount, whole_money, CellLook::result);
    top.formula("Cost of a million output tokens", costs.million_output, cents);
    nodes = so_far;
    paid = worth;
  }
}

}  // namespace

void write_costs(CandidateColumn costs, std::optional<CandidateColumn> plan,
                 const SizedCandidate& sized, const SizingOptions& options) {
  const OrderCells order = write_order(
      costs, sized, sized.purchase.order,
      {sized.unit.input_tokens_per_s, sized.unit.output_tokens_per_s},
      sized.fleet ? sized.fleet->years.back().hired_gpu_hours() : 0, options.utilisation);
  const PriceCells prices = write_prices(costs, sized.prices, options);
  write_yearly_costs(costs, order, prices);
  costs.words("Prices' date", sized.prices.date);
  costs.words("Verdict", sized.feasible() ? "meets the SLO" : sized.reason);
  if (plan) write_plan(*plan, sized, prices, options);
}

}  // namespace rackcast
