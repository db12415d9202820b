#include <array>
#include <cmath>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "sim/report/show/cluster_report.hpp"
#include "sim/report/show/trace_report.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/scenario_schema.hpp"
#include "sim/study/scenario_spec.hpp"
#include "sim/workload/trace_account.hpp"

namespace rackcast {
namespace {

enum class ShowKind : std::uint8_t { model, gpu, cluster, engine, slo, scenario, trace, schema };
constexpr auto show_kinds = std::to_array<std::string_view>(
    {"model", "gpu", "cluster", "engine", "slo", "scenario", "trace", "schema"});

std::vector<std::string_view> preset_names(ShowKind kind) {
  constexpr std::array folders{model_presets, gpu_presets, cluster_presets, engine_presets,
                               slo_presets};
  if (kind >= ShowKind::scenario) {
    const std::string name(show_kinds.at(static_cast<std::size_t>(kind)));
    throw InputError("give the " + name + "'s file: rackcast show " + name + " FILE");
  }
  return names_in(folders.at(static_cast<std::size_t>(kind))());
}

void list_presets(Format format, std::optional<ShowKind> only) {
  Value lists;
  Value rows;
  for (std::size_t index = 0; index < show_kinds.size(); ++index) {
    const auto kind = static_cast<ShowKind>(index);
    if (only ? kind != *only : kind >= ShowKind::scenario) continue;
    const std::vector<std::string_view> names = preset_names(kind);
    lists.set(show_kinds.at(index), Value::list_of(names));
    for (const std::string_view name : names)
      rows.push(Value::map({{"kind", show_kinds.at(index)}, {"name", name}}));
  }
  print_as(format, format == Format::csv ? rows : lists, [&] {
    std::string text;
    for (const auto& [kind, names] : lists.entries()) {
      text += kind + ":\n";
      for (const Value& name : names.items()) text += "  " + name.as_text() + "\n";
    }
    return text;
  });
}

Value show_model(const Value& spec) {
  const Model model = load_model(spec);
  print_warnings(model.notes);
  const Precisions precisions = load_precisions({}, model);
  const Bytes kv = kv_bytes_per_token(model, Precision::bf16);
  Value map = Value::map(
      {{"name", model.name},
       {"parameters", parameters(model)},
       {"active_parameters", active_parameters(model)},
       {"weight_bytes", std::round(weight_bytes(cut_stages(model, precisions, {}).front()).value)},
       {"kv_bytes_per_token", kv.value},
       {"precision", describe(precisions)}});
  return map.set("model", describe(model));
}

void show_cluster(const Value& name, const Arguments& arguments) {
  constexpr int most_nodes = 1'000'000;
  ClusterSpec spec = load_cluster_links(name);
  print_warnings(spec.notes);
  if (arguments.has("--nodes"))
    spec.nodes = option_value(arguments, "--nodes").as_int(1, most_nodes);
  const auto cluster = std::make_shared<Cluster>(
      spec, spec.nodes.value_or(ceil_div(spec.gpus_per_domain, spec.gpus_per_node)));
  const Value profile =
      arguments.has("--profile") ? load_profile(*arguments.value("--profile")) : Value();
  const Network network(cluster, profile.or_null("comm"));
  if (const auto path = arguments.value("--dot")) write_file(*path, cluster_dot(*cluster));
  if (const auto path = arguments.value("--svg")) write_file(*path, cluster_svg(*cluster));
  print_result(arguments, cluster_summary(network), cluster_page(network));
}

/// `name` is a log, or a scenario that names one.
void show_trace(const std::string& name, const Arguments& arguments) {
  Value document = Value::map({{"workload", Value::map({{"trace", name}})}});
  if (const std::string lowered = lower_case(name);
      lowered.ends_with(".yaml") || lowered.ends_with(".yml"))
    document = load_scenario_document(name);
  apply_overrides(document, arguments.values("--set"));
  const Trace trace = read_trace(read_trace_options(document.at("workload")));
  require_times(trace, /*with_unit=*/true);
  print_result(arguments, describe(trace), trace_page(trace));
}

int show(const Arguments& arguments) {
  std::optional<ShowKind> kind;
  if (arguments.has("KIND"))
    kind = static_cast<ShowKind>(option_value(arguments, "KIND").as_choice(show_kinds));
  if (!arguments.has("NAME") && kind != ShowKind::schema) {
    list_presets(arguments.format, kind);
    return 0;
  }
  const Value name(arguments.value("NAME"));
  Value document;
  switch (*kind) {
    case ShowKind::model:
      document = show_model(name);
      break;
    case ShowKind::gpu:
      document = describe(load_accelerator(name));
      break;
    case ShowKind::cluster:
      show_cluster(name, arguments);
      return 0;
    case ShowKind::engine:
      document =
          describe(load_engine(name, load_accelerator(arguments.value("--gpu").value_or("h200"))));
      break;
    case ShowKind::slo:
      document = describe(load_slo(name));
      break;
    case ShowKind::scenario:
      document = describe(
          read_scenario(load_scenario_document(name.as_text(), arguments.values("--set"))));
      break;
    case ShowKind::trace:
      show_trace(name.as_text(), arguments);
      return 0;
    case ShowKind::schema:
      if (!name.is_null()) throw InputError("there is one schema; write: rackcast show schema");
      print(to_json(scenario_schema()));
      return 0;
  }
  print_as(arguments.format, document, [&] { return to_yaml(document); });
  return 0;
}

}  // namespace

Command show_command() {
  return {
      "show",
      "List presets, or print one as understood",
      "rackcast show cluster hgx-h200 --nodes 4 --svg cluster.svg",
      {{"KIND", "model, gpu, cluster, engine, slo, scenario, trace or schema"},
       {"NAME", "A preset's name or a file"},
       {"--set", "trace, scenario: set a key, as in workload.time_unit=ms", Option::Kind::repeated},
       {"--nodes", "cluster: how many nodes (default: its own, or one scale-up domain)"},
       {"--profile", "cluster: a profile for the collective times"},
       {"--dot", "cluster: write a Graphviz drawing to this file", Option::Kind::output},
       {"--svg", "cluster: write an SVG drawing to this file", Option::Kind::output},
       {"--gpu", "engine: the GPU whose defaults to show (default h200)"}},
      show};
}

}  // namespace rackcast
