#include "sim/study/explain/inputs.hpp"

#include <fmt/core.h>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/math/random.hpp"
#include "base/text.hpp"
#include "sim/study/scenario_files.hpp"

namespace rackcast {
namespace {

void add_flat(const std::string& key, const Value& value, std::vector<Value::Entry>& flat) {
  if (!value.is_map()) return flat.push_back({key, value});
  for (const auto& [name, child] : value.entries())
    add_flat(key.empty() ? name : fmt::format("{}.{}", key, name), child, flat);
}

std::string one_line(const Value& value) { return std::string(trim(to_json(value, false))); }

std::string short_hash(const Value& value) {
  constexpr std::uint64_t six_digits = 0xffffff;
  std::uint64_t hash = 0;
  hash_text(one_line(value), hash);
  return fmt::format("#{:06x}", hash & six_digits);
}

/// Of its requests' times, lengths, classes and prefixes, however the file spelt them.
std::string short_hash(const Trace& trace) {
  std::uint64_t hash = 0;
  TraceCursor cursor(trace);
  for (std::int64_t count = 0; count < trace.summary.rows; ++count) {
    constexpr std::uint64_t prime = 0x100000001b3;
    cursor.advance();
    const TraceRow& row = cursor.row();
    for (const std::int64_t field :
         std::array<std::int64_t, 5>{row.ns - trace.summary.first_ns, row.input_tokens,
                                     row.output_tokens, row.cached_tokens, row.request_class})
      hash = (hash ^ static_cast<std::uint64_t>(field)) * prime;
    for (const std::uint64_t block : cursor.hashes()) hash = (hash ^ block) * prime;
  }
  return short_hash(Value(std::to_string(hash)));
}

Value in_brief(const Value& value) {
  constexpr std::size_t longest_list = 60;
  if (value.is_text() && value.as_text().starts_with('/')) return file_name(value.as_text());
  if (!value.is_list()) return value;
  const std::string text = one_line(value);
  return text.size() <= longest_list && text.find('"') == std::string::npos
             ? text
             : fmt::format("a list of {}, {}", value.items().size(), short_hash(value));
}

/// With what `describe` leaves out at its default, so that a change back to that has a value.
Value stated_in_full(const Deployment& deployment) {
  Value document = deployment_document(deployment).set("router", name_of(deployment.router));
  for (const PoolSpec& pool : deployment.pools) {
    const std::string at =
        deployment.pools.size() > 1 ? fmt::format("{}.", name_of(pool.phase)) : "";
    for (const char* degree : {"tp", "pp", "cp", "dp", "ep", "dcp"}) {
      if (document.find_path(at + degree) == nullptr) document.set_path(at + degree, 1);
    }
    if (pool.engine.is_text()) document.set_path(at + "engine.preset", pool.engine);
  }
  return flattened(Value::map({{"deployment", document}}));
}

}  // namespace

Value flattened(const Value& map) {
  std::vector<Value::Entry> flat;
  add_flat("", map, flat);
  return Value::from_entries(std::move(flat));
}

Value flat_inputs(const ScenarioSpec& scenario) {
  Value document = without_hosts(describe(scenario));
  document.erase("format");
  if (const auto& profile = scenario.system.profile) {
    document.set("profile", fmt::format("{}, {}", file_name(document.at("profile").as_text()),
                                        short_hash(profile->document)));
  }
  if (const Workload& workload = scenario.workload; workload.replay) {
    // Two traces may have one name.
    document.set_path("workload.rows", short_hash(*workload.replay->trace));
    document.set_path("workload.mean_input_tokens", to_digits(workload.mean_input_tokens(), 6));
    document.set_path("workload.mean_output_tokens", to_digits(workload.mean_output_tokens(), 6));
  }
  std::vector<Value::Entry> flat;
  add_flat("", document, flat);
  for (Value::Entry& entry : flat) entry.value = in_brief(entry.value);
  return Value::from_entries(std::move(flat));
}

std::vector<InputDifference> differences(const Value& flat_before, const Value& flat_after) {
  std::vector<InputDifference> found;
  for (const auto& [key, before] : flat_before.entries()) {
    if (const Value& after = flat_after.or_null(key); one_line(before) != one_line(after))
      found.push_back({key, before, after});
  }
  for (const auto& [key, after] : flat_after.entries()) {
    if (flat_before.find(key) == nullptr && !after.is_null()) found.push_back({key, {}, after});
  }
  return found;
}

Value deployment_document(const Deployment& deployment) {
  Value map;
  for (const PoolSpec& spec : deployment.pools) {
    Value pool = describe(spec.layout);
    if (!spec.engine.is_null()) pool.set("engine", spec.engine);
    if (!spec.gpu.is_null()) pool.set("gpu", spec.gpu);
    if (deployment.pools.size() > 1) {
      map.set(name_of(spec.phase), pool);
    } else {
      map = spec.phase == Phase::both ? pool : pool.set("phase", name_of(spec.phase));
    }
  }
  if (deployment.encode) map.set("encode", describe_encode_pool(*deployment.encode));
  if (deployment.router != RouterKind::least_load) map.set("router", name_of(deployment.router));
  return map;
}

Value changes_between(const Deployment& before, const Deployment& after) {
  if (before.pools.size() != after.pools.size())
    return Value::map({{"deployment", deployment_document(after)}});
  constexpr std::string_view own_engine = "deployment.engine.";
  Value changes = Value::map();
  for (const InputDifference& one : differences(stated_in_full(before), stated_in_full(after))) {
    const bool is_shared = one.key.starts_with(own_engine) && before.pools.front().engine.is_null();
    changes.set(is_shared ? one.key.substr(one.key.find('.') + 1) : one.key, one.after);
  }
  return changes;
}

std::vector<std::string> assignments_of(const Value& changes) {
  std::vector<std::string> assignments;
  assignments.reserve(changes.entries().size());
  for (const auto& [key, value] : changes.entries())
    assignments.push_back(key + "=" + (value.is_text() ? value.as_text() : one_line(value)));
  return assignments;
}

std::string changes_text(const Value& changes) { return join(assignments_of(changes), ", "); }

std::string engine_changes_text(const Deployment& deployment) {
  std::vector<Value::Entry> flat;
  for (const PoolSpec& pool : deployment.pools) {
    const std::string_view role = deployment.pools.size() > 1 ? name_of(pool.phase) : "engine";
    if (!pool.engine.is_null()) add_flat(std::string(role), pool.engine, flat);
  }
  return changes_text(Value::from_entries(std::move(flat)));
}

}  // namespace rackcast
