#include <array>
#include <cmath>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "comm/fit/calibration.hpp"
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

void list_presets(Format format, std::optional<ShowKind> only) {
  constexpr std::array folders{model_presets, gpu_presets, cluster_presets, engine_presets,
                               slo_presets};
  if (only >= ShowKind::scenario) {
    const std::string name(show_kinds.at(static_cast<std::size_t>(*only)));
    throw InputError("give the " + name + "'s file: rackcast show " + name + " FILE");
  }
  Value lists;
  Value rows;
  std::string text;
  for (std::size_t index = 0; index < folders.size(); ++index) {
    if (only && *only != static_cast<ShowKind>(index)) continue;
    const std::string kind(show_kinds.at(index));
    const std::vector<std::string_view> names = names_in(folders.at(index)());
    lists.set(kind, Value::list_of(names));
    text += kind + ":\n";
    for (const std::string_view name : names) {
      rows.push(Value::map({{"kind", kind}, {"name", name}}));
      text += "  " + std::string(name) + "\n";
    }
  }
  print_as(format, format == Format::csv ? rows : lists, [&] { return text; });
}

Value show_model(const Value& spec) {
  const Model model = load_model(spec);
  print_warnings(model.notes);
  const Precisions precisions = load_precisions({}, model);
  const Stage whole = cut_stages(model, precisions, {}).front();
  const Bytes longest = cache_bytes(whole, model.max_context);
  const Bytes growth = cache_bytes(whole, model.max_context + 1) - longest;
  return Value::map(
      {{"name", model.name},
       {"parameters", parameters(model)},
       {"active_parameters", active_parameters(model)},
       {"weight_bytes", std::round(weight_bytes(whole).value)},
       {"kv_bytes_per_token", kv_bytes_per_token(model, Precision::bf16).value},
       {"cache",
        Value::map(
            {{"kv", name_of(precisions.kv)},
             {"bytes_per_token", to_digits(growth.value, 6)},
             {"bytes_per_sequence",
              to_digits(
                  std::round((longest - growth * static_cast<double>(model.max_context)).value),
                  6)}})},
       {"precision", describe(precisions)},
       {"model", describe(model)}});
}

void show_cluster(const Value& name, const Arguments& arguments) {
  constexpr int most_nodes = 1'000'000;
  ClusterSpec spec = load_cluster_links(name);
  print_warnings(spec.notes);
  if (arguments.has("--nodes"))
    spec.nodes = option_value(arguments, "--nodes").as_int(1, most_nodes);
  const auto cluster = std::make_shared<Cluster>(
      spec, spec.nodes.value_or(ceil_div(spec.gpus_per_domain, spec.gpus_per_node)));
  const std::optional<std::string> fitted = arguments.value("--profile");
  const Profile profile(fitted ? load_profile(*fitted) : Value());
  if (fitted && !(profile.comm && profile.comm->applies_to(spec)))
    throw InputError({*fitted}, "holds no measurements of the links of " + spec.name);
  const Network network(cluster, profile.comm.get());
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

/// The kinds that have no page of their own.
Value as_understood(ShowKind kind, const Value& name, const Arguments& arguments) {
  if (kind == ShowKind::model) return show_model(name);
  if (kind == ShowKind::gpu) return describe(load_accelerator(name));
  if (kind == ShowKind::slo) return describe(load_slo(name));
  if (kind == ShowKind::engine)
    return describe(load_engine(name, load_accelerator(arguments.value("--gpu").value_or("h200"))));
  return describe(load_scenario(load_scenario_document(name.as_text(), arguments.values("--set"))));
}

int show(const Arguments& arguments) {
  std::optional<ShowKind> kind;
  if (arguments.has("KIND"))
    kind = static_cast<ShowKind>(option_value(arguments, "KIND").as_choice(show_kinds));
  const Value name(arguments.value("NAME"));
  if (kind == ShowKind::schema) {
    if (!name.is_null()) throw InputError("there is one schema; write: rackcast show schema");
    print(to_json(scenario_schema()));
  } else if (name.is_null()) {
    list_presets(arguments.format, kind);
  } else if (kind == ShowKind::cluster) {
    show_cluster(name, arguments);
  } else if (kind == ShowKind::trace) {
    show_trace(name.as_text(), arguments);
  } else {
    const Value document = as_understood(*kind, name, arguments);
    print_as(arguments.format, document, [&] { return to_yaml(document); });
  }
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
