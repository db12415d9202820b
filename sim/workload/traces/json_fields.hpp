// The fields of a parsed JSON object, found by their keys at any depth.
#pragma once

#include <simdjson.h>

#include <unordered_map>

#include "sim/workload/traces/formats.hpp"

namespace rackcast::traces {

/// A key as it has been met in a log's records, with those under it. Its meaning is looked up once.
struct JsonKey {
  std::string name;
  std::string path;  ///< From the record; empty for the record itself.
  int depth = 0;     ///< From the outermost object.
  bool is_foreign = false;
  std::optional<Column> column;
  std::array<char, 40> digits{};  ///< Of its number in the current record.
  std::unordered_map<std::string_view, std::unique_ptr<JsonKey>> keys;  ///< By their own `name`.
  /// Records repeat their keys in one order, so this is tried first: the key that last followed.
  JsonKey* next = nullptr;
  JsonKey* first = nullptr;        ///< Likewise among `keys`.
  std::unique_ptr<JsonKey> items;  ///< For the records that it lists.
};

/// A list of objects within a record, which may be the real records.
struct JsonList {
  simdjson::dom::array objects;
  JsonKey* items;
  bool is_at_top;
};

struct JsonRecord {
  Record record;
  std::vector<JsonList> lists;
};

class JsonFields {
 public:
  explicit JsonFields(Collector& collector) : collector_(collector) {}

  /// For the next outermost object. The records of earlier ones no longer hold.
  JsonKey& root();
  /// Adds the object's fields to those that `out` has.
  void fill(simdjson::dom::object object, JsonKey& root, JsonRecord& out);

 private:
  JsonKey* key_under(JsonKey& parent, std::string_view name);
  void take(simdjson::dom::element value, JsonKey& key, JsonRecord& out);
  void take_list(simdjson::dom::array list, JsonKey& key, JsonRecord& out);

  Collector& collector_;
  JsonKey root_;
  std::size_t key_count_ = 0;
};

/// Reads a conversation with its `requests`, if the object is one. `outer` holds its own fields.
bool read_conversation(simdjson::dom::object object, const JsonRecord& outer, JsonFields& fields,
                       Collector& collector);

}  // namespace rackcast::traces
