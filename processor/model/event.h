#pragma once

// The event model that every format decodes into. An event owns none of its bytes: its views live as long as its
// batch, except for the values that the stage fills in, which live until the stage's next call.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "processor/model/cell.h"
#include "processor/model/position.h"
#include "processor/model/topic_facts.h"

namespace detoast {

struct Notice;
struct TableSchema;

enum class Op : std::uint8_t {
  create,
  update,
  remove,
  snapshot,
  truncate,
  other,  ///< A record that is no row change. It passes through.
};

/// What a source promises of its events. The stage's rules follow from these, never from which source it is.
struct SourceTraits {
  /// Events may come again, and a key change is a delete and a create in no order. Otherwise each change comes once,
  /// in commit order.
  bool redelivers = false;
  /// It sends a Control for every schema change that makes stored values untrue.
  bool reports_schema_changes = false;
  /// A withheld value can be NULL, so NULLs are stored and filled in like other values.
  bool may_withhold_null = false;
  /// With `redelivers`: several changes of one row can have one LSN, LSNs start anew on another server, and columns can
  /// be added anywhere.
  bool shares_lsns = false;
};

struct TableName {
  /// Tells tables apart.
  std::string_view id;
  /// For messages, and for the user's table names, which match any dotted suffix of it.
  std::string_view label;
  /// For lookups; empty if the input does not say.
  std::string_view database, schema, name;
};

/// A value read from the table, not from the log, is exact only for the events from this point on.
struct ReadPoint {
  Lsn lsn{};
  std::int64_t commit_time_us = 0;

  bool operator==(const ReadPoint&) const = default;
};

/// The answer to a lookup: values for some of the event's open cells.
struct LookedUp {
  struct Value {
    std::size_t cell;
    std::string_view bytes;
    Encoding encoding;
    /// The log shows that the row had this value at the event.
    bool is_proven = false;
    /// Only from a source that may withhold NULL.
    bool is_null = false;
  };

  bool tried = false;
  /// The table no longer has the event's key, so a later event deletes the row or moves it.
  bool is_row_gone = false;
  /// The source's WAL insert position when it read the values.
  Lsn read_at{};
  /// Its time, where the events' LSNs need not be that server's.
  std::int64_t read_at_us = 0;
  std::vector<Value> values;
};

/// Whether a row was read from its table, and where it stands among those that were.
enum class SnapshotPlace : std::uint8_t { none, first, first_of_table, middle, last_of_table, last, backfill };

/// What a row that was read from its table is for.
enum class Purpose : std::uint8_t {
  send_and_store,
  store,  ///< The sink has the row from elsewhere.
  send,   ///< It is from a query of the user's, so its values need not be the table's.
};

/// Where a change stands in a log that is made of named files, such as MySQL's.
struct LogPlace {
  std::string text() const { return std::string(file) + ':' + std::to_string(offset); }

  std::string_view file;
  std::uint64_t offset = 0;
  /// Where its transaction starts in that file.
  std::uint64_t transaction_offset = 0;
  /// The transaction's name on every server; empty if it has none.
  std::string_view gtid;
  /// Where the transaction was first run; zero if that is not known.
  std::uint32_t server = 0, thread = 0;
};

/// What only an event that detoast has itself read from a database has.
struct CaptureFacts {
  /// The change's own place in the log, and where the transaction before its own ended.
  Lsn lsn{};
  Lsn previous_end{};
  /// The change's transaction or, for a snapshot row, the first that the snapshot did not see.
  std::uint32_t xid = 0;
  SnapshotPlace snapshot = SnapshotPlace::none;
  /// The NULLs of `old_cells` are real. Otherwise they stand for values that the log does not have.
  bool old_row_is_whole = false;
  /// A backfill is yet to deliver this row, unless it has done so.
  bool is_in_backfill = false;
  Purpose purpose = Purpose::send_and_store;
  /// Its place among the messages of the log that its batch was made of or, with `log`, among the rows at that place.
  std::uint32_t message_index = 0;
  /// Null if `lsn` says all. It lives as long as the batch.
  const LogPlace* log = nullptr;
  /// Its number among the events of its transaction, and among those of them that are of its table. They count from
  /// one, and are zero unless transactions are marked.
  std::uint64_t transaction_order = 0;
  std::uint64_t table_order = 0;
  /// Set if it is no row's change. It lives as long as the batch.
  Notice* notice = nullptr;
};

/// The parts of an event that own no memory.
struct EventHead {
  Op op = Op::other;
  SourceTraits source;
  /// True if a small row is known to hold nothing out of line.
  bool small_means_inline = false;
  /// A share of the state that has its own position and can move to another process, such as a Kafka partition.
  std::string_view scope;

  TableName table;
  /// Describes the cells, and reads their values. Null for a record from a topic, whose values are never decoded.
  const TableSchema* schema = nullptr;
  /// The decoded key values; absent if the row has no key.
  std::optional<std::string_view> key;
  /// The row's key before an update that changed it.
  std::optional<std::string_view> old_key;
  /// The key's column names, each written by put_text().
  std::string_view key_columns;

  /// The change's own LSN from a source that redelivers, the commit's from the others.
  Lsn lsn{};
  std::int64_t commit_time_us = 0;
  std::optional<std::uint32_t> xid;
  /// For snapshot rows: when they were read.
  ReadPoint read_at;

  TopicFacts topic;
  CaptureFacts capture;
};

struct Event : EventHead {
  /// The new row, in the table's column order. Empty for deletes and truncates.
  std::vector<Cell> cells;
  /// With a `schema`: the row before an update or a delete, if the log has any of it. From a topic it is there only for
  /// an update that withholds values and `shares_lsns`.
  std::vector<Cell> old_cells;
  LookedUp looked_up;

  /// Resets the event but keeps its vectors' memory.
  void clear() {
    static_cast<EventHead&>(*this) = {};
    cells.clear();
    old_cells.clear();
    looked_up.tried = looked_up.is_row_gone = false;
    looked_up.values.clear();
  }

  /// Takes back what was filled in, for a dead letter that is too large with it.
  void unfill() {
    for (Cell& cell : cells) {
      if (cell.presence == Presence::withheld) cell.fill = Fill::unresolved;
    }
  }

  /// It only says that its table has its schema from here on. Only a sink that applies changes to rows gets such.
  bool announces_schema() const { return op == Op::other && schema != nullptr; }

  bool is_before(const ReadPoint& read_point) const {
    return lsn < read_point.lsn || commit_time_us < read_point.commit_time_us;
  }
};

}  // namespace detoast
