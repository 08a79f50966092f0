#include "connectors/mysql/capture/log_layout.h"

#include <algorithm>
#include <utility>

#include "connectors/mysql/binlog/wire.h"

namespace detoast::mysql {
namespace {

// MariaDB keeps a hash beside the row for each unique index that is too long.
std::size_t count_shown(const TableMap& map, std::size_t known, bool is_mariadb) {
  std::size_t count = map.columns.size();
  const auto is_hash = [&](const MappedColumn& column) {
    return map.has_names() ? column.name.starts_with("DB_ROW_HASH_") : column.type == WireType::int64 && count > known;
  };
  while (is_mariadb && count > 1 && is_hash(map.columns[count - 1])) --count;
  return count;
}

ColumnDefinition named_column(const MappedColumn& mapped, const TableDefinition& known, Charsets& charsets,
                              bool is_mariadb) {
  ColumnDefinition column = ColumnDefinition::of(mapped, charsets);
  const ColumnDefinition* const own = known.column(mapped.name);
  if (own != nullptr && own->fits(mapped, charsets)) {
    ColumnDefinition both = *own;
    both.labels = std::move(column.labels);
    both.is_nullable = column.is_nullable;
    return both;
  }
  const bool is_old_time = mapped.type == WireType::old_time || mapped.type == WireType::old_datetime ||
                           mapped.type == WireType::old_timestamp;
  if (!is_mariadb || !is_old_time) return column;
  throw UnreadableRows("the column " + mapped.name +
                       " has a time format from before MariaDB 10.1, which ALTER TABLE ... FORCE replaces");
}

}  // namespace

bool LogLayout::agrees(const TableMap& map, const TableDefinition& definition, Charsets& charsets, bool is_mariadb) {
  const auto is_alike = [&](const MappedColumn& mapped, const ColumnDefinition& column) {
    return (!map.has_names() || mapped.name == column.name) && column.fits(mapped, charsets);
  };
  return std::ranges::equal(std::span(map.columns).first(count_shown(map, definition.columns.size(), is_mariadb)),
                            definition.columns, is_alike);
}

LogLayout::LogLayout(const TableMap& map, const TableIdentity& identity, const TableNote& note, Charsets& charsets,
                     bool is_mariadb) {
  if (map.has_names()) {
    for (std::size_t i = 0; i < count_shown(map, 0, is_mariadb); ++i)
      definition.columns.push_back(named_column(map.columns[i], note.known, charsets, is_mariadb));
    for (const std::size_t column : map.key) definition.key.push_back(map.columns[column].name);
  } else if (note.is_whole && agrees(map, note.known, charsets, is_mariadb)) {
    definition = note.known;
  } else {
    throw UnreadableRows("the binlog does not name its columns, and the table has been altered since");
  }
  schema = definition.schema(identity, note.image);
  for (const MappedColumn& mapped : map.columns) {
    LogColumn& column = columns.emplace_back(
        LogColumn{.type = mapped.type, .size = mapped.size, .has_catalog_labels = !map.has_names()});
    if (columns.size() <= definition.columns.size()) column.definition = definition.columns[columns.size() - 1];
    if (!column.definition.charset.empty()) column.charset = &charsets.named(column.definition.charset);
  }
}

RowImage LogLayout::image_of(const RowsEvent& rows) const {
  RowImage image = RowImage::full;
  for (std::size_t i = 0; rows.op == Op::update && !rows.has_defaults && i < definition.columns.size(); ++i) {
    const bool may_be_patch = rows.has_patches && columns[i].type == WireType::json;
    if (has_bit(rows.in_old, i) || (has_bit(rows.in_new, i) && !may_be_patch) || definition.columns[i].is_generated)
      continue;
    image = std::max(image, definition.columns[i].is_blob() ? RowImage::noblob : RowImage::minimal);
  }
  return image;
}

// An image has a bit for each of its columns that is NULL. `patches` has one for each JSON column of the table.
void RowDecoder::read_image(ByteReader& rows, std::string_view present, std::string_view patches,
                            const LogLayout& layout, Arena& arena, std::vector<Field>& fields) {
  const std::size_t width = present.empty() ? 0 : layout.columns.size();
  fields.assign(width, {});
  std::size_t count = 0;
  for (std::size_t i = 0; i < width; ++i) count += has_bit(present, i) ? 1 : 0;
  const std::string_view nulls = rows.take((count + 7) / 8);
  for (std::size_t i = 0, taken = 0, json_columns = 0; i < width; ++i) {
    const LogColumn& column = layout.columns[i];
    const bool is_patch = column.type == WireType::json && !patches.empty() && has_bit(patches, json_columns++);
    if (!has_bit(present, i)) continue;
    if (has_bit(nulls, taken++)) {
      fields[i].presence = Presence::null;
    } else if (is_patch) {
      const std::string_view patch = rows.take(little(rows, column.size));
      fields[i] = {Presence::withheld, arena.copy(patch), !patch.empty()};
    } else {
      fields[i] = {Presence::present, arena.copy(column.read(rows, scratch_))};
    }
  }
  if (scratch_.capacity() > large_value_bytes) std::string().swap(scratch_);
}

void RowDecoder::read(ByteReader& rows, const RowsEvent& event, const LogLayout& layout, Arena& arena) {
  if (event.width != layout.columns.size()) rows.fail();
  has_defaults_ = event.has_defaults;
  read_image(rows, event.in_old, {}, layout, arena, old_);
  std::string_view patches;
  if (event.has_patches && (packed(rows) & 1U) != 0)
    patches = rows.take(
        (static_cast<std::size_t>(std::ranges::count(layout.columns, WireType::json, &LogColumn::type)) + 7) / 8);
  read_image(rows, event.in_new, patches, layout, arena, new_);
  for (std::size_t i = 0; i < new_.size(); ++i) {
    if (new_[i].is_patch && old_[i].presence == Presence::present)
      new_[i] = {Presence::present, layout.schema.values->patched(old_[i].bytes, new_[i].bytes, arena)};
  }
}

// What an insert lacks is the column's default, and never the value of an earlier row with its key.
void RowDecoder::fill_new_cell(const LogLayout& layout, std::size_t column, Event& event, Arena& arena) const {
  const Field& field = new_[column];
  Cell& cell = layout.schema.add_cell(event.cells, field.presence, field.bytes);
  if (field.presence != Presence::withheld) return;
  const ColumnDefinition& definition = layout.definition.columns[column];
  if (field.is_patch) {
    cell.marker = std::exchange(cell.bytes, {});
    cell.is_patch = true;
  } else if (definition.is_generated && definition.changes_unlogged) {
    cell.is_patch = event.op == Op::update;
  } else if (!has_defaults_ && old_[column].presence != Presence::withheld) {
    cell.bytes = old_[column].bytes;
    cell.fill = Fill::exact;
    if (old_[column].presence == Presence::null) cell.presence = Presence::null;
  } else if (has_defaults_ && definition.has_default_value()) {
    cell.presence = Presence::present;
    cell.bytes = arena.copy(definition.default_value);
  } else if (has_defaults_ && definition.default_kind == ColumnDefinition::Default::null) {
    cell.presence = Presence::null;
  } else {
    cell.is_patch = has_defaults_ && event.op == Op::update;
  }
}

void RowDecoder::fill(const LogLayout& layout, Event& event, Arena& arena) const {
  const TableSchema& schema = layout.schema;
  event.capture.old_row_is_whole = !old_.empty();
  for (std::size_t i = 0; i < schema.columns.size(); ++i) {
    if (!new_.empty()) fill_new_cell(layout, i, event, arena);
    if (old_.empty()) continue;
    const bool is_missing = old_[i].presence == Presence::withheld;
    event.capture.old_row_is_whole &= !is_missing;
    schema.add_cell(event.old_cells, is_missing ? Presence::null : old_[i].presence, old_[i].bytes);
  }
  const auto key_in = [&](const std::vector<Cell>& row) -> std::optional<std::string_view> {
    if (row.empty() || schema.key.empty() ||
        !std::ranges::all_of(schema.key, [&](std::size_t i) { return row[i].has_value(); }))
      return std::nullopt;
    return schema.make_key(arena, [&](std::size_t i) { return row[i].bytes; });
  };
  event.key = key_in(event.op == Op::remove ? event.old_cells : event.cells);
  const auto keeps = [&](std::size_t i) { return event.old_cells[i].bytes == event.cells[i].bytes; };
  if (event.op == Op::update && event.key && !std::ranges::all_of(schema.key, keeps))
    event.old_key = key_in(event.old_cells);
}

}  // namespace detoast::mysql
