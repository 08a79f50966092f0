#include "connectors/postgres/sink/postgres_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kit/tables/plain_values.h"
#include "connectors/postgres/client/key_sql.h"
#include "connectors/postgres/sink/foreign_types.h"
#include "processor/base/joined.h"

namespace detoast::postgres {
namespace {

// Rows of many short columns can withhold them in any combination.
constexpr std::size_t max_statements = 512;

}  // namespace

bool PostgresTable::is_worn() const { return statements_.size() > max_statements; }

// Postgres would cut spaces off the end of a text that is too long.
std::string_view PostgresTable::stored_form(std::size_t column, std::string_view bytes, Arena& arena) const {
  if (const Type& from = layout.columns[column].type; is_foreign(from)) {
    if (from.kind == Type::Kind::bytea) {
      std::string text = "\\x";
      append_hex(text, bytes);
      bytes = arena.copy(text);
    } else if (bytes.find('\0') != std::string_view::npos) {
      throw Refusal("The value has the character U+0000, which no text in Postgres can hold", Refusal::Reason::value,
                    own(column).name, "Mend the value in the source, and set this event aside");
    }
    check_calendar(description->name, own(column), bytes);
  }
  const Type& type = own(column).type;
  if (type.kind == Type::Kind::text && type.size && std::ssize(bytes) > *type.size)
    check_length(own(column), type.name == "bpchar" ? bytes.substr(0, bytes.find_last_not_of(' ') + 1) : bytes);
  return bytes;
}

void PostgresTable::send(RowStatement& statement, const RowWrite& write) {
  parameters_.clear();
  for (const std::size_t value : statement.values)
    parameters_.push_back(write.values[value] ? write.values[value]->data() : nullptr);
  groups_.send(statement, parameters_, write.serial);
}

void PostgresTable::transmit(const RowWrite& write, WriteForm form) {
  const bool is_simple = statements_.can_conflict() && !statements_.sets_identity(statements_.whole_row());
  switch (write.kind) {
    case RowWrite::Kind::insert:
    case RowWrite::Kind::upsert:
      if (layout.finds_by_row || (form == WriteForm::quick && (write.kind == RowWrite::Kind::insert || !is_simple)))
        return send(statements_.insert(), write);
      return upsert(write);
    case RowWrite::Kind::update:
      return layout.finds_by_row ? update_by_row(write, form) : update_by_key(write, form);
    case RowWrite::Kind::remove:
      return send(statements_.remove(write), write);
    case RowWrite::Kind::sql:
      return send(statements_.plain(write.values[0].value()), write);
  }
}

// A row gets a new identity only by being deleted and inserted, which a foreign key could take for the end of it.
void PostgresTable::upsert(const RowWrite& write) {
  const ColumnChoice columns = statements_.whole_row();
  const bool sets_identity = statements_.sets_identity(columns);
  if (statements_.can_conflict() && !sets_identity) return send(statements_.upsert(), write);
  send(statements_.update(write, columns, Key::new_one, false), write);
  if (sets_identity && !is_referenced_) send(statements_.renumber(columns, Key::new_one), write);
  send(statements_.insert_if_missing(), write);
  if (sets_identity) send(statements_.probe(columns), write);
}

void PostgresTable::update_by_key(const RowWrite& write, WriteForm form) {
  using IfMissing = RowWrite::IfMissing;
  const bool sets_identity = statements_.sets_identity(write.columns);
  const bool inserts = write.if_missing == IfMissing::insert;
  if (form == WriteForm::quick || (!sets_identity && !inserts))
    return send(
        statements_.update(write, write.columns, Key::old_one, sets_identity || write.if_missing != IfMissing::skip),
        write);
  const bool changes_key = write.columns[layout.key[0]] == column_written;
  const bool can_be_one =
      statements_.can_conflict() && !sets_identity && !statements_.sets_identity(statements_.whole_row());
  if (can_be_one && statements_.has_settable_columns())
    return send(statements_.update_or_insert(write, write.columns), write);
  send(statements_.update(write, write.columns, Key::old_one, false), write);
  if (sets_identity && !is_referenced_) send(statements_.renumber(write.columns, Key::old_one), write);
  // The old row must not stay beside the new one.
  if (changes_key && sets_identity && is_referenced_) return send(statements_.probe(write.columns), write);
  if (inserts) changes_key ? upsert(write) : send(statements_.insert_if_missing(), write);
  if (write.if_missing != IfMissing::skip) send(statements_.probe(write.columns), write);
}

void PostgresTable::update_by_row(const RowWrite& write, WriteForm form) {
  const std::size_t width = layout.columns.size();
  std::string changed(width, column_left_out);
  for (std::size_t i = 0; i < width; ++i) {
    if (write.values[i] != write.values[width + i]) changed[i] = column_written;
  }
  if (statements_.sets_identity(changed) || !statements_.has_settable_columns()) {
    send(statements_.remove(write), write);
    return send(statements_.insert(), write);
  }
  send(form == WriteForm::quick ? statements_.update(write, write.columns, Key::old_one, true)
                                : statements_.update_or_insert(write, write.columns),
       write);
}

// The index may need a column or a function that the sink lacks.
void PostgresTable::evict(const RowWrite& write, const UniqueIndex& index) {
  connection_.query("SAVEPOINT eviction");
  Arena arena;
  std::vector<SqlValue> values;
  for (const SqlValue& value : write.values) values.push_back(value ? SqlValue(arena.copy(*value)) : value);
  send(statements_.evict(index), {.values = values});
  const std::optional<ServerError> error = groups_.finish().error;
  if (error && error->kind() == ErrorKind::transient) throw ServerError(*error);
  connection_.query(error ? "ROLLBACK TO eviction; RELEASE eviction" : "RELEASE eviction");
}

std::string PostgresTable::find_refused_column(const RowWrite& write) {
  for (std::size_t i = 0; i < layout.columns.size() && write.kind != RowWrite::Kind::sql; ++i) {
    if (!write.values[i]) continue;
    try {
      connection_.query(fmt::format("SELECT $1::{} IS NULL", own(i).type_sql), {std::string(*write.values[i])});
    } catch (const ServerError& error) {
      if (error.kind() == ErrorKind::transient) throw;
      connection_.query("ROLLBACK TO writes");
      return own(i).name;
    }
  }
  return {};
}

KeyPage PostgresTable::read_keys(const std::vector<std::string>& place, std::size_t max_keys) {
  std::vector<KeyPart> parts;
  for (const std::size_t column : layout.key) {
    const Type& type = own(column).type;
    parts.push_back(key_part(type, quote_name(own(column).name), cast_to(type, fmt::format("${}", parts.size() + 1))));
  }
  const std::string list = joined(layout.key, ", ", [&](std::size_t column) { return quote_name(own(column).name); });
  const Result rows = connection_.query(
      fmt::format("SELECT {0} FROM {1} WHERE ({0}) IS NOT NULL AND {2} ORDER BY {0} LIMIT {3}", list, from_sql(),
                  place.empty() ? "true" : key_in_range(parts, KeyRange::above, RowComparison::indexed), max_keys),
      place);
  KeyPage page;
  for (int i = 0; i < rows.rows(); ++i) {
    page.place.clear();
    for (int part = 0; part < rows.columns(); ++part) page.place.push_back(rows.string(i, part));
    PlainKey& key = page.keys.emplace_back(page.place);
    for (std::size_t part = 0; part < key.size(); ++part) {
      if (layout.columns[layout.key[part]].type.kind == Type::Kind::bytea && page.place[part].starts_with("\\x"))
        decode_hex(page.place[part].substr(2), key[part]);
    }
  }
  return page;
}

void PostgresTable::read_rows(std::span<const SqlValue> keys, const RowVisitor& visit) {
  std::string sql = fmt::format(
      "SELECT {} FROM {} AS kept",
      joined(layout.columns, ", ", [](const ColumnSchema& column) { return quote_name(column.name); }), from_sql());
  std::vector<Names> columns(keys.empty() ? 0 : layout.key.size());
  for (std::size_t i = 0; i < keys.size(); ++i) columns[i % columns.size()].emplace_back(keys[i].value());
  std::vector<KeyPart> parts;
  while (parts.size() < columns.size()) {
    const SinkColumn& column = own(layout.key[parts.size()]);
    parts.push_back(
        key_part(column.type, "kept." + quote_name(column.name), cast_to(column.type, KeyArrays::value(parts.size()))));
  }
  const KeyArrays arrays(columns);
  if (!keys.empty()) {
    sql += fmt::format(" WHERE EXISTS (SELECT FROM unnest({}) AS {}({}) WHERE {})", arrays.arguments, KeyArrays::alias,
                       arrays.names, key_equals(parts));
  }
  connection_.stream(sql, arrays.parameters);
  std::vector<SqlValue> fields(layout.columns.size());
  while (const std::optional<Result> row = connection_.next_row()) {
    for (int i = 0; i < row->columns(); ++i)
      fields[static_cast<std::size_t>(i)] = row->is_null(0, i) ? SqlValue() : row->text(0, i);
    visit(fields);
  }
}

// A value that the column's type does not take stays as it is, and so differs from whatever the sink has.
void PostgresTable::to_read_forms(std::size_t column, std::span<SqlValue> values, Arena& arena) {
  const Type& from = layout.columns[column].type;
  const Type& to = own(column).type;
  if (values.empty() || (from.name == to.name && from.modifier == to.modifier && !is_foreign(from)) ||
      to.name == "text" || to.name == "varchar")
    return;
  std::string array = "{";
  for (const SqlValue& value : values)
    array.append(array.size() > 1 ? "," : "").append(value ? quote_element(*value) : "NULL");
  try {
    const Result rows =
        connection_.query(fmt::format("SELECT unnest($1::text[])::{}", own(column).type_sql), {array + '}'});
    for (int i = 0; i < rows.rows(); ++i) {
      if (!rows.is_null(i, 0)) values[static_cast<std::size_t>(i)] = arena.copy(rows.text(i, 0));
    }
  } catch (const ServerError& error) {
    if (!error.is("22") && !error.is("23")) throw;
    if (values.size() == 1) return;
    to_read_forms(column, values.first(values.size() / 2), arena);
    to_read_forms(column, values.subspan(values.size() / 2), arena);
  }
}

}  // namespace detoast::postgres
