#include "connectors/postgres/capture/table_scan.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/joined.h"

namespace detoast::postgres {

TableScan::TableScan(Connection& connection, Types& types, CatalogTable found, const TableIdentity& identity,
                     const CaptureOptions& options)
    : table(std::move(found)), membership(read_membership(connection, table, options.publication)) {
  lay_out(connection, types, identity, options);
}

TableScan::TableScan(Connection& connection, Types& types, PublishedTable found, const TableIdentity& identity,
                     const CaptureOptions& options)
    : table(std::move(static_cast<CatalogTable&>(found))), membership(std::move(found.membership)) {
  lay_out(connection, types, identity, options);
}

void TableScan::lay_out(Connection& connection, Types& types, const TableIdentity& identity,
                        const CaptureOptions& options) {
  layout.may_have_bad_bytes = connection.has_any_bytes();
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
      const CodePage* const page = connection.code_page();
      if ((page != nullptr ? page->to_utf8(none->name(i)) : std::string(none->name(i))) == name)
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

bool TableScan::lock(Connection& connection) { return lock_all(connection, std::array{this}); }

// A query that nothing refers to is not planned, so it locks the table and not its indexes, which would fill the
// server's table of locks. Only planning finds the partitions.
//
// A table that is rewritten after the snapshot was taken looks empty in it, and one that is renamed or has lost a
// partition is not what its name reads.
bool lock_all(Connection& connection, std::span<TableScan* const> scans) {
  std::string locking;
  // A row for each table, whose lists are array literals.
  Names oids, names, leaves, files, numbers, columns;  // NOLINT(readability-isolate-declaration)
  for (const TableScan* scan : scans) {
    const CatalogTable& table = scan->table;
    locking +=
        fmt::format(fmt::runtime(table.holds_rows() ? "WITH unused AS ({}) SELECT;" : "{} LIMIT 0;"), scan->select());
    oids.push_back(to_string(table.oid));
    names.push_back(table.sql());
    leaves.push_back(oid_array(table.leaves));
    files.push_back('{' + joined(table.leaves, ",", [](const auto& leaf) { return to_string(leaf.file); }) + '}');
    const auto number_of = [&](const std::string& name) { return std::to_string(table.column(name)->number); };
    numbers.push_back('{' + joined(scan->membership.columns, ",", number_of) + '}');
    columns.push_back(array_literal(scan->membership.columns));
  }
  try {
    connection.query(locking);
  } catch (const ServerError& error) {
    if (error.is("42P01") || error.is("42703")) return false;
    throw;
  }
  const Result rows = connection.query(R"(
      SELECT name::regclass = root AND is_whole
             AND NOT EXISTS (SELECT FROM unnest(numbers::int[], columns::text[]) c(number, name) WHERE name IS DISTINCT FROM
                   (pg_identify_object_as_address('pg_class'::regclass, root, number)).object_names[3]), is_inline
        FROM unnest($1::oid[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[])
               WITH ORDINALITY t(root, name, leaves, files, numbers, columns, place), LATERAL (
               SELECT NOT bool_or(pg_relation_filenode(leaf) IS DISTINCT FROM file
                        OR leaf <> root AND root NOT IN (SELECT relid FROM pg_partition_ancestors(leaf))) IS TRUE,
                      coalesce(sum((SELECT pg_relation_size(nullif(reltoastrelid, 0)) FROM pg_class WHERE oid = leaf)), 0) = 0
                 FROM unnest(leaves::oid[], files::oid[]) l(leaf, file)) f(is_whole, is_inline)
       ORDER BY place)",
                                       {array_literal(oids), array_literal(names), array_literal(leaves),
                                        array_literal(files), array_literal(numbers), array_literal(columns)});
  bool is_unaltered = true;
  for (int i = 0; i < rows.rows(); ++i) {
    is_unaltered &= rows.flag(i, 0);
    scans[static_cast<std::size_t>(i)]->has_nothing_out_of_line = rows.flag(i, 1);
  }
  return is_unaltered;
}

std::string key_signature(const CatalogTable& table) {
  std::string signature = to_string(table.oid);
  for (const std::string& name : table.row_key()) {
    const CatalogColumn& column = *table.column(name);
    signature += fmt::format(" {}@{}", column.number, column.xmin);
  }
  return signature;
}

void take_row(Result row, Arena& arena, std::vector<pgoutput::TupleValue>& values) {
  const std::size_t size_bytes = row.size_bytes();
  const bool is_large = size_bytes >= large_value_bytes;
  values.clear();
  for (int i = 0, count = row.columns(); i < count; ++i) {
    const std::string_view text = row.text(0, i);
    values.push_back({row.is_null(0, i) ? Presence::null : Presence::present, is_large ? text : arena.copy(text)});
  }
  if (is_large) arena.keep(std::make_shared<Result>(std::move(row)), size_bytes);
}

}  // namespace detoast::postgres
