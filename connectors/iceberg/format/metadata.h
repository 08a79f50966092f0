// A table's metadata, and changes to it in the form that a REST catalog takes.
#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <set>

#include "connectors/iceberg/format/partitioning.h"

namespace detoast::iceberg {

using Json = nlohmann::json;
using Properties = std::map<std::string, std::string>;

inline constexpr std::size_t max_metadata_bytes = std::size_t{64} << 20U;

/// Throws ErrorKind::failed if it is no object, or has more than 100 levels. `what` names it.
Json parse_json(std::string_view text, std::string_view what);

struct Snapshot {
  std::int64_t id = 0, sequence = 0, time_ms = 0;
  std::string manifest_list;
  Properties summary;
  std::optional<std::int64_t> parent_id;
};

/// Whether the snapshots that no branch or tag names are wanted too.
enum class Snapshots : std::uint8_t { named, all };

struct TableMetadata {
  /// Throws ErrorKind::usage unless it is of format version 2, and ErrorKind::failed if it is malformed.
  static TableMetadata parse(const Json& json, Snapshots which);

  /// Both are null if there is none.
  const Snapshot* current() const {
    return current_id && snapshots.contains(*current_id) ? &snapshots.at(*current_id) : nullptr;
  }
  const Field* field(std::string_view name) const;
  /// Throws if there is none.
  const PartitionSpec& spec(int id) const;
  /// Empty if it is not set.
  std::string property(const std::string& name) const { return properties.contains(name) ? properties.at(name) : ""; }
  std::int64_t number_property(const std::string& name) const {
    return std::strtoll(property(name).c_str(), nullptr, 10);
  }

  std::string uuid, location;
  /// The current schema, whole and as its top-level fields.
  Json schema;
  Fields fields;
  std::vector<int> identifier_ids;
  /// The ids of all its schemas, by what each says.
  std::map<std::string, int> schema_ids;
  int schema_id = 0, highest_schema_id = 0, last_column_id = 0;
  std::map<int, PartitionSpec> specs;
  int default_spec_id = 0;
  Properties properties;
  std::int64_t last_sequence = 0, updated_ms = 0;
  std::optional<std::int64_t> current_id;
  std::map<std::int64_t, Snapshot> snapshots;
  /// Those that a branch or a tag names.
  std::set<std::int64_t> named_ids;
};

/// The name of a primitive, such as "decimal(9, 2)".
std::string primitive_name(const Type& type);
Type primitive_named(const std::string& name);
Json field_json(const Field& field);
Json spec_fields_json(const PartitionSpec& spec);

/// It is made only if the table is still the same one, and still as each function says.
struct TableUpdate {
  explicit TableUpdate(const TableMetadata& base);

  /// The schema must be the base's. It may have fields with ids up to `last_column_id`.
  void set_schema(const TableMetadata& base, Json schema, int last_column_id);
  /// The current snapshot must be the base's.
  void add_snapshot(const TableMetadata& base, const Snapshot& snapshot);
  void keep_snapshot(const TableMetadata& base);
  void remove_snapshots(const std::vector<std::int64_t>& ids);
  void set_properties(const Properties& properties);

  Json requirements = Json::array(), updates = Json::array();
};

std::int64_t now_ms();
std::string random_uuid();

}  // namespace detoast::iceberg
