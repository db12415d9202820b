#include "sim/model/mixer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "sim/model/mixers/kinds.hpp"

namespace rackcast {
namespace {

template <typename... Kinds>
constexpr auto blanks_of(const std::variant<Kinds...>& /*table*/) {
  return std::array{MixerKind{Kinds()}...};
}

template <typename... Kinds>
std::vector<std::string_view> names_of(const std::variant<Kinds...>& /*table*/) {
  return {Kinds::name...};
}

/// A blank mixer of each kind, in the table's order.
constexpr auto blank_kinds = blanks_of(MixerKind().value);

template <typename Kind>
const Settings<Kind>& settings_of(const Kind& /*kind*/) {
  static const Settings<Kind> table = Kind::settings();
  return table;
}

/// The last kind that passes the test, or null.
const MixerKind* last_kind(const auto& test) {
  for (const MixerKind& kind : std::views::reverse(blank_kinds)) {
    if (std::visit(test, kind.value)) return &kind;
  }
  return nullptr;
}

}  // namespace

Mixer::Mixer(const MixerKind& kind) : kind_(std::make_shared<const MixerKind>(kind)) {}

std::string_view Mixer::kind_name() const {
  return std::visit([](const auto& kind) { return kind.name; }, kind_->value);
}

MixerTraits Mixer::traits() const {
  return std::visit([](const auto& kind) { return kind.traits(); }, kind_->value);
}

std::vector<Matrix> Mixer::matrices(int hidden, const Precisions& precisions, int tp) const {
  const auto of_kind = [&](const auto& kind) { return kind.matrices(hidden, precisions, tp); };
  return as_stored(std::visit(of_kind, kind_->value), precisions);
}

std::vector<CacheEntry> Mixer::cache(Precision kv, int tp, const Storage& storage) const {
  return std::visit([&](const auto& kind) { return kind.cache(kv, tp, storage); }, kind_->value);
}

int Mixer::size(std::string_view key) const {
  const Value keys = describe(*this);
  return keys.find(key) != nullptr ? static_cast<int>(keys.at(key).as_number()) : 0;
}

Mixer Mixer::with_size(std::string_view key, int size) const {
  const Value keys = describe(*this).set(key, size);
  return std::visit([&](const auto& kind) { return Mixer({settings_of(kind).read_among(keys)}); },
                    kind_->value);
}

Mixer Mixer::for_drafting() const {
  const auto alone = [](auto kind) {
    if constexpr (requires { kind.stand_alone(); }) kind.stand_alone();
    return Mixer({kind});
  };
  return std::visit(alone, kind_->value);
}

bool Mixer::operator==(const Mixer& other) const { return kind_->value == other.kind_->value; }

void GroupedHeads::complete(LayerKeys& keys) {
  if (kv_heads == 0) kv_heads = heads;
  if (heads % kv_heads != 0) {
    keys.map.at(is_from_preset(keys.map.at("heads"), "model") ? "kv_heads" : "heads")
        .fail(fmt::format("{} heads cannot share {} KV heads evenly; use a multiple of kv_heads",
                          heads, kv_heads));
  }
  if (head_dim > 0) return;
  head_dim = keys.hidden % heads == 0 ? keys.hidden / heads
                                      : keys.map.at("head_dim").as_int(1, most_heads);
}

Mixer read_mixer(LayerKeys& keys) {
  keys.used.insert("attention");
  const Value* name = keys.map.find("attention");
  const MixerKind& blank =
      name != nullptr ? blank_kinds[name->as_choice(names_of(MixerKind().value))]
                      : *last_kind([&](const auto& kind) { return kind.is_implied_by(keys.map); });
  const auto read = [&](auto kind) {
    kind = keys.read(settings_of(kind));
    kind.complete(keys);
    return Mixer({kind});
  };
  return std::visit(read, blank.value);
}

Value describe(const Mixer& mixer) {
  const auto of_kind = [](const auto& kind) {
    Value keys = Value::map({{"attention", kind.name}});
    keys.merge(settings_of(kind).describe(kind));
    return keys;
  };
  return std::visit(of_kind, mixer.kind().value);
}

Value mixer_key_schemas() {
  const Value names = setting::one_of(names_of(MixerKind().value)).schema;
  Value keys = Value::map({{"attention", schema::described(names, "The kind of attention")}});
  const auto add = [&](const auto& kind) {
    keys.merge(settings_of(kind).schema().at("properties"));
  };
  for (const MixerKind& kind : blank_kinds) std::visit(add, kind.value);
  return keys;
}

const Value* ConfigLayer::entry_in(const Value& map, std::string_view key) const {
  const Value* list = map.find(key);
  if (list == nullptr || !list->is_list() || list->items().empty()) return nullptr;
  if (index >= std::ssize(list->items())) list->fail("has fewer entries than there are layers");
  return &list->items()[index];
}

bool lists_layer(const Value& list, int index) {
  if (std::ssize(list.items()) > most_layers) list.fail("lists more layers than a model may have");
  return std::ranges::any_of(list.items(), [&](const Value& n) { return n.as_number() == index; });
}

bool translate_mixer(ConfigLayer& layer) {
  return last_kind([&](const auto& kind) {
           layer.entry.set("attention", kind.name);
           return kind.translate(layer);
         }) != nullptr;
}

}  // namespace rackcast
