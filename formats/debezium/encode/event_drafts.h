#pragma once

// Debezium's records, before their transforms.

#include <compare>

#include "formats/debezium/encode/table_shape.h"
#include "processor/model/notice.h"

namespace detoast {

/// What the records that share a draft have in common, besides their table.
struct RecordKind {
  enum class Before : std::uint8_t { none, filler, whole };

  auto operator<=>(const RecordKind&) const = default;

  /// Debezium's letter.
  char op = 'c';
  Before before = Before::none;
  bool is_tombstone = false;
  bool is_key_change = false;
  bool has_key = true;
  bool has_transaction = false;
  /// The columns, by rising index, that hold a NULL which Debezium's schema would refuse or turn into the default. They
  /// and their elements become optional, and have no default.
  std::vector<std::size_t> made_optional;
};

/// The schema of a column in a record's value.
ConnectSchema column_schema(const ColumnSchema& column, const ColumnMask* mask, const EventOptions& options,
                            const ValueModes& modes);

Draft change_draft(const TableSchema& table, const TableShape& shape, const RecordKind& kind);
Draft notice_draft(Notice::Kind kind, bool has_transaction, std::string_view database, const EventOptions& options);

/// Nothing unless an outbox router takes the table's inserts. Throws ErrorKind::usage if it does not fit the table.
std::optional<OutboxColumns> outbox_columns(const TableSchema& table, const EventOptions& options);

/// The topic that the table's inserts go to. Empty if a transform drops them, or if each row names its own.
std::string routed_topic(const TableSchema& table, const EventOptions& options);

}  // namespace detoast
