#include "connectors/postgres/capture/table_scan.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/joined.h"

namespace detoast::postgres {

TableScan::TableScan(Connection& connection, Types& types, CatalogTable found, const TableIdentity& identity,
                     const CaptureOptions& options)
    : table(std::move(found)), membership(read_membership(connection, table, options.publication)) {
  for (const std::string& name : membership.columns) {
    const CatalogColumn* column = table.column(name);
    layout.add_column(name, column->type, types.describe(connection, column->type, column->modifier), column);
    if (options.reads_column(table, name)) read_columns.push_back(name);
  }
  layout.identity = &identity;
  layout.primary_key = table.primary_key;
  layout.set_key(table.row_key());
  layout.is_key_deferrable = table.has_deferrable_row_key();
  layout.today = today_of(table, true);
  layout.hides_columns = membership.columns.size() < table.columns.size();
}

std::string TableScan::select_from(Connection& connection, std::string_view query) const {
  const std::string from =
      fmt::format("FROM ({}\n) AS chosen", query.substr(0, query.find_last_not_of("; \t\r\n") + 1));
  std::optional<Result> none;
  try {
    // With a parameter, the server takes only one statement.
    none = connection.query(fmt::format("SELECT * {} WHERE $1 LIMIT 0", from), {"false"});
  } catch (const ServerError& error) {
    if (error.kind() != ErrorKind::failed) throw;
    throw Error(ErrorKind::usage, fmt::format("the snapshot query of {} fails: {}", table.label(), error.what()),
                "Mend it");
  }
  const auto item = [&](const std::string& name) -> std::string {
    for (int i = 0; i < none->columns() && std::ranges::count(read_columns, name) > 0; ++i) {
      if (none->name(i) == name)
        return fmt::format("CAST({} AS {})", quote_name(name), table.column(name)->full_type_sql);
    }
    return "NULL";
  };
  return fmt::format("SELECT {} {}", joined(membership.columns, ", ", item), from);
}

std::string TableScan::select() const {
  const auto item = [&](const std::string& name) {
    return std::ranges::count(read_columns, name) > 0 ? quote_name(name) : "NULL";
  };
  return fmt::format("SELECT {} FROM {} WHERE ({})", joined(membership.columns, ", ", item), table.from_sql(),
                     membership.row_filter.empty() ? "true" : membership.row_filter);
}

std::string TableScan::key_list(std::string_view suffix) const {
  return joined(layout.key, ", ",
                [&](std::size_t column) { return quote_name(layout.columns[column].name).append(suffix); });
}

Names TableScan::key_of(std::span<const pgoutput::TupleValue> row) const {
  Names key;
  for (const std::size_t column : layout.key) key.emplace_back(row[column].text);
  return key;
}

// A table that is rewritten after the snapshot was taken looks empty in it, and one that is renamed or has lost a
// partition is not what its name reads.
bool TableScan::lock(Connection& connection) {
  try {
    connection.query(select() + " LIMIT 0");
  } catch (const ServerError& error) {
    if (error.is("42P01") || error.is("42703")) return false;
    throw;
  }
  Names leaves;
  Names files;
  for (const CatalogRelation& leaf : table.leaves) {
    leaves.push_back(to_string(leaf.oid));
    files.push_back(to_string(leaf.file));
  }
  Names numbers;
  for (const std::string& name : membership.columns) numbers.push_back(std::to_string(table.column(name)->number));
  const Result row = connection.query(
      R"(SELECT $3::regclass = $4::oid AND NOT bool_or(pg_relation_filenode(oid) IS DISTINCT FROM file
                  OR oid <> $4 AND $4 NOT IN (SELECT relid FROM pg_partition_ancestors(oid))) IS TRUE
                AND NOT EXISTS (SELECT FROM unnest($5::int[], $6::text[]) c(number, name) WHERE name IS DISTINCT FROM
                  (pg_identify_object_as_address('pg_class'::regclass, $4, number)).object_names[3]),
                coalesce(sum(pg_relation_size(nullif(reltoastrelid, 0))), 0) = 0
           FROM unnest($1::oid[], $2::oid[]) l(oid, file) JOIN pg_class USING (oid))",
      {array_literal(leaves), array_literal(files), table.sql(), to_string(table.oid), array_literal(numbers),
       array_literal(membership.columns)});
  has_nothing_out_of_line = row.flag(0, 1);
  return row.flag(0, 0);
}

std::string key_signature(const CatalogTable& table) {
  std::string signature = to_string(table.oid);
  for (const std::string& name : table.row_key()) {
    const CatalogColumn& column = *table.column(name);
    signature += fmt::format(" {}@{}", column.number, column.xmin);
  }
  return signature;
}

void copy_row(const Result& row, Arena& arena, std::vector<pgoutput::TupleValue>& values) {
  for (int i = 0, count = row.columns(); i < count; ++i) {
    values.push_back({row.is_null(0, i) ? Presence::null : Presence::present, arena.copy(row.text(0, i))});
  }
}

}  // namespace detoast::postgres
