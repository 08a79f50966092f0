#include "connectors/mysql/sink/mysql_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/kit/tables/key_condition.h"
#include "connectors/mysql/sink/mysql_values.h"
#include "processor/base/joined.h"

namespace detoast::mysql {

MysqlTable::MysqlTable(std::shared_ptr<const TableDescription> table, RowLayout rows, Connection& connection,
                       StatementBatch& batch)
    : SinkTable(std::move(table), std::move(rows)),
      connection_(connection),
      batch_(batch),
      table_sql_(sql_of(description->name)),
      whole_row_(layout.columns.size(), column_written) {
  const MysqlDescription& found = MysqlDescription::of(*description);
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    if (own(i).type.kind == ColumnType::Kind::other && !own(i).is_generated) {
      throw Refusal(fmt::format("its column {} is {}, which could change values", own(i).name, own(i).type_sql),
                    Refusal::Reason::value, {}, "Give it a plain type for numbers, times, texts or bytes");
    }
    const ColumnType::Kind kind = layout.columns[i].type.kind;
    columns_.push_back({quote_name(own(i).name), &found.details.at(own(i).name).labels,
                        found.is_exact(own(i)) || kind == ColumnType::Kind::uuid || kind == ColumnType::Kind::integer});
  }
  for (const std::size_t column : layout.key) whole_row_[column] = column_left_out;
  const bool has_exact_key =
      !layout.finds_by_row && std::ranges::all_of(layout.key, [&](std::size_t i) { return columns_[i].is_exact; });
  can_upsert_ = has_exact_key && found.unique_indexes == 1 && !found.has_triggers;
  const auto name = [&](std::size_t i) { return columns_[i].sql; };
  inserts_ = {fmt::format("INSERT INTO {} ({}) VALUES ", table_sql_, joined(writable, ",", name))};
  const auto renewal = [&](std::size_t i) { return fmt::format("{0}=VALUES({0})", name(i)); };
  upserts_ = {inserts_.start, " ON DUPLICATE KEY UPDATE " + joined(writable, ",", renewal)};
  if (has_exact_key && layout.key.size() == 1 && !found.has_triggers)
    removals_ = {fmt::format("DELETE FROM {} WHERE {} IN (", table_sql_, name(layout.key[0])), ")"};
}

std::string_view MysqlTable::stored_form(std::size_t column, std::string_view bytes, Arena& arena) const {
  if (own(column).type.kind == ColumnType::Kind::other) return bytes;
  return stored_value(own(column), *columns_[column].labels, layout.columns[column].type, *layout.values, bytes, arena);
}

// The plain comparison lets an index find the row.
void MysqlTable::append_equality(std::size_t column, const SqlValue& value) {
  sql_ += columns_[column].sql;
  if (!value) return void(sql_ += " IS NULL");
  const bool is_json = own(column).type.name == "json";
  append_literal(sql_ += is_json ? "=CAST(" : "=", own(column), value);
  if (is_json) sql_ += " AS JSON)";
  if (columns_[column].is_exact) return;
  append_quoted(sql_ += fmt::format(" AND CAST(CONVERT({} USING utf8mb4) AS BINARY)=_binary", columns_[column].sql),
                *value);
}

void MysqlTable::append_match(const RowWrite& write) {
  const char* separator = "";
  for (std::size_t part = 0; part < layout.match_size(); ++part) {
    if (layout.finds_by_row && own(part).is_generated) continue;
    sql_ += std::exchange(separator, " AND ");
    append_equality(layout.match_column(part), write.values[columns_.size() + part]);
  }
  if (layout.finds_by_row) sql_ += " LIMIT 1";
}

void MysqlTable::append_values(const RowWrite& write) {
  for (const std::size_t column : writable)
    append_literal(column == writable[0] ? sql_ : sql_ += ',', own(column), write.values[column]);
}

void MysqlTable::add_row(const RowWrite& write, const RowList& list) {
  sql_ = '(';
  append_values(write);
  batch_.add_row(*this, write, list, sql_ += ')');
}

void MysqlTable::update(const RowWrite& write, ColumnChoice columns, bool needs_row) {
  sql_.assign("UPDATE ").append(table_sql_);
  const char* separator = " SET ";
  for (const std::size_t column : writable) {
    if (columns[column] == column_left_out) continue;
    append_literal(sql_.append(std::exchange(separator, ",")).append(columns_[column].sql) += '=', own(column),
                   write.values[column]);
  }
  if (*separator != ',') sql_ += fmt::format(" SET {0}={0}", columns_[writable[0]].sql);
  sql_ += " WHERE ";
  append_match(write);
  batch_.add(*this, write, sql_, needs_row);
}

void MysqlTable::insert_unless_updated(const RowWrite& write) {
  sql_.assign(inserts_.start, 0, inserts_.start.rfind("VALUES ")).append("SELECT ");
  append_values(write);
  batch_.add(*this, write, sql_ += " FROM DUAL WHERE ROW_COUNT() = 0");
}

void MysqlTable::remove(const RowWrite& write) {
  if (removals_.start.empty()) {
    sql_.assign("DELETE FROM ").append(table_sql_).append(" WHERE ");
    append_match(write);
    return batch_.add(*this, write, sql_);
  }
  sql_.clear();
  append_literal(sql_, own(layout.key[0]), write.values.back());
  batch_.add_row(*this, write, removals_, sql_);
}

void MysqlTable::transmit(const RowWrite& write, WriteForm form) {
  using Kind = RowWrite::Kind;
  if (write.kind == Kind::sql) return batch_.add(*this, write, write.values[0].value());
  if (write.kind == Kind::remove) return remove(write);
  const bool is_update = write.kind == Kind::update;
  const bool inserts = !is_update || write.if_missing == RowWrite::IfMissing::insert;
  if (can_upsert_ && inserts && (!is_update || write.columns == whole_row_)) return add_row(write, upserts_);
  if (!is_update && (layout.finds_by_row || form == WriteForm::quick)) return add_row(write, inserts_);
  const bool inserts_now = inserts && form == WriteForm::thorough;
  update(write, is_update ? write.columns : whole_row_, !inserts_now && write.if_missing != RowWrite::IfMissing::skip);
  if (inserts_now) insert_unless_updated(write);
}

void MysqlTable::evict(const RowWrite& write, const UniqueIndex& index) {
  const std::optional<std::vector<std::size_t>> columns = columns_of(index);
  if (!columns || std::ranges::any_of(*columns, [&](std::size_t column) { return !write.values[column]; })) return;
  sql_ = fmt::format("DELETE FROM {} WHERE NOT (", table_sql_);
  append_match(write);
  sql_ += ')';
  for (const std::size_t column : *columns) {
    sql_ += " AND ";
    append_equality(column, write.values[column]);
  }
  connection_.query(sql_);
}

KeyPage MysqlTable::read_keys(const std::vector<std::string>& place, std::size_t max_keys) {
  std::vector<KeyPart> parts;
  std::string condition;
  for (const std::size_t column : layout.key) {
    KeyPart& part = parts.emplace_back(KeyPart{columns_[column].sql});
    // An ENUM is ordered by its numbers, but compared by its labels.
    if (own(column).type.name == "enum") part.column = fmt::format("CONCAT({})", part.column);
    if (!place.empty()) append_literal(part.value, own(column), place.at(parts.size() - 1));
    condition += part.column + " IS NOT NULL AND ";
  }
  condition += place.empty() ? "TRUE" : key_in_range(parts, KeyRange::above, RowComparison::not_indexed);
  KeyPage page;
  Arena arena;
  connection_.stream(
      fmt::format("SELECT {} FROM {} WHERE {} ORDER BY {} LIMIT {}",
                  joined(layout.key, ", ", [&](std::size_t column) { return selection_sql(own(column)); }), table_sql_,
                  condition, joined(parts, ", ", &KeyPart::column), max_keys),
      [&](std::span<const SqlValue> row) {
        PlainKey& key = page.keys.emplace_back();
        for (const std::size_t column : layout.key)
          key.emplace_back(read_value(own(column), row[key.size()].value(), arena));
      });
  if (!page.keys.empty()) page.place = page.keys.back();
  return page;
}

void MysqlTable::read_rows(std::span<const SqlValue> keys, const RowVisitor& visit) {
  sql_ = "SELECT ";
  for (std::size_t i = 0; i < columns_.size(); ++i) sql_.append(i > 0 ? ", " : "").append(selection_sql(own(i)));
  sql_ += " FROM " + table_sql_;
  const std::size_t width = layout.key.size();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::size_t column = layout.key[i % width];
    if (width > 1)
      sql_.append(i == 0 ? " WHERE (" : i % width == 0 ? ") OR (" : " AND ").append(columns_[column].sql) += '=';
    if (width == 1) sql_ += i == 0 ? " WHERE " + columns_[column].sql + " IN (" : ",";
    append_literal(sql_, own(column), keys[i]);
  }
  if (!keys.empty()) sql_ += ')';
  Arena arena;
  std::vector<SqlValue> fields(columns_.size());
  connection_.stream(sql_, [&](std::span<const SqlValue> row) {
    arena.clear();
    for (std::size_t i = 0; i < fields.size(); ++i)
      fields[i] = row[i] ? SqlValue(read_value(own(i), *row[i], arena)) : std::nullopt;
    visit(fields);
  });
}

void MysqlTable::to_read_forms(std::size_t column, std::span<SqlValue> values, Arena& arena) {
  for (SqlValue& value : values) {
    if (value && own(column).type.name == "json") value = read_value(own(column), *value, arena);
  }
}

}  // namespace detoast::mysql
