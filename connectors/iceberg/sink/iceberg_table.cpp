#include "connectors/iceberg/sink/iceberg_table.h"

#include <fmt/core.h>

#include <charconv>

#include "connectors/iceberg/sink/iceberg_values.h"
#include "connectors/iceberg/sink/table_marks.h"
#include "connectors/iceberg/table/snapshots.h"

namespace detoast::iceberg {
namespace {

constexpr std::string_view emptying_verb = "TRUNCATE ";

RowKey key_for(const TableMetadata& table, const RowLayout& layout) {
  if (is_history(table)) return {table, {}, false};
  std::vector<int> ids = key_ids_of(table);
  // A layout without columns is that of a truncate.
  if (!layout.finds_by_row || (layout.columns.empty() && !ids.empty())) return {table, ids, true};
  if (!ids.empty())
    throw Refusal("it has a key, and the source's table has none", Refusal::Reason::value, {},
                  "Drop the table in the sink and start again, which creates and fills it");
  for (const ColumnSchema& column : layout.columns) ids.push_back(table.field(column.name)->id);
  std::ranges::sort(ids);
  return {table, ids, false};
}

bool is_history_field(const Field& field) { return std::ranges::count(history_fields(), field.name, &Field::name) > 0; }

}  // namespace

IcebergDescription::IcebergDescription(const Table& table) : metadata(table.metadata) {
  name = table.name;
  metadata.schema_ids.clear();
  is_history = iceberg::is_history(metadata);
  for (const Field& field : metadata.fields) {
    if (!is_history || !is_history_field(field)) columns.push_back(column_of(field));
  }
  const RowKey key(metadata, key_ids_of(metadata), true);
  if (!key.fields.empty()) unique_keys.emplace_back();
  for (const Field& field : key.fields) unique_keys.back().push_back(field.name);
}

std::string emptying_statement(const TableDescription& table) {
  return std::string(emptying_verb) + IcebergDescription::of(table).metadata.uuid;
}

IcebergTable::IcebergTable(std::shared_ptr<const TableDescription> table, RowLayout rows, Lake& lake,
                           LakeWriter* writer, std::optional<Refusal>& refusal)
    : SinkTable(std::move(table), std::move(rows)),
      metadata_(IcebergDescription::of(*description).metadata),
      lake_(lake),
      writer_(writer),
      refusal_(refusal),
      key_(key_for(metadata_, layout)) {
  for (const ColumnSchema& column : layout.columns) fields_.push_back(*metadata_.field(column.name));
  for (std::size_t i = 0; i < key_.fields.size() && key_.is_unique; ++i) {
    const auto part =
        std::ranges::find(layout.key, key_.fields[i].id, [&](std::size_t column) { return fields_[column].id; });
    key_parts_.push_back(static_cast<std::size_t>(part - layout.key.begin()));
  }
  for (const Field& wanted : description->is_history ? history_fields() : Fields()) {
    const Field* const own = metadata_.field(wanted.name);
    if (own == nullptr || own->type != wanted.type)
      throw Refusal(fmt::format("it lacks the column {} of a history", wanted.name), Refusal::Reason::value, {},
                    fmt::format("Add it as {}", type_sql(wanted.type)));
    history_fields_.push_back(*own);
  }
  for (const Field& field : metadata_.fields) {
    if (field.is_required &&
        std::ranges::count(fields_, field.id, &Field::id) + std::ranges::count(history_fields_, field.id, &Field::id) ==
            0)
      lacking_ = &field;
  }
  if (writer_ != nullptr)
    staged_ = &writer_->changes().table({.name = description->name,
                                         .uuid = metadata_.uuid,
                                         .source_label = layout.source_label,
                                         .key = key_,
                                         .has_only_first_rows = metadata_.current() == nullptr});
  if (writer_ != nullptr) staged_->key = key_;
}

std::string_view IcebergTable::stored_form(std::size_t column, std::string_view bytes, Arena& arena) const {
  scratch_.clear();
  append_stored(scratch_, fields_[column], layout.columns[column].type, *layout.values, bytes, arena);
  const std::string_view stored = scratch_ == bytes ? bytes : arena.copy(scratch_);
  if (scratch_.capacity() > large_value_bytes) std::string().swap(scratch_);
  return stored;
}

std::string IcebergTable::key_of(std::span<const SqlValue> parts) const {
  std::string key;
  if (parts.size() == 1) {
    key_.append(key, parts);
    return key;
  }
  std::vector<Stored> ordered;
  ordered.reserve(parts.size());
  for (const std::size_t part : key_parts_) ordered.push_back(parts[part]);
  key_.append(key, ordered);
  return key;
}

void IcebergTable::stage(char kind, std::string_view key, Row row, Row more) {
  if (kind == row_written && lacking_ != nullptr) {
    throw Error(ErrorKind::usage,
                fmt::format("{} in the sink requires {}, which changes of {} do not have", label_of(description->name),
                            lacking_->name, layout.source_label),
                "Make that column optional");
  }
  change_.assign(1, kind);
  for (std::size_t i = 0; i < row.size() + more.size(); ++i) {
    const bool is_own = i < row.size();
    const Stored& value = is_own ? row[i] : more[i - row.size()];
    if (!value) continue;
    put_varint(change_, static_cast<std::uint64_t>(is_own ? fields_[i].id : history_fields_[i - row.size()].id));
    put_text(change_, *value);
  }
  writer_->changes().add(*staged_, key, change_);
  if (change_.capacity() > large_value_bytes) std::string().swap(change_);
}

bool IcebergTable::take_unknown_values(const RowWrite& write, const std::string& key) {
  std::vector<std::size_t> unknown;
  for (std::size_t i = 0; i < write.columns.size(); ++i) {
    if (write.columns[i] == column_left_out && !row_[i]) unknown.push_back(i);
  }
  if (unknown.empty()) return true;
  Fields fields;
  for (const std::size_t column : unknown) fields.push_back(fields_[column]);
  ChangeDecoder decoder(fields);
  Row values;
  if (std::optional<std::string> change = writer_->changes().find(*staged_, key)) {
    known_ = std::move(*change);
    if (known_[0] == row_removed) return false;
    values = decoder.row_of(known_);
  } else {
    Lake::IndexedTable& table = lake_.indexed(description->name, metadata_.uuid, key_);
    const std::optional<RowIndex::Place> place = table.index.find(key);
    if (!place) return false;
    values = lake_.read(table.table, *place, fields);
  }
  for (std::size_t i = 0; i < unknown.size(); ++i) row_[unknown[i]] = values[i];
  return true;
}

void IcebergTable::write_by_key(const RowWrite& write) {
  const std::string key = key_of(write.values.subspan(fields_.size()));
  if (write.kind == RowWrite::Kind::remove) return stage(row_removed, key, {});
  if (write.kind != RowWrite::Kind::update) return stage(row_written, key, write.values.first(fields_.size()));
  row_.assign(write.values.begin(), write.values.begin() + std::ssize(fields_));
  parts_.clear();
  for (std::size_t part = 0; part < layout.key.size(); ++part) {
    Stored& value = row_[layout.key[part]];
    if (!value) value = write.values[fields_.size() + part];
    parts_.push_back(value);
  }
  if (!take_unknown_values(write, key)) {
    if (write.if_missing != RowWrite::IfMissing::refuse) return;
    refusal_.emplace("It has no row with that key", Refusal::Reason::missing_row);
    refusal_->table = this;
    refusal_->serial = write.serial;
    refusal_->is_final = true;
    return;
  }
  const std::string new_key = key_of(parts_);
  if (new_key != key) stage(row_removed, key, {});
  stage(row_written, new_key, row_);
}

void IcebergTable::write_without_key(const RowWrite& write) {
  const Row old_row = write.values.subspan(fields_.size());
  if (write.kind == RowWrite::Kind::remove || write.kind == RowWrite::Kind::update) stage(row_removed, {}, old_row);
  if (write.kind == RowWrite::Kind::remove) return;
  row_.assign(write.values.begin(), write.values.begin() + std::ssize(fields_));
  for (std::size_t i = 0; i < write.columns.size(); ++i) {
    if (write.columns[i] == column_left_out) row_[i] = old_row[i];
  }
  stage(row_written, {}, row_);
}

// The truncate before a table's first snapshot says nothing.
void IcebergTable::append_to_history(const RowWrite& write) {
  parts_.assign(write.values.begin() + std::ssize(fields_), write.values.end());
  if (parts_[0] == "truncate" && write.is_read && !staged_->has_changes &&
      lake_.load(description->name, metadata_.uuid).metadata.current() == nullptr)
    return;
  if (Stored& time = parts_[2]) {
    std::int64_t micros = 0;
    std::from_chars(time->data(), time->data() + time->size(), micros);
    put_long(known_ = "", micros);
    time = known_;
  }
  stage(row_written, {}, write.values.first(fields_.size()), parts_);
}

void IcebergTable::transmit(const RowWrite& write, WriteForm /*form*/) {
  if (refusal_) return;
  StagedChanges& changes = writer_->changes();
  if (write.kind == RowWrite::Kind::sql)
    return changes.truncate(changes.tables().at(std::string(write.values[0].value().substr(emptying_verb.size()))));
  description->is_history ? append_to_history(write) : key_.is_unique ? write_by_key(write) : write_without_key(write);
  staged_->has_only_first_rows &= write.is_read && write.kind == RowWrite::Kind::insert;
  staged_->read_rows += write.is_read ? 1 : 0;
}

// The rows that wait for a commit have keys too. A later page can do without those, which have come from the source
// since.
KeyPage IcebergTable::read_keys(const std::vector<std::string>& place, std::size_t max_keys) {
  KeyPage page;
  if (!key_.is_unique) return page;
  if (place.empty()) writer_ != nullptr ? writer_->commit() : lake_.forget_tables();
  lake_.indexed(description->name, metadata_.uuid, key_)
      .index.visit_keys(place.empty() ? "" : place[0] + '\0', [&](std::string_view key) {
        const std::vector<std::string> values = key_.split(key);
        PlainKey& plain = page.keys.emplace_back(values.size());
        for (std::size_t i = 0; i < values.size(); ++i)
          plain[key_parts_[i]] = plain_text(key_.fields[i].type, values[i]);
        page.place = {std::string(key)};
        return page.keys.size() < max_keys;
      });
  return page;
}

void IcebergTable::read_rows(std::span<const SqlValue> keys, const RowVisitor& visit) {
  lake_.forget_tables();
  if (keys.empty()) {
    const Table table = lake_.load(description->name, metadata_.uuid);
    const LiveFiles live(table);
    DeletedRows deleted;
    deleted.read(table, live.deletes, live.data);
    for (const ContentFile& file : live.data) visit_live_rows(table, file, deleted, fields_, visit);
    return;
  }
  Lake::IndexedTable& table = lake_.indexed(description->name, metadata_.uuid, key_);
  std::vector<RowIndex::Place> places;
  for (; !keys.empty(); keys = keys.subspan(layout.key.size())) {
    if (const std::optional<RowIndex::Place> place = table.index.find(key_of(keys.first(layout.key.size()))))
      places.push_back(*place);
  }
  std::ranges::sort(places, {}, [](const RowIndex::Place& place) { return std::pair(place.file, place.ordinal); });
  for (const RowIndex::Place& place : places) visit(lake_.read(table.table, place, fields_));
}

}  // namespace detoast::iceberg
