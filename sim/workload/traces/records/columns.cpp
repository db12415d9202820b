#include "sim/workload/traces/records/columns.hpp"

#include "base/text.hpp"

namespace rackcast::traces {
namespace {

struct Aliases {
  Field field;
  Trait trait;
  /// Folded. One may span nested keys, as `cacheread` does `cache.read`; one with a dot must.
  std::string_view names;
  bool only_at_top = false;
};

/// Best first. docs/traces.md says whose names these are.
constexpr auto column_aliases = std::to_array<Aliases>({
    {Field::arrival, Trait::surely_a_time, "arrival arrivaltime arrivedat arrivaltimestamp"},
    {Field::arrival, Trait::bucket_start,
     "startingat bucketstart bucketstarttime windowstart periodstart"},
    {Field::arrival, Trait::none,
     "starttime starttimeunixnano startedat requeststarttime sendtime sentat receivedat timestamp"},
    {Field::arrival, Trait::mostly_duration, "requesttime msec"},
    {Field::arrival, Trait::none,
     "createdat created timecreated datetime timeiso8601 timelocal timeunixnano timegenerated"},
    {Field::arrival, Trait::maybe_duration, "time"},
    {Field::arrival, Trait::none, "ts"},
    {Field::arrival, Trait::none, "t start offset date", true},
    {Field::arrival, Trait::bucket_start, "bucket minute hour day usagedate keyasstring", true},
    {Field::end, Trait::none, "endtime endingat endtimeunixnano bucketend windowend periodend end",
     true},

    {Field::input, Trait::whole_prompt,
     "prompttokens prompttoken prompttokencount tokencountprompt genaiusageinputtokens "
     "llminputtoken contexttokens numprefilltokens requesttokens inputlength inputlen promptlen "
     "promptlength prefilltokens numprompttokens inputsequencelength promptsize isl"},
    {Field::input, Trait::none, "inputtokens inputtokencount numinputtokens inputtoks tokensin"},
    {Field::input, Trait::uncached, "uncachedinputtokens"},
    {Field::input, Trait::maybe_text, "input in"},
    {Field::output, Trait::none,
     "outputtokens genaiusageoutputtokens generatedtokens numdecodetokens responsetokens "
     "outputlength completiontokens completiontoken tokencountcompletion llmoutputtoken outputlen "
     "responselength decodetokens numoutputtokens numgeneratedtokens outputtoks "
     "outputsequencelength outputtokencount generationtokencount candidatestokencount tokensout "
     "tokensize osl"},
    {Field::output, Trait::maybe_text, "output out"},

    {Field::cached, Trait::within_input,
     "cachedtokens cachedinputtokens inputcachedtokens inputtokenscached cachedprompttokens "
     "numcachedtokens promptcachehittokens cachedcontenttokencount tokens.cached "
     "inputtokendetails.cacheread llmcachedinputtoken"},
    {Field::cached, Trait::beside_input, "cachereadinputtokens cachereadinputtokencount cacheread"},
    {Field::cached, Trait::none, "cachereadtokens tokenscacheread"},
    {Field::cache_write, Trait::beside_input,
     "cachecreationinputtokens cachewriteinputtokens cachewriteinputtokencount cachewrite"},
    {Field::cache_write, Trait::none, "cachecreationtokens cachewritetokens tokenscachewrite"},
    {Field::short_cache_write, Trait::beside_input, "ephemeral5minputtokens"},
    {Field::long_cache_write, Trait::beside_input, "ephemeral1hinputtokens"},
    {Field::reasoning, Trait::beside_output, "thoughtstokencount tokens.thoughts"},
    {Field::reasoning, Trait::none, "reasoningtokens tokens.reasoning"},
    {Field::total, Trait::none, "totaltokens totaltokencount tokens.total usage.total"},

    {Field::requests, Trait::none,
     "nummodelrequests numrequests nrequests requestcount apirequests invocations"},
    {Field::requests, Trait::none, "requests doccount", true},
    {Field::requests, Trait::maybe_requests, "count calls", true},
    {Field::hashes, Trait::none, "hashids blockhashes blockhashids"},
    {Field::block_size, Trait::none, "blocksize", true},
    {Field::session, Trait::none, "session sessionid conversationid"},
    {Field::sub_agent, Trait::none, "agentid issidechain", true},
    {Field::turn, Trait::none, "turn turnindex", true},
    {Field::pause, Trait::none, "thinktime", true},
    {Field::reply_time, Trait::none, "apitime", true},
    {Field::reply_time, Trait::needs_unit, "e2e e2el e2elatency latency duration elapsed", true},
    {Field::group, Trait::none, "class requestclass"},

    {Field::status, Trait::none, "statuscode responsecode httpstatus status"},
    {Field::route, Trait::none, "path uri requesturi url endpoint request", true},
    {Field::route, Trait::none, "url.path httproute"},
    {Field::method, Trait::none, "method requestmethod httpmethod"},
    {Field::response_cached, Trait::none, "cachehit", true},
    {Field::kind, Trait::none, "type", true},
    {Field::operation, Trait::none, "genaioperationname openinferencespankind calltype"},
    {Field::model, Trait::none, "model usage", true},
    {Field::message_id, Trait::none, "message.id"},
    {Field::span_id, Trait::none, "spanid"},
    {Field::parent_span, Trait::none, "parentspanid parentid"},
});

/// The unit of the suffix, 0 for one without a unit, and nothing for any other text.
std::optional<std::int64_t> suffix_unit(std::string_view suffix) {
  if (is_among(suffix, {"utc", "unix", "epoch"})) return 0;
  if (suffix == "ns") return 1;
  if (is_among(suffix, {"us", "\u00B5s"})) return time_unit_ns("us");
  if (is_among(suffix, {"ms", "millis", "milliseconds"})) return time_unit_ns("ms");
  if (is_among(suffix, {"s", "sec", "secs", "seconds"})) return second_ns;
  if (is_among(suffix, {"min", "minutes"})) return minute_ns;
  if (is_among(suffix, {"h", "hours"})) return hour_ns;
  return std::nullopt;
}

/// Every alias with its place in the table.
const std::vector<Column>& alias_columns() {
  static const std::vector<Column> columns = [] {
    std::vector<Column> all;
    for (const auto& [field, trait, names, only_at_top] : column_aliases) {
      for (const std::string_view alias : split_words(names))
        all.push_back({"", field, trait, static_cast<int>(all.size()), alias, 0, only_at_top});
    }
    return all;
  }();
  return columns;
}

/// `keys` are the last of a name's folded keys, and `above` those before them.
std::optional<Column> match_keys(std::span<const std::string> above,
                                 std::span<const std::string> keys, const TraceOptions& options) {
  const std::string joined = join(keys, "");
  const std::string dotted = join(keys, ".");
  for (const Column& known : alias_columns()) {
    const auto index = static_cast<std::size_t>(known.field);
    if (index < options.columns.size() && !options.columns[index].empty()) continue;
    if (known.only_at_top && !above.empty()) continue;
    std::optional<std::int64_t> unit;
    if ((joined == known.alias || dotted == known.alias) && known.trait != Trait::needs_unit)
      unit = 0;
    if (!unit && keys.size() == 1 && joined.starts_with(known.alias)) {
      const std::string_view rest = std::string_view(joined).substr(known.alias.size());
      if (known.field == Field::arrival || known.field == Field::end ||
          known.field == Field::reply_time || known.field == Field::pause)
        unit = suffix_unit(rest);
      if (rest == "tokens" && (known.field == Field::input || known.field == Field::output))
        unit = 0;
    }
    const bool is_usage = above.empty() || above.back().find("usage") != std::string::npos ||
                          above.back().find("token") != std::string::npos;
    if (!unit || (known.trait == Trait::maybe_text && !is_usage)) continue;
    // A record's own time outranks that of a thing inside it.
    constexpr int nesting_rank = 1000;
    Column column = known;
    column.rank += nesting_rank * static_cast<int>(above.size());
    column.unit_ns = *unit;
    if (known.alias == "minute") column.unit_ns = minute_ns;
    if (known.alias == "hour") column.unit_ns = hour_ns;
    if (known.alias == "day") column.unit_ns = day_ns;
    return column;
  }
  return std::nullopt;
}

std::optional<Column> chosen_column(std::string_view name, const TraceOptions& options) {
  const std::string folded = folded_name(name);
  for (std::size_t index = 0; index < options.columns.size(); ++index) {
    if (options.columns[index].empty() || folded_name(options.columns[index]) != folded) continue;
    const auto field = static_cast<Field>(index);
    // What a known name says of its unit and of cached tokens still holds.
    Column column = match_column(name, {}).value_or(Column());
    const bool is_count =
        field == Field::input || field == Field::cached || field == Field::cache_write;
    if (column.field != field) column = {};
    if (!is_count || column.trait == Trait::maybe_text) column.trait = Trait::chosen;
    if (column.alias.empty() && field == Field::cached) column.trait = Trait::within_input;
    if (const std::size_t last_word = name.find_last_of("_ ([");
        last_word != std::string_view::npos && column.unit_ns == 0)
      column.unit_ns = suffix_unit(folded_name(name.substr(last_word))).value_or(0);
    return Column{std::string(name), field, column.trait, 0, column.alias, column.unit_ns};
  }
  return std::nullopt;
}

}  // namespace

bool is_foreign_key(std::string_view key) {
  static const auto foreign = split_words(
      "cost costs costbreakdown costdetails pricing limit limits ratelimits totals totaltokenusage "
      "turntokenusage threadtokenusage modelusage tooluseresult content arguments parameters "
      "modelparameters modelmapinformation inputbodyjson");
  return std::ranges::count(foreign, folded_name(key)) > 0;
}

std::optional<Column> match_column(std::string_view name, const TraceOptions& options) {
  constexpr std::size_t longest_name = 256;
  constexpr std::size_t most_keys_in_an_alias = 4;
  if (name.size() > longest_name) return std::nullopt;
  if (auto chosen = chosen_column(name, options)) return chosen;
  std::vector<std::string> keys;
  for (const std::string_view key : split(name, '.')) {
    if (is_foreign_key(key)) return std::nullopt;
    keys.push_back(folded_name(key));
  }
  // Elasticsearch and tracing tools wrap a record's own keys in these.
  while (keys.size() > 1 &&
         is_among(keys.front(), {"source", "fields", "attributes", "tags", "jsonpayload"}))
    keys.erase(keys.begin());
  for (std::size_t count = std::min(keys.size(), most_keys_in_an_alias); count > 0; --count) {
    const std::span all(keys);
    if (auto column = match_keys(all.first(keys.size() - count), all.last(count), options)) {
      column->name = name;
      return column;
    }
  }
  return std::nullopt;
}

std::vector<std::string> known_column_names(const TraceOptions& options) {
  std::vector<std::string> names;
  for (const Column& known : alias_columns()) {
    if (known.field <= Field::group) names.emplace_back(known.alias);
  }
  for (const std::string& chosen : options.columns) {
    if (!chosen.empty()) names.push_back(folded_name(chosen));
  }
  return names;
}

}  // namespace rackcast::traces
