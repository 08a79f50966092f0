#pragma once

#include <any>
#include <memory>
#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/types.h"
#include "processor/batch.h"
#include "processor/bytes.h"

namespace detoast::postgres {

/// The names under which a captured table goes out. They stay the same for as long as the process runs.
struct TableIdentity {
  TableIdentity(std::string database, std::string schema, std::string name, std::string_view topic_prefix);

  TableName table_name() const { return {id, label, database, schema, name}; }

  std::string database;
  std::string schema;
  std::string name;
  std::string id;
  std::string label;
  std::string topic;
};

/// The columns of a table's rows, as a snapshot or a stretch of the stream has them.
struct TableLayout {
  struct Column {
    std::string name;
    Oid oid{};
    Type type;
    /// As in CatalogColumn, and so of today.
    bool is_nullable = true;
    std::string default_sql;
    std::string full_type_sql;
    /// Its values can come to print differently with no sign in the stream.
    bool has_changeable_type = false;
    /// As in TableNote.
    bool has_drifted = false;
  };

  /// `today` is the column of that name in the catalog, if there is one.
  void add_column(const std::string& name, Oid oid, Type type, const CatalogColumn* today);

  /// Sets `key` and `key_columns`. Returns false, leaving the table without a key, if a name is not a column's.
  bool set_key(const Names& names);
  /// Adds the cell of the event's next column.
  Cell& add_cell(Event& event, Presence presence, std::string_view text) const {
    const Column& column = columns[event.cells.size()];
    Cell& cell = event.cells.emplace_back();
    cell.name = column.name;
    cell.bytes = text;
    cell.type = static_cast<std::uint32_t>(column.oid);
    cell.presence = presence;
    cell.encoding = Encoding::postgres_text;
    cell.can_be_withheld = column.type.is_variable_length;
    return cell;
  }
  /// Sets the parts of an event that are the same for every row.
  void describe(Event& event) const;

  /// What `owner` has worked out from this layout. It is made at the first call, and goes with the layout.
  template <class Made, class Make>
  Made& attached(const void* owner, const Make& make) const {
    for (const auto& [whose, made] : attachments) {
      if (whose == owner) return *static_cast<Made*>(made.get());
    }
    auto made = std::make_shared<Made>(make());
    attachments.emplace_back(owner, made);
    return *made;
  }

  const TableIdentity* table = nullptr;
  std::vector<Column> columns;
  /// The indexes of the key's columns, in the key's order.
  std::vector<std::size_t> key;
  std::string key_columns;
  /// The table has columns that are not in the stream.
  bool hides_columns = false;
  /// Every leaf has REPLICA IDENTITY FULL, so the NULLs of an old row are real.
  bool old_rows_are_whole = false;
  bool has_changeable_types = false;
  mutable std::vector<std::pair<const void*, std::shared_ptr<void>>> attachments;
};

/// The detail of each item that a CaptureSource emits.
struct RowChange {
  const TableLayout* layout = nullptr;
  /// In pgoutput's form; empty if there is none.
  std::string_view old_tuple;
  bool old_is_whole = false;
  /// The change's own LSN, and where the transaction before its own ended.
  Lsn lsn{};
  Lsn previous_end{};
  std::uint32_t xid = 0;
  /// Debezium's `source.snapshot`.
  std::string_view snapshot = "false";
  /// A backfill is yet to deliver this row, unless it has done so.
  bool is_in_backfill = false;

  bool is_incremental() const { return snapshot == "incremental"; }
  static const RowChange& of(const Item& item) { return *std::any_cast<const RowChange*>(item.detail); }
};

/// Joins the texts of a row's key columns, which `text_of` gives by index, into the row's identity.
template <class TextOf>
std::string_view make_row_key(const TableLayout& layout, Arena& arena, const TextOf& text_of) {
  std::string key;
  for (const std::size_t column : layout.key) put_text(key, text_of(column));
  return arena.copy(key);
}

}  // namespace detoast::postgres
