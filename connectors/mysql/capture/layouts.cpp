#include "connectors/mysql/capture/layouts.h"

#include <algorithm>
#include <utility>

#include "connectors/mysql/binlog/wire.h"

namespace detoast::mysql {
namespace {

bool needs_unread_default(const LogLayout& layout, const RowsEvent& rows) {
  for (std::size_t i = 0; rows.has_defaults && i < layout.definition.columns.size(); ++i) {
    if (!has_bit(rows.in_new, i) && layout.definition.columns[i].default_kind == ColumnDefinition::Default::unread)
      return true;
  }
  return false;
}

}  // namespace

void Layouts::make(CapturedTable& table, std::string_view description, Batch& batch) {
  const TableMap map = TableMap::parse(description, is_mariadb_);
  TableNote& note = table.note;
  if (note.is_whole && !LogLayout::agrees(map, note.known, charsets_, is_mariadb_)) {
    note.known = {};
    note.is_whole = false;
    watch_.refresh(table);
    alterations_.distrust(table, "was altered with no statement in the binlog", batch, true);
  }
  auto layout = std::make_shared<const LogLayout>(map, table.identity, note, charsets_, is_mariadb_);
  // A statement takes away the stored values of the columns that the note has.
  const std::size_t known = note.known.columns.size();
  for (const ColumnDefinition& column : layout->definition.columns) {
    if (!note.is_whole && note.known.column(column.name) == nullptr) note.known.columns.push_back(column);
  }
  if (note.known.columns.size() > known) table.add_notes(batch, true);
  retired_.push_back(std::exchange(table.layout, std::move(layout)));
  table.layout_description = description;
}

const LogLayout& Layouts::of_rows(CapturedTable& table, std::string_view description, const RowsEvent& rows,
                                  Batch& batch) {
  if (table.layout_description != description) make(table, description, batch);
  if (rows.width != table.layout->columns.size()) event_reader({}).fail();
  if (const RowImage image = table.layout->image_of(rows); image > table.note.image) {
    alterations_.widen(table, image, batch);
    make(table, description, batch);
  }
  if (needs_unread_default(*table.layout, rows)) {
    const auto now = std::chrono::steady_clock::now();
    if (auto& asked_at = asked_at_[&table]; now - asked_at > std::chrono::seconds(1)) {
      asked_at = now;
      if (watch_.refresh(table))
        alterations_.distrust(table, "was altered with no statement in the binlog", batch, true);
      table.add_notes(batch, true);
      make(table, description, batch);
    }
  }
  return *table.layout;
}

// A table sink would take the columns that are not known for dropped ones.
const TableSchema& Layouts::of_truncate(const CapturedTable& table, bool is_for_copy) {
  const bool is_bare = is_for_copy && !table.note.is_whole;
  const TableDefinition none;
  TableSchema& schema =
      truncated_.emplace_back((is_bare ? none : table.note.known).schema(table.identity, table.note.image));
  schema.has_only_key = is_bare;
  return schema;
}

}  // namespace detoast::mysql
