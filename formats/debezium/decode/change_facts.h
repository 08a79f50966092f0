#pragma once

// What Debezium says about a change besides its row, and what that means for the event, whatever the format.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "processor/base/arena.h"
#include "processor/model/event.h"

namespace detoast {

/// What a record says outside its key and value.
struct RecordContext {
  std::string_view topic;
  std::int32_t partition = 0;
  /// When it was produced; zero if unknown.
  std::int64_t timestamp_ms = 0;
  /// What the headers say; `possibly` if the input has no place for them.
  KeyChange key_change = KeyChange::possibly;
  /// The header that has the other key of a key change. For some types it only looks like JSON.
  std::string_view other_key;
  /// The value of an incoming detoast.looked-up header.
  std::string_view looked_up_columns;
  /// The kind of connector that its headers name, such as "postgresql".
  std::string_view connector_type;
  /// The names and texts of those that a flattening may have added.
  std::vector<std::pair<std::string_view, std::string_view>> other_headers;

  /// Takes note of one of the record's headers.
  void see_header(std::string_view name, std::string_view text);
};

/// From an envelope and its `source`, or from the fields that were added to a flattened row. Absent texts are empty.
struct ChangeFacts {
  using Number = std::optional<std::int64_t>;

  /// Sets the fact that ExtractNewRecordState calls `name`, such as "lsn" or "source_ts_ms", if `text` can be that.
  void set(std::string_view name, std::string_view text);

  /// An empty one that is present is an unknown one.
  std::optional<std::string_view> op;
  std::string_view connector_type, connector, database, schema, table;
  Number lsn, xid;
  /// A place in a binlog.
  std::string_view file;
  Number offset;
  /// Before 2.6 there are only milliseconds.
  Number commit_us, commit_ms, sent_us, sent_ms;
  bool is_incremental = false;
  bool is_deleted = false;
};

/// True for the fields that ExtractNewRecordState adds to a row.
bool is_added_field(std::string_view name);
/// False where a null may stand for a withheld value of a type with no marker.
bool nulls_are_real(const Event& event);

/// Sets the parts of an event that do not come from its row or its key. It throws ErrorKind::usage for a change from
/// another connector than Debezium's for Postgres, MySQL and MariaDB.
class ChangeDescriber {
 public:
  void describe_envelope(const ChangeFacts& facts, const RecordContext& record, Arena& arena, Event& event);
  /// Null facts stand for a value that is null: a flattened delete, or an envelope's tombstone, which then finds no
  /// such table.
  void describe_flattened(const ChangeFacts* facts, const RecordContext& record, Arena& arena, Event& event);
  /// For a value of another kind, which passes through.
  static void describe_other(const RecordContext& record, Event& event);
  /// Call it once the cells are there.
  static void finish_row(const RecordContext& record, Event& event);

 private:
  std::string_view name_view(std::string_view connector, const Event& event, Arena& arena);

  /// Without topics, a flattened delete that is only a null belongs to the table of the row before it.
  std::string last_flattened_table_;
  std::string scratch_;
};

}  // namespace detoast
