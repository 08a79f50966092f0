#include "connectors/postgres/client/definitions.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/client/text_cursor.h"
#include "connectors/postgres/client/types.h"

namespace detoast::postgres {

bool Definitions::has_table(std::uint32_t number) {
  return query("SELECT FROM pg_class WHERE oid = $1", {std::to_string(number)}).rows() > 0;
}

std::vector<UniqueIndex> Definitions::unique_indexes(const TableIdentity& table) {
  const Result rows = query(fmt::format(R"(
      SELECT CASE WHEN indexprs IS NULL AND indpred IS NULL THEN ARRAY(
               SELECT attname FROM pg_attribute
                WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])) END,
             (SELECT string_agg(pg_get_indexdef(indexrelid, n, false), ', ') FROM generate_series(1, indnkeyatts) n),
             pg_get_expr(indpred, indrelid)
        FROM pg_index WHERE indrelid = {} AND indisunique AND indimmediate AND indisvalid)",
                                        named_table_sql),
                            {table.schema, table.name});
  std::vector<UniqueIndex> indexes;
  indexes.reserve(static_cast<std::size_t>(rows.rows()));
  for (int i = 0; i < rows.rows(); ++i)
    indexes.push_back(
        {rows.is_null(i, 0) ? Names() : parse_text_array(rows.text(i, 0)), rows.string(i, 1), rows.string(i, 2)});
  return indexes;
}

std::map<std::string, ColumnType, std::less<>> Definitions::column_types(const TableIdentity& table) {
  return ask([&](Connection& source) {
    std::map<std::string, ColumnType, std::less<>> found;
    const std::optional<Oid> oid = find_relation(source, table.schema, table.name);
    const std::optional<CatalogTable> read = oid ? read_table(source, *oid) : std::nullopt;
    if (!read) return found;
    Types types;
    for (const CatalogColumn& column : read->columns)
      found[column.name] = types.describe(source, column.type, column.modifier);
    return found;
  });
}

std::vector<GeneratedColumn> Definitions::read_generated(const TableIdentity& table) {
  const Result rows = query(fmt::format(R"(
      SELECT attnum, attname, atttypid, format('%s GENERATED ALWAYS AS (%s) %s', format_type(atttypid, atttypmod),
               pg_get_expr(adbin, adrelid), CASE attgenerated WHEN 'v' THEN 'VIRTUAL' ELSE 'STORED' END),
             NOT EXISTS (SELECT FROM pg_depend WHERE (objid = d.oid OR objid = adrelid AND objsubid = adnum)
                            AND refclassid NOT IN ('pg_class'::regclass, 'pg_type'::regclass)), ARRAY(
               SELECT u.attname FROM pg_depend JOIN pg_attribute u ON u.attrelid = refobjid AND u.attnum = refobjsubid
                WHERE refobjid = adrelid AND (objid = d.oid OR objid = adrelid AND objsubid = adnum))
        FROM pg_attribute JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
       WHERE attrelid = {} AND attgenerated <> '' ORDER BY attnum)",
                                        named_table_sql),
                            {table.schema, table.name});
  const auto is_hidden = [&](const std::string& column) { return is_hidden_ && is_hidden_(table.label, column); };
  std::vector<GeneratedColumn> columns;
  for (int i = 0; i < rows.rows(); ++i) {
    if (is_hidden(rows.string(i, 1))) continue;
    columns.push_back({static_cast<int>(rows.integer(i, 0)), rows.string(i, 1), rows.oid(i, 2), rows.string(i, 3),
                       rows.flag(i, 4) && std::ranges::none_of(parse_text_array(rows.text(i, 5)), is_hidden)});
  }
  return columns;
}

std::vector<std::string> Definitions::generated_columns(const TableIdentity& table) {
  Names names;
  for (GeneratedColumn& column : read_generated(table)) names.push_back(std::move(column.name));
  return names;
}

}  // namespace detoast::postgres
