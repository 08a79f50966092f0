#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/debezium/config/column_mask.h"
#include "formats/debezium/config/java_regex.h"
#include "formats/debezium/config/settings_file.h"

namespace detoast {

inline constexpr const char* default_publication = "dbz_publication";

/// A setting that is honoured, but under which a stored value can go stale with no sign.
struct Caveat {
  std::string problem;
  std::string fix;
};

/// What a connector's transforms do to its records.
struct Transforms {
  struct Router {
    JavaRegex regex;
    std::string replacement;
    /// The topics that its predicate lets through or, if it is negated, keeps out.
    std::optional<JavaRegex> only;
    bool is_negated = false;
    /// It sends every topic that it matches, and there can be many, to one.
    bool merges = false;
  };

  bool flattens = false;
  /// The fields and the headers that flattening adds. Each name leads to what it holds, such as "op" or "source_lsn".
  std::map<std::string, std::string, std::less<>> added_fields, added_headers;
  std::vector<Router> routers;
  /// The field by which a router tells the tables of one topic apart in their keys.
  std::string table_key_field = "__dbz__physicalTableIdentifier";
  /// The fields that a transform makes the message key of; empty if none does.
  std::vector<std::string> key_fields;
  /// Those come from the row, and not from the connector's own key.
  bool replaces_key = false;
  /// Fields that are masked or dropped, in any table.
  std::vector<std::string> hidden_fields;
  /// If there are any, all other fields are dropped.
  std::vector<std::string> kept_fields;
  bool changes_times = false;
};

/// What the configuration of a Debezium connector says about its topics. A table is named as "schema.table".
struct DebeziumConfig {
  struct MaskRule {
    RegexList columns;
    ColumnMask mask;
  };
  struct KeyRule {
    RegexList tables;
    RegexList columns;
  };
  /// An include list and an exclude list.
  struct Filter {
    bool passes(const std::string& name) const {
      return included.empty() ? !excluded.matches(name) : included.matches(name);
    }

    RegexList included, excluded;
  };
  enum class Format : std::uint8_t { unknown, json, registry };

  /// Throws ErrorKind::usage, naming the setting, for one that bears on filled values and has no rule here.
  static DebeziumConfig from(const ConnectorSettings& settings);

  bool captures(const std::string& schema, const std::string& table) const;
  /// False if the column is in no event, or only masked by a transform.
  bool sends(const std::string& table, const std::string& column) const;
  /// In the order in which Debezium tries them.
  std::vector<ColumnMask> masks_of(const std::string& table, const std::string& column) const;

  /// True if the message key may be something else than the primary key. An empty name stands for any table.
  bool replaces_key(const std::string& table) const;
  /// The message key of a table with these columns and this primary key.
  std::vector<std::string> message_key(const std::string& table, const std::vector<std::string>& columns,
                                       const std::vector<std::string>& primary_key) const;

  /// Before and after the routers.
  std::string own_topic(const std::string& table) const;
  std::string topic(const std::string& table) const;
  /// The table whose own topic this is, with _ for each character that a topic cannot have; empty if there is none.
  std::string table_of(std::string_view own_topic) const;
  bool merges_tables_into(std::string_view topic) const;

  /// As connector_type_of() gives it.
  std::string type;
  std::string topic_prefix;
  std::string topic_delimiter = ".";
  std::string database;
  std::string publication = default_publication;
  /// As --marker takes it.
  std::string marker;
  Format format = Format::unknown;
  /// JsonConverter, by default, writes a column's default in place of its null.
  bool replaces_nulls = true;
  bool adjusts_field_names = false;
  std::string decimal_mode = "precise", binary_mode = "bytes", hstore_mode = "json", time_mode = "adaptive";
  Filter schemas, tables, columns;
  std::vector<MaskRule> masks;
  std::vector<KeyRule> keys;
  Transforms transforms;
  std::vector<Caveat> caveats;
  /// The settings that have no rule here, and are of no family that shapes events.
  std::vector<std::string> unknown_settings;
};

/// For a connector.class: "postgresql", "mysql" (also for MariaDB's) or, for any other, nothing.
std::string connector_type_of(std::string_view class_name);
/// As Debezium does, one underscore for each character that Kafka does not allow.
std::string topic_name(std::string_view text);

}  // namespace detoast
