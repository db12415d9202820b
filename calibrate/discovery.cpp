#include "calibrate/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <map>
#include <set>

#include "base/document.hpp"
#include "base/text.hpp"
#include "topologies/cluster.hpp"

namespace rackcast::bench {
namespace {

std::string hyphenated(std::string_view name) {
  const auto is_separator = [](unsigned char letter) { return std::isalnum(letter) == 0; };
  std::string spaced = lower_case(name);
  std::ranges::replace_if(spaced, is_separator, ' ');
  const std::vector<std::string_view> words = split_words(spaced);
  return join(std::vector<std::string>(words.begin(), words.end()), "-");
}

/// Empty where the path leads to nothing.
std::string text_at(const Value& inventory, std::string_view path) {
  const Value* value = inventory.find_path(path);
  return value != nullptr ? value->as_text() : "";
}

void add_gpu_handicaps(const Value& condition, const std::string& who,
                       std::vector<std::string>& lines) {
  const Value* limit = condition.find("power_limit_w");
  const Value* usual = condition.find("default_power_limit_w");
  if (limit != nullptr && usual != nullptr && limit->as_number() < usual->as_number()) {
    lines.push_back(fmt::format("{} is limited to {} W of its usual {} W", who, limit->as_text(),
                                usual->as_text()));
  }
  const Value* reasons = condition.find("throttled_by");
  if (reasons == nullptr) return;
  for (const Value& reason : reasons->items()) {
    // Any GPU reaches its power limit on large matrices.
    if (reason.as_text() == "power limit") continue;
    lines.push_back(fmt::format("{} is throttled by {}, at {} of {} MHz", who, reason.as_text(),
                                text_at(condition, "sm_mhz"),
                                text_at(condition, "highest_sm_mhz")));
  }
}

}  // namespace

std::string gpu_preset_of(const DeviceInfo& device) {
  if (!device.is_gpu) return "host";
  const std::string words = '-' + hyphenated(device.name) + '-';
  std::string_view best;
  for (const std::string_view name : names_in(gpu_presets())) {
    // Drivers put other words between a preset's, as in "A100-SXM4-40GB".
    const auto is_named = [&](std::string_view word) {
      return words.find(fmt::format("-{}-", word)) != std::string::npos;
    };
    if (name.size() <= best.size() || !std::ranges::all_of(split(name, '-'), is_named)) continue;
    // A laptop's part or a MIG slice bears the name but has fewer SMs.
    if (load_accelerator(name).sms == device.sms) best = name;
  }
  return std::string(best);
}

Discovery discover_cluster(const Team& world, const Layout& layout, const DeviceInfo& device,
                           const Value& inventory) {
  Discovery found{layout, device};
  for (const std::string& text : world.gather(to_json(inventory))) {
    const Value& theirs = found.inventories.emplace_back(parse_json(text, "a rank's inventory"));
    found.device.usable =
        std::min(found.device.usable, theirs.at("usable").as_integer(0, INT64_MAX));
  }
  found.device.cache = found.inventories.front().at("cache").as_integer(0, INT64_MAX);
  for (const Value& type : found.inventories.front().at("types").items()) {
    found.types.push_back(static_cast<GemmType>(type.as_int(0, UINT8_MAX)));
  }
  return found;
}

std::string gpu_label(const DeviceInfo& device) {
  const std::string preset = gpu_preset_of(device);
  return preset.empty() ? hyphenated(device.name) : preset;
}

void require_sound_job(const Discovery& found) {
  std::map<std::string, int> owners;
  for (int rank = 0; found.device.is_gpu && rank < std::ssize(found.inventories); ++rank) {
    const Value& device = found.inventories[rank].at("device");
    const std::string who = found.layout.name_of_rank(rank);
    if (device.at("name").as_text() != found.device.name) {
      throw InputError(fmt::format("{} has an {} and rank 0 an {}; calibrate each kind on its own",
                                   who, device.at("name").as_text(), found.device.name));
    }
    const auto [owner, is_first] = owners.emplace(device.at("uuid").as_text(), rank);
    if (!is_first) {
      throw InputError(
          fmt::format("{} has the same GPU as rank {}; start one rank a GPU", who, owner->second));
    }
    if (found.layout.nodes() > 1 && text_at(device, "cores") == "1") {
      throw InputError(fmt::format(
          "{} has one core, so NCCL's network thread would make every time too long; give "
          "each rank four or more, as with srun --cpus-per-task",
          who));
    }
  }
  nodes_per_domain(found);
}

std::optional<int> nodes_per_domain(const Discovery& found) {
  const Layout& layout = found.layout;
  const auto of_node = [&](int node, std::string_view path) {
    return text_at(found.inventories.at(layout.rank_of(node * layout.per_node())), path);
  };
  if (of_node(0, "environment.NCCL_MNNVL_ENABLE") == "0" && layout.nodes() > 1) return 1;
  const auto fabric = [&](int node) { return of_node(node, "device.fabric"); };
  if (fabric(0).empty()) return std::nullopt;
  int size = 1;
  while (size < layout.nodes() && fabric(size) == fabric(0)) ++size;
  std::set<std::string> seen;
  for (int node = 0; node < layout.nodes(); ++node) {
    if (node % size == 0 ? seen.insert(fabric(node)).second : fabric(node) == fabric(node - 1))
      continue;
    throw InputError(
        fmt::format("the first NVLink domain has {} in a row, and {} breaks that pattern; list the "
                    "hosts domain "
                    "by domain, with as many from each",
                    counted(size, "host"), layout.hosts()[node]));
  }
  return size;
}

std::vector<std::string> handicaps_of(const Discovery& found) {
  std::vector<std::string> lines;
  std::set<std::string> settings;
  for (int rank = 0; found.device.is_gpu && rank < std::ssize(found.inventories); ++rank) {
    const Value& inventory = found.inventories[rank];
    if (const Value* condition = inventory.find_path("device.under_load"))
      add_gpu_handicaps(*condition, found.layout.name_of_gpu(found.layout.gpu_of(rank)), lines);
    for (const auto& [name, value] : inventory.at("environment").entries()) {
      const bool forces =
          name == "NCCL_ALGO" || name == "NCCL_PROTO" || name.starts_with("NCCL_MAX_");
      if (forces || (name.ends_with("_DISABLE") && value.as_text() != "0") ||
          (name.ends_with("_ENABLE") && value.as_text() == "0"))
        settings.insert(name + "=" + value.as_text());
    }
  }
  if (!settings.empty()) {
    lines.push_back("NCCL is held to " + join(std::vector(settings.begin(), settings.end()), ", ") +
                    ", so the profile is of servers that run with the same");
  }
  return lines;
}

std::string cluster_label(const Discovery& found) {
  return fmt::format("calibrated-{}", gpu_label(found.device));
}

}  // namespace rackcast::bench
