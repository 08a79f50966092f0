#pragma once

#include <cstdint>
#include <string_view>

namespace detoast {

class TableReading;
class ValueCodec;

/// Whether a delete or a create is half of a key change.
enum class KeyChange : std::uint8_t { no, possibly, yes };

/// How a record's key was turned into the bytes that chose its partition.
struct KeyEncoding {
  /// Zero if the state does not depend on that.
  std::uint64_t id = 0;
  std::string_view topic;
};

/// Whether a Debezium event's key is one row's, and that row's for as long as it lives.
enum class KeyTrust : std::uint8_t {
  assumed,     ///< Nothing speaks against it.
  verified,    ///< The source's catalog says so.
  unreliable,  ///< Stored values could be another row's, so none are filled or kept.
};

/// What only an event from a Debezium topic has.
struct TopicFacts {
  /// Events are in order within a partition, so each has its own column list.
  std::int32_t partition = 0;
  std::int64_t offset = 0;
  /// The most that one value may take in the state, since a topic keeps a copy of that.
  std::size_t max_stored_bytes = SIZE_MAX;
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
  KeyChange key_change = KeyChange::no;
  /// False if the output has no room for flags.
  bool can_flag = true;
  /// Set by the source when it brings a waiting event back without its hand-off.
  bool wait_is_over = false;
  /// A record before it may be missing, so a copy of its row need not have the values that it withholds.
  bool follows_hole = false;
  /// Markers in the record that are no cell's, and so cannot be filled.
  std::uint32_t stray_markers = 0;
  /// Why the key is unreliable, and the fix. It outlives the batch.
  std::string_view key_problem;
  /// For a flattened row: the "schema.table", or the part of it, that its fields give.
  std::string_view source_table;
  /// The topic that a router took the record from, if its key says.
  std::string_view routed_from;
  /// Tells a key change from the others that have its LSN.
  std::string_view changed_keys;
  /// For snapshot rows: names the view, if the row shares it with others.
  std::string_view snapshot_view;
  KeyEncoding key_encoding;
  /// Null if the record is JSON.
  const ValueCodec* codec = nullptr;
  /// The table in the source's catalog; null without one. It lives as long as the batch.
  const TableReading* catalog = nullptr;
};

}  // namespace detoast
