#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "processor/base/bytes.h"
#include "processor/model/event.h"
#include "processor/model/value.h"

namespace detoast {

/// The names under which a captured table goes out. They stay the same for as long as the process runs.
struct TableIdentity {
  TableName table_name() const { return {id, label, database, schema, name}; }

  std::string database;
  std::string schema;
  std::string name;
  /// As table_id() makes it.
  std::string id;
  /// As "schema.table".
  std::string label;
};

/// What stored notes know a table by: both names in SQL's double quotes.
std::string table_id(std::string_view schema, std::string_view name);
/// The label of the table with that id.
std::string label_of_id(std::string_view id);
TableIdentity identify_table(std::string database, std::string schema, std::string name);

struct ColumnSchema {
  std::string name;
  ColumnType type;
  /// The source's number for the declared type. It differs from that of `type` for a domain.
  std::uint32_t declared_type_id = 0;
  /// These three are as the source's catalog has them today, which can be later than the event. The texts are the
  /// source's SQL, and empty if there is no default or the type is no longer known.
  bool is_nullable = true;
  std::string default_sql;
  std::string type_sql;
  /// Its values may once have changed with no event, so a copy of the table can hold old ones.
  bool has_drifted = false;
  /// The source's number for the column that has this name today. A rename keeps it. Zero if there is none.
  int number = 0;
  /// What the rows got that are older than the column, as a cell's bytes; absent for NULL.
  std::optional<std::string> older_rows_value;
  bool is_masked = false;
  /// The source computes it.
  bool is_generated = false;
  /// The input does not tell its type from others, as a topic does not tell a text from an address.
  bool is_type_vague = false;
  /// From a source that gives it in place of `default_sql`: a constant default, as a cell's bytes.
  std::optional<std::string> default_value;
  /// The source has dropped it, and nothing tells its type any longer. A table sink does not write it.
  bool is_left_out = false;
};

/// A table as the source's catalog has it now, which can be later than its events. Blank if the source cannot tell.
struct TableToday {
  /// The source's number for the table. A rename keeps it.
  std::uint32_t number = 0;
  std::string schema, name;
  /// The names of its columns, by their numbers.
  std::map<int, std::string> columns;
  /// The events have today's columns.
  bool is_as_streamed = false;
  /// The source has no numbers for columns, and has a table read again when it renames one. So a new name is a new
  /// column.
  bool goes_by_names = false;
};

/// The columns of a table's rows, as a snapshot or a stretch of the log has them. It lives at least as long as the
/// batches whose events point at it, and does not change while they do.
struct TableSchema {
  /// Sets `key` and `key_columns`. Returns false, leaving the table without a key, if a name is not a column's.
  bool set_key(const std::vector<std::string>& names);
  std::vector<std::string> key_names() const;
  /// False if a row can be told from the others only by all of its values.
  bool has_unique_key() const { return !key.empty() && !is_key_deferrable; }

  /// Sets the parts of an event that are the same for every row.
  void describe(Event& event) const {
    event.source = source;
    event.table = identity->table_name();
    event.schema = this;
    event.key_columns = key_columns;
  }
  /// Adds the cell of a row's next column.
  Cell& add_cell(std::vector<Cell>& row, Presence presence, std::string_view bytes) const {
    const ColumnSchema& column = columns[row.size()];
    Cell& cell = row.emplace_back();
    cell.name = column.name;
    cell.bytes = bytes;
    cell.type = column.declared_type_id;
    cell.presence = presence;
    cell.encoding = encoding;
    cell.can_be_withheld = column.type.is_variable_length;
    return cell;
  }
  /// Joins the bytes of a row's key columns, which `bytes_of` gives by index, into an event's key.
  template <class BytesOf>
  std::string_view make_key(Arena& arena, const BytesOf& bytes_of) const {
    std::string joined;
    for (const std::size_t column : key) put_text(joined, bytes_of(column));
    return arena.copy(joined);
  }

  /// The value of a cell that has one.
  Value read(std::size_t column, const Cell& cell, Arena& arena) const {
    return values->read(columns[column].type, cell.bytes, arena);
  }

  /// The same as a text: that of a text, and for any other type the source's own.
  std::string_view read_text(std::size_t column, const Cell& cell, Arena& arena) const {
    if (columns[column].type.kind != ColumnType::Kind::text) return cell.bytes;
    return std::get<Value::Text>(read(column, cell, arena).form).text;
  }
  std::optional<std::size_t> find_column(std::string_view name) const;

  /// What `owner` has worked out from this schema. It is made at the first call, and goes with the schema.
  template <class Made, class Make>
  Made& attached(const void* owner, const Make& make) const {
    for (const auto& [whose, made] : attachments) {
      if (whose == owner) return *static_cast<Made*>(made.get());
    }
    auto made = std::make_shared<Made>(make());
    attachments.emplace_back(owner, made);
    return *made;
  }

  const TableIdentity* identity = nullptr;
  SourceTraits source;
  /// That of every cell, and what reads it.
  Encoding encoding = Encoding::opaque;
  const ValueReader* values = nullptr;
  std::vector<ColumnSchema> columns;
  /// The indexes of the key's columns, in the key's order.
  std::vector<std::size_t> key;
  /// As an event has them.
  std::string key_columns;
  /// As the source's catalog has it today. It can differ from `key`, which every change must have.
  std::vector<std::string> primary_key;
  /// Two rows can share a key within a transaction.
  bool is_key_deferrable = false;
  /// Its events are deletes or truncates from a topic, which say nothing of the other columns.
  bool has_only_key = false;
  /// The source's encoding has bytes with no UTF-8 form, so a text need not be UTF-8.
  bool may_have_bad_bytes = false;
  TableToday today;
  mutable std::vector<std::pair<const void*, std::shared_ptr<void>>> attachments;
};

}  // namespace detoast
