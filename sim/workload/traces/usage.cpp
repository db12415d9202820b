#include "sim/workload/traces/usage.hpp"

namespace rackcast::traces {

/// The user knows best, then a total that adds them, then whose names the counts have, then the
/// rows.
bool UsageReader::cached_lies_beside(const Record& record, const Usage& usage,
                                     std::int64_t written) {
  if (const auto includes = trace_.options.input_includes_cached) return !*includes;
  const std::int64_t cache = usage.cached + written;
  const std::int64_t both = *usage.input + usage.output.value_or(0);
  const std::optional<std::int64_t> total = record.count(Field::total);
  if (total == both + cache) return true;
  const Trait input = record.trait(Field::input);
  const Field counted = record.has(Field::cached) ? Field::cached : Field::cache_write;
  const Trait trait = record.has(counted) ? record.trait(counted) : Trait::beside_input;
  if (input == Trait::uncached) return true;
  if (input == Trait::whole_prompt || trait == Trait::within_input) return false;
  if (trait == Trait::beside_input) return true;
  if (!first_unsettled_) first_unsettled_ = record.place(counted);
  const bool lies_within = total == both && cache <= *usage.input;
  shown_beside_ = shown_beside_ || cache > *usage.input;
  shown_within_ = shown_within_ || lies_within;
  return !lies_within;
}

Usage UsageReader::read(const Record& record) {
  Usage usage{record.count(Field::input), record.count(Field::output),
              record.count(Field::cached).value_or(0)};
  if (!usage.input) return usage;
  const std::int64_t written = record.count(Field::cache_write)
                                   .value_or(record.count(Field::short_cache_write).value_or(0) +
                                             record.count(Field::long_cache_write).value_or(0));
  if (usage.cached + written > 0 && cached_lies_beside(record, usage, written)) {
    *usage.input += usage.cached + written;
    trace_.reading.cached_added = true;
  }
  if (usage.cached > *usage.input && !trace_.options.input_includes_cached)
    record.fail(Field::cached,
                "{} cached tokens cannot be among the {} of {}; set "
                "workload.input_includes_cached to false if that column leaves them out",
                usage.cached, *usage.input, record.column(Field::input)->name);
  if (const std::int64_t reasoning = record.count(Field::reasoning).value_or(0); reasoning > 0) {
    const std::int64_t with_reasoning = usage.output.value_or(0) + reasoning;
    if (record.trait(Field::reasoning) == Trait::beside_output ||
        reasoning > usage.output.value_or(0) ||
        record.count(Field::total) == *usage.input + with_reasoning)
      usage.output = with_reasoning;
  }
  return usage;
}

void UsageReader::conclude() const {
  if (!first_unsettled_ || shown_beside_ != shown_within_) return;
  throw InputError(*first_unsettled_,
                   "the input count may or may not include these tokens; set "
                   "workload.input_includes_cached to true or false");
}

}  // namespace rackcast::traces
