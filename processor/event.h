#pragma once

// The event model that every format decodes into. An event owns none of its bytes: its views live as long as its
// batch, except for the values that the stage fills in, which live until the stage's next call.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "processor/position.h"

namespace detoast {

class TableReading;
class ValueCodec;

enum class Presence : std::uint8_t { present, null, withheld };

/// What became of a withheld value.
enum class Fill : std::uint8_t {
  none,        ///< Not withheld, or not yet looked at.
  exact,       ///< The value the row had at this event.
  looked_up,   ///< Read from the source after the event, so possibly newer.
  unresolved,  ///< Unknown.
};

/// How a value's bytes are to be read. A stored value only fills a cell of its own encoding. The numbers are stored.
enum class Encoding : std::uint8_t {
  opaque = 0,
  postgres_text = 1,
  json_string = 2,
  json_array = 3,
  json_object = 4,
  json_scalar = 5,
  json_any = 6,  ///< Only on a withheld cell: any JSON value fits.
  avro = 7,      ///< The cell's `type` says of which schema.
};

inline bool fits(Encoding stored, Encoding wanted) {
  return stored == wanted ||
         (wanted == Encoding::json_any && stored >= Encoding::json_string && stored <= Encoding::json_scalar);
}

/// The shapes that Debezium gives its placeholder. Each tells something of how the column's values are encoded.
enum class MarkerForm : std::uint8_t {
  none,
  text,
  base64,
  hstore_text,
  hstore_map,
  text_array,
  base64_array,
  number_array,
  uuid_array,
};

/// What the connector hides of a column's values, which a lookup must hide too.
enum class Masking : std::uint8_t {
  none,
  hashed,  ///< The marker came as a hash, and so do the values.
  hidden,  ///< In a way that cannot be repeated, so the column is never looked up.
};

struct Cell {
  std::string_view name;
  /// The value, if it is present or has been filled.
  std::string_view bytes;
  /// For a withheld cell, the bytes of the record that stand in for the value.
  std::string_view marker;
  /// Tells the column's types apart; zero if the input does not say.
  std::uint32_t type = 0;
  Presence presence = Presence::null;
  /// A decoder that finds a withheld value elsewhere in the message sets `bytes` and Fill::exact itself.
  Fill fill = Fill::none;
  Encoding encoding = Encoding::opaque;
  MarkerForm marker_form = MarkerForm::none;
  /// False for fixed-width types, which are never stored out of line.
  bool can_be_withheld = true;
  /// The user declared that null in this column means "unchanged".
  bool null_is_marker = false;
  /// An earlier detoast flagged this value as looked up, so it is not worth remembering.
  bool inexact = false;
  Masking masking = Masking::none;
  /// The connector cuts values to this many characters; zero if it does not.
  std::uint32_t truncated_to = 0;

  bool has_value() const { return presence == Presence::present || fill == Fill::exact || fill == Fill::looked_up; }
  bool is_open() const { return presence == Presence::withheld && !has_value(); }
};

enum class Op : std::uint8_t {
  create,
  update,
  remove,
  snapshot,
  truncate,
  other,       ///< A record that is no row change. It passes through.
  invalidate,  ///< The source found that stored values may no longer be true. Nothing is emitted.
  rename,      ///< The column that each cell names has the name in its `bytes` from now on. Nothing is emitted.
  forget,      ///< Takes away the scope's tables that `table.label` names, or all if it is empty. Nothing is emitted.
  compacted,   ///< Compaction may have removed records of the scope here. Nothing is emitted.
  progress,    ///< Only moves the position. Nothing is emitted.
};

/// What the input guarantees.
enum class Stream : std::uint8_t {
  debezium,  ///< Events may come again, and a key change is a delete and a create in no order.
  ordered,   ///< Each change comes once, in commit order.
  watched,   ///< Ordered, and the source reports schema changes by Op::invalidate.
};

/// Whether a delete or a create is half of a key change.
enum class KeyChange : std::uint8_t { no, possibly, yes };

struct TableName {
  /// Tells tables apart.
  std::string_view id;
  /// For messages, and for the user's table names, which match any dotted suffix of it.
  std::string_view label;
  /// For lookups; empty if the input does not say.
  std::string_view database, schema, name;
};

/// A value read from the table, not from the log, is exact only for the events from this point on.
struct Horizon {
  Lsn lsn{};
  std::int64_t commit_time_us = 0;

  bool operator==(const Horizon&) const = default;
};

/// What an Op::invalidate event takes away: the values of the columns that its cells name, or of all if it has none.
struct Invalidation {
  /// Values read from the table at or after this LSN stay. Zero spares none.
  Lsn spare_read_from{};
  /// The other way round: only the values that were read from the table after that LSN go.
  bool takes_later_reads = false;
};

/// The answer to a lookup: values for some of the event's open cells.
struct LookedUp {
  struct Value {
    std::size_t cell;
    std::string_view bytes;
    Encoding encoding;
  };

  bool tried = false;
  /// The source's WAL insert position when it read the values.
  Lsn read_at{};
  std::vector<Value> values;
};

/// How a record's key was turned into the bytes that chose its partition.
struct KeyEncoding {
  /// Zero if the state does not depend on that.
  std::uint64_t id = 0;
  std::string_view topic;
};

/// Whether a Debezium event's key is one row's, and that row's for as long as it lives.
enum class KeyTrust : std::uint8_t {
  assumed,   ///< Nothing speaks against it.
  verified,  ///< The source's catalog says so.
  doubtful,  ///< Stored values could be another row's, so none are filled or kept.
};

/// What only an event from a Debezium topic has.
struct TopicFacts {
  /// The record's offset or, for Op::compacted, the end of its partition when the missing offsets were noticed.
  std::int64_t offset = 0;
  /// When the record was produced; zero if unknown.
  std::int64_t produced_us = 0;
  /// The row is flattened, so its table is known by the topic's name.
  bool is_flattened = false;
  /// The record does not say whether it is a create or an update.
  bool is_op_guessed = false;
  /// The key is made of the columns that the user named, not of the message key.
  bool has_declared_key = false;
  /// The message key also says which table the row is of.
  bool key_names_table = false;
  KeyTrust key_trust = KeyTrust::assumed;
  /// Markers in the record that are no cell's, and so cannot be filled.
  std::uint32_t stray_markers = 0;
  /// Why the key is doubtful, and the fix. It outlives the batch.
  std::string_view key_doubt;
  /// For a flattened row: the "schema.table", or the part of it, that its fields give.
  std::string_view source_table;
  /// The topic that a router took the record from, if its key says.
  std::string_view routed_from;
  /// The table in the source's catalog; null without one. It lives as long as the batch.
  const TableReading* catalog = nullptr;
};

struct EventHead {
  Op op = Op::other;
  Stream stream = Stream::ordered;
  /// A share of the state that has its own position and can move to another process, such as a Kafka partition.
  std::string_view scope;
  /// Events are in order within a partition, so each has its own column list.
  std::int32_t partition = 0;

  TableName table;
  /// The decoded key values; absent if the row has no key.
  std::optional<std::string_view> key;
  /// The row's key before an update that changed it.
  std::optional<std::string_view> old_key;
  /// The key's column names, each written by put_text().
  std::string_view key_columns;
  KeyChange key_change = KeyChange::no;
  KeyEncoding key_encoding;
  TopicFacts topic;
  /// For a Debezium event; null if it is JSON.
  const ValueCodec* codec = nullptr;

  /// The change's own LSN on a Debezium stream, the commit's on the others.
  Lsn lsn{};
  std::int64_t commit_time_us = 0;
  std::optional<std::uint32_t> xid;

  /// For snapshot rows: when they were read.
  Horizon read_at;
  /// For snapshot rows: names the view, if the row shares it with others.
  std::string_view snapshot_view;
  Invalidation invalidation;

  /// True if a small row is known to hold nothing out of line.
  bool small_means_inline = false;
  /// False if the output has no room for flags.
  bool can_flag = true;
  /// Set by the source when it brings a waiting event back without its hand-off.
  bool wait_is_over = false;
};

struct Event : EventHead {
  /// The new row, in the table's column order. Empty for deletes and truncates.
  std::vector<Cell> cells;
  LookedUp looked_up;

  /// Resets the event but keeps its vectors' memory.
  void clear() {
    static_cast<EventHead&>(*this) = {};
    cells.clear();
    looked_up.tried = false;
    looked_up.values.clear();
  }

  /// Takes back what was filled in, for a dead letter that is too large with it.
  void unfill() {
    for (Cell& cell : cells) {
      if (cell.presence == Presence::withheld) cell.fill = Fill::unresolved;
    }
  }

  bool is_before(const Horizon& horizon) const { return lsn < horizon.lsn || commit_time_us < horizon.commit_time_us; }
  bool is_emitted() const { return op <= Op::other; }
};

}  // namespace detoast
