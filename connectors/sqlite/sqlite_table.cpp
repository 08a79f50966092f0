#include "connectors/sqlite/sqlite_table.h"

#include <fmt/core.h>

#include "connectors/kit/tables/key_condition.h"
#include "connectors/sqlite/sqlite_values.h"
#include "processor/base/joined.h"
#include "processor/base/quoted.h"

namespace detoast::sqlite {

SqliteTable::SqliteTable(std::shared_ptr<const TableDescription> table, RowLayout rows, Database& database,
                         std::optional<Refusal>& refusal)
    : SinkTable(std::move(table), std::move(rows)),
      database_(database),
      refusal_(refusal),
      table_sql_(in_double_quotes(description->name.name)) {
  for (std::size_t i = 0; i < layout.columns.size(); ++i) affinities_.push_back(affinity_of(own(i).type_sql));
  std::vector<std::string> parts;
  for (std::size_t part = 0; part < layout.match_size(); ++part) {
    const std::size_t column = layout.match_column(part);
    if (layout.finds_by_row && own(column).is_generated) continue;
    parts.push_back(fmt::format("{} IS ?{} COLLATE BINARY", name_of(column), layout.columns.size() + part + 1));
  }
  match_sql_ = joined(parts, " AND ");
  if (layout.finds_by_row)
    match_sql_ = fmt::format("_rowid_ = (SELECT _rowid_ FROM {} WHERE {} LIMIT 1)", table_sql_, match_sql_);
}

std::string SqliteTable::name_of(std::size_t column) const { return in_double_quotes(own(column).name); }

bool SqliteTable::is_worn() const {
  constexpr std::size_t max_statements = 128;
  return statements_.size() > max_statements;
}

std::string_view SqliteTable::stored_form(std::size_t column, std::string_view bytes, Arena& arena) const {
  return stored_value(own(column), affinities_[column], layout.columns[column].type, *layout.values, bytes, arena);
}

// OR ABORT overrides a table that would replace or ignore rows.
std::string SqliteTable::insert_sql() const {
  const auto name = [&](std::size_t column) { return name_of(column); };
  std::string sql =
      fmt::format("INSERT OR ABORT INTO {} ({}) VALUES ({})", table_sql_, joined(writable, ", ", name),
                  joined(writable, ", ", [](std::size_t column) { return fmt::format("?{}", column + 1); }));
  if (layout.finds_by_row) return sql;
  const auto renewal = [&](std::size_t column) { return fmt::format("{0} = excluded.{0}", name_of(column)); };
  return fmt::format("{} ON CONFLICT ({}) DO UPDATE SET {}", sql, joined(layout.key, ", ", name),
                     joined(writable, ", ", renewal));
}

std::string SqliteTable::update_sql(ColumnChoice columns) const {
  std::vector<std::string> changes;
  for (const std::size_t column : writable) {
    if (columns[column] == column_written) changes.push_back(fmt::format("{} = ?{}", name_of(column), column + 1));
  }
  if (changes.empty()) changes.push_back(fmt::format("{0} = {0}", name_of(writable[0])));
  return fmt::format("UPDATE OR ABORT {} SET {} WHERE {}", table_sql_, joined(changes, ", "), match_sql_);
}

template <class Make>
Statement& SqliteTable::statement(std::string_view name, const Make& make_sql) {
  const auto found = statements_.find(name);
  return found != statements_.end() ? found->second
                                    : statements_.emplace(name, database_.prepare(make_sql())).first->second;
}

void SqliteTable::run(const RowWrite& write) {
  using WriteKind = RowWrite::Kind;
  if (write.kind == WriteKind::sql) return void(database_.query(std::string(write.values[0].value())));
  if (write.kind == WriteKind::remove)
    return void(statement("remove", [&] {
                  return fmt::format("DELETE FROM {} WHERE {}", table_sql_, match_sql_);
                }).run(write.values));
  if (write.kind == WriteKind::update) {
    const bool is_found = statement(write.columns, [&] { return update_sql(write.columns); }).run(write.values) > 0;
    if (!is_found && write.if_missing == RowWrite::IfMissing::refuse)
      refusal_.emplace("It did not find the row", Refusal::Reason::missing_row);
    if (is_found || write.if_missing != RowWrite::IfMissing::insert) return;
  }
  statement("insert", [&] { return insert_sql(); }).run(write.values);
}

void SqliteTable::transmit(const RowWrite& write, WriteForm /*form*/) {
  if (refusal_) return;
  try {
    run(write);
  } catch (const SqliteError& error) {
    // A trigger can roll the whole transaction back.
    if (!error.is_refusal() || !database_.is_in_transaction()) throw;
    if (std::string_view(error.what()).find("no such ") != std::string_view::npos)
      throw Error(ErrorKind::usage, fmt::format("the sink: {}", error.what()),
                  "Start again, which creates what is missing");
    refusal_.emplace(error.what(), error.is_duplicate() ? Refusal::Reason::duplicate : Refusal::Reason::value);
  }
  if (!refusal_) return;
  refusal_->table = this;
  refusal_->serial = write.serial;
  refusal_->is_final = true;
}

void SqliteTable::evict(const RowWrite& write, const UniqueIndex& index) {
  const std::optional<std::vector<std::size_t>> columns = columns_of(index);
  if (!columns) return;
  const auto equality = [&](std::size_t column) {
    return fmt::format("{} = ?{} COLLATE BINARY", name_of(column), column + 1);
  };
  database_
      .prepare(fmt::format("DELETE FROM {} WHERE {} AND NOT ({})", table_sql_, joined(*columns, " AND ", equality),
                           match_sql_))
      .run(write.values);
}

KeyPage SqliteTable::read_keys(const std::vector<std::string>& place, std::size_t max_keys) {
  std::vector<KeyPart> parts;
  std::string condition;
  for (const std::size_t column : layout.key) {
    parts.push_back({name_of(column) + " COLLATE BINARY", fmt::format("?{}", parts.size() + 1)});
    condition += name_of(column) + " IS NOT NULL AND ";
  }
  condition += place.empty() ? "1" : key_in_range(parts, KeyRange::above, RowComparison::not_indexed);
  const std::string list = joined(parts, ", ", &KeyPart::column);
  KeyPage page;
  database_
      .prepare(
          fmt::format("SELECT {0} FROM {1} WHERE {2} ORDER BY {0} LIMIT {3}", list, table_sql_, condition, max_keys))
      .run(std::vector<SqlValue>(place.begin(), place.end()), [&](std::span<const SqlValue> row) {
        PlainKey& key = page.keys.emplace_back();
        page.place.clear();
        for (const SqlValue& part : row) key.push_back(page.place.emplace_back(part.value()).substr(1));
      });
  return page;
}

void SqliteTable::read_rows(std::span<const SqlValue> keys, const RowVisitor& visit) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < layout.columns.size(); ++i) names.push_back(name_of(i));
  const std::string select = fmt::format("SELECT {} FROM {}", joined(names, ", "), table_sql_);
  if (keys.empty()) return void(database_.prepare(select).run({}, visit));
  Statement& find = statement("find", [&] { return select + " WHERE " + match_sql_; });
  std::vector<SqlValue> values(names.size() + layout.key.size());
  for (; !keys.empty(); keys = keys.subspan(layout.key.size())) {
    std::ranges::copy(keys.first(layout.key.size()), values.begin() + std::ssize(names));
    find.run(values, visit);
  }
}

}  // namespace detoast::sqlite
