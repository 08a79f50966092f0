#include "connectors/mysql/catalog/table_definition.h"

#include <algorithm>

#include "connectors/mysql/values/value_reader.h"
#include "processor/stage/state/row_record.h"

namespace detoast::mysql {

TableDefinition TableDefinition::read(ByteReader& reader) {
  TableDefinition table{.key = reader.texts(), .has_primary_key = reader.u8() != 0};
  table.columns.resize(reader.count());
  for (ColumnDefinition& column : table.columns) column = ColumnDefinition::read(reader);
  return table;
}

void TableDefinition::append_to(std::string& out) const {
  put_texts(out, key);
  out += static_cast<char>(has_primary_key);
  put_varint(out, columns.size());
  for (const ColumnDefinition& column : columns) column.append_to(out);
}

const ColumnDefinition* TableDefinition::column(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &ColumnDefinition::name);
  return found == columns.end() ? nullptr : &*found;
}

// A row whose key a foreign key changes would get the values of an earlier row with its new key.
bool TableDefinition::is_stored(const ColumnDefinition& its, RowImage image) const {
  const auto is_unlogged = [&](const std::string& name) {
    return column(name) != nullptr && column(name)->changes_unlogged;
  };
  if (key.empty() || its.changes_unlogged || std::ranges::any_of(key, is_unlogged) ||
      std::ranges::count(key, its.name) > 0)
    return false;
  return image == RowImage::minimal || (image == RowImage::noblob && its.is_blob());
}

TableSchema TableDefinition::schema(const TableIdentity& identity, RowImage image) const {
  TableSchema made{.identity = &identity,
                   .source = {.reports_schema_changes = true, .may_withhold_null = true},
                   .encoding = Encoding::mysql_text,
                   .values = &value_reader(),
                   .primary_key = key,
                   .may_have_bad_bytes = true};
  for (const ColumnDefinition& its : columns) made.columns.push_back(its.schema(is_stored(its, image)));
  made.set_key(key);
  made.today = {.number = table_number({identity.schema, identity.name}),
                .schema = identity.schema,
                .name = identity.name,
                .goes_by_names = true};
  return made;
}

std::string TableDefinition::key_signature() const {
  std::string signature = key_collations;
  for (const std::string& name : key) {
    put_text(signature, name);
    put_text(signature, column(name)->schema(false).type_sql);
    put_texts(signature, column(name)->labels);
  }
  return signature;
}

bool TableDefinition::has_layout_of(const TableDefinition& other) const {
  const auto is_alike = [](ColumnDefinition one, const ColumnDefinition& another) {
    one.default_kind = another.default_kind;
    one.default_value = another.default_value;
    return one == another;
  };
  return key == other.key && std::ranges::equal(columns, other.columns, is_alike);
}

std::uint32_t table_number(const QualifiedName& name) {
  return static_cast<std::uint32_t>(ValueHash::of(table_id(name.schema, name.name)).low) | 1U;
}

std::string sql_of(const QualifiedName& name) { return quote_name(name.schema) + '.' + quote_name(name.name); }

std::vector<std::string> quoted_texts_in(std::string_view sql) {
  std::vector<std::string> texts;
  bool is_inside = false;
  for (std::size_t i = 0; i < sql.size(); ++i) {
    const bool is_escape = is_inside && i + 1 < sql.size() && (sql[i] == '\\' || sql.substr(i, 2) == "''");
    if (is_escape) {
      const char c = sql[++i];
      texts.back() += c == 'n' ? '\n' : c == 'r' ? '\r' : c == '0' ? '\0' : c == 'Z' ? '\x1A' : c;
    } else if (sql[i] == '\'') {
      is_inside = !is_inside;
      if (is_inside) texts.emplace_back();
    } else if (is_inside) {
      texts.back() += sql[i];
    }
  }
  return texts;
}

}  // namespace detoast::mysql
