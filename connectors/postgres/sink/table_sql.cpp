#include "connectors/postgres/sink/table_sql.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kit/tables/type_fit.h"
#include "connectors/postgres/sink/foreign_types.h"
#include "connectors/postgres/sink/source_types.h"
#include "processor/base/joined.h"

namespace detoast::postgres {
namespace {

void add_schema(Connection& sink, const std::string& schema, Names& sql) {
  const std::string create = "CREATE SCHEMA " + quote_name(schema);
  if (std::ranges::count(sql, create) == 0 &&
      sink.query("SELECT FROM pg_namespace WHERE nspname = $1", {schema}).rows() == 0)
    sql.push_back(create);
}

/// The statements for those of the source's types, and of the types within them, that the sink lacks.
Names missing_types(const TableSql& tables, const std::vector<Oid>& types) {
  Names sql;
  for (const TypeDefinition& type : read_types(tables.source, types)) {
    if (read_sink_type(tables.sink, type.name) || std::ranges::count(sql, type.sql) > 0) continue;
    add_schema(tables.sink, type.name.schema, sql);
    sql.push_back(type.sql);
  }
  return sql;
}

struct PartitionDefinition {
  QualifiedName name, parent;
  std::string bound_sql;
};

/// Parents come first. With `is_own`, it reads the table itself and not what is below it.
template <class Server>
std::vector<PartitionDefinition> read_partitions(Server& server, const QualifiedName& table, bool is_own) {
  const Result rows = server.query(fmt::format(R"(
      WITH RECURSIVE tree(oid, depth) AS (
        SELECT {}, 0 UNION ALL SELECT inhrelid, depth + 1 FROM tree JOIN pg_inherits ON inhparent = tree.oid)
      SELECT n.nspname, c.relname, pn.nspname, p.relname,
             concat(pg_get_expr(c.relpartbound, 0), ' PARTITION BY ' || pg_get_partkeydef(c.oid))
        FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
             JOIN pg_inherits ON inhrelid = c.oid JOIN pg_class p ON p.oid = inhparent JOIN pg_namespace pn ON pn.oid = p.relnamespace
       WHERE c.relispartition AND (depth = 0) = $3 ORDER BY depth, c.oid)",
                                               named_table_sql),
                                   {table.schema, table.name, is_own ? "true" : "false"});
  std::vector<PartitionDefinition> partitions;
  partitions.reserve(static_cast<std::size_t>(rows.rows()));
  for (int i = 0; i < rows.rows(); ++i)
    partitions.push_back(
        {{rows.string(i, 0), rows.string(i, 1)}, {rows.string(i, 2), rows.string(i, 3)}, rows.string(i, 4)});
  return partitions;
}

// A sink that shares no partition's name with its source has a layout of its own.
void add_partition_steps(const TableSql& tables, const PostgresDescription& table, const TableIdentity& source,
                         std::vector<SchemaStep>& steps) {
  const QualifiedName root{source.schema, source.name};
  const std::vector<PartitionDefinition> theirs = read_partitions(*tables.source, root, false);
  const std::vector<PartitionDefinition> ours = read_partitions(tables.sink, table.name, false);
  const auto in_sink = [&](const QualifiedName& name) {
    return name == root ? table.name
                        : QualifiedName{name.schema == root.schema ? table.name.schema : name.schema, name.name};
  };
  const auto has = [&](const PartitionDefinition& wanted) {
    return std::ranges::any_of(ours, [&](const PartitionDefinition& own) {
      return own.name == in_sink(wanted.name) ||
             (own.parent == in_sink(wanted.parent) && own.bound_sql == wanted.bound_sql);
    });
  };
  const bool is_alike = ours.empty() || std::ranges::any_of(theirs, has) || root == table.name;
  for (const PartitionDefinition& partition : theirs) {
    if (!is_alike || has(partition)) continue;
    const QualifiedName name = in_sink(partition.name);
    Names sql;
    add_schema(tables.sink, name.schema, sql);
    const std::string parent = sql_of(in_sink(partition.parent));
    sql.push_back(find_relation(tables.sink, name.schema, name.name)
                      ? fmt::format("ALTER TABLE {} ATTACH PARTITION {} {}", parent, sql_of(name),
                                    partition.bound_sql.substr(0, partition.bound_sql.rfind(" PARTITION BY ")))
                      : fmt::format("CREATE TABLE {} PARTITION OF {} {}", sql_of(name), parent, partition.bound_sql));
    steps.push_back({.cause = fmt::format("{} in the sink lacks the source's partition {}", label_of(table.name),
                                          label_of(partition.name)),
                     .sql = std::move(sql)});
  }
}

void add_type_steps(const TableSql& tables, const SinkColumn& own, const ColumnSchema& column,
                    std::vector<SchemaStep>& steps) {
  for (const TypeDefinition& type : read_types(tables.source, {Oid{column.declared_type_id}})) {
    const std::optional<TypeDefinition> ours = read_sink_type(tables.sink, type.name);
    if (!ours) continue;
    SchemaStep step = step_to_extend(*ours, type);
    step.column = own.name;
    step.comes_first = true;
    if (!step.sql.empty()) steps.push_back(std::move(step));
  }
}

}  // namespace

// The catalog's SQL is today's, and can have another modifier than the events. A domain has none.
SinkColumn TableSql::column_for(const ColumnSchema& column) const {
  if (is_foreign(column.type)) {
    check_column_name(column.name);
    return column_for({column.name, own_type_for(column.type)});
  }
  SinkColumn made{column.name, column.type};
  const Type& base = column.type.element ? *column.type.element : column.type;
  made.type.id = column.declared_type_id;
  if (base.name.empty()) {
    made.type = {.kind = Type::Kind::text, .name = "text", .schema = "pg_catalog"};
    made.type_sql = "text";
  } else if (!column.type_sql.empty() && column.declared_type_id != column.type.id) {
    made.type_sql = column.type_sql;
  } else {
    const std::string name = sql_of({base.schema, base.name});
    const std::string modifier = std::to_string(base.modifier);
    std::string own;
    std::string& sql = base.schema == "pg_catalog" ? built_in_types[name + modifier] : own;
    if (sql.empty()) {
      const Result row = sink.query("SELECT format_type(to_regtype($1), $2)", {name, modifier});
      sql = row.is_null(0, 0) ? name : row.string(0, 0);
    }
    made.type_sql = sql + (column.type.element ? "[]" : "");
  }
  return made;
}

Names TableSql::creation(const QualifiedName& table, const TableSchema& schema) const {
  std::multimap<int, std::string> definitions;
  std::vector<Oid> types;
  const std::vector<GeneratedColumn> generated = source != nullptr && schema.today.is_as_streamed
                                                     ? source->read_generated(*schema.identity)
                                                     : std::vector<GeneratedColumn>();
  for (const ColumnSchema& column : schema.columns) {
    definitions.emplace(column.number, quote_name(column.name) + ' ' + column_for(column).type_sql);
    types.push_back(Oid{column.declared_type_id});
  }
  for (const GeneratedColumn& column : generated) {
    if (std::ranges::count(schema.columns, column.name, &ColumnSchema::name) > 0 || !column.is_portable) continue;
    definitions.emplace(column.number, quote_name(column.name) + ' ' + column.sql);
    types.push_back(column.type);
  }
  Names sql = missing_types(*this, types);
  add_schema(sink, table.schema, sql);
  const std::string key = schema.key.empty()
                              ? ""
                              : fmt::format(", PRIMARY KEY ({}){}", joined(schema.key_names(), ", ", quote_name),
                                            schema.is_key_deferrable ? " DEFERRABLE" : "");
  sql.push_back(fmt::format("CREATE TABLE {} ({}{})", sql_of(table),
                            joined(definitions, ", ", [](const auto& one) { return one.second; }), key));
  if (source == nullptr || table != QualifiedName{schema.identity->schema, schema.identity->name}) return sql;
  for (const PartitionDefinition& own : read_partitions(*source, table, true)) {
    const std::optional<Oid> parent = find_relation(sink, own.parent.schema, own.parent.name);
    if (!parent || read_table(sink, *parent).value().holds_rows()) continue;
    sql.back() = fmt::format("CREATE TABLE {} PARTITION OF {} {}", sql_of(table), sql_of(own.parent), own.bound_sql);
    if (!key.empty() && read_table(sink, *parent).value().primary_key.empty())
      sql.push_back(fmt::format("ALTER TABLE {} ADD{}", sql_of(table), key.substr(1)));
  }
  return sql;
}

// Postgres keeps the value for the older rows when the default goes.
Names TableSql::addition(const TableDescription& table, const ColumnSchema& column,
                         const std::optional<std::string>& value) const {
  Names sql = missing_types(*this, {Oid{column.declared_type_id}});
  const std::string start = "ALTER TABLE " + sql_of(table.name);
  sql.push_back(fmt::format("{} ADD COLUMN {} {}{}", start, quote_name(column.name), column_for(column).type_sql,
                            value ? " DEFAULT " + quote_text(*value) : ""));
  const bool is_constant =
      column.default_sql.find('(') == std::string::npos && !column.default_sql.starts_with("CURRENT_");
  if (value && (column.default_sql.empty() || !is_constant))
    sql.push_back(fmt::format("{} ALTER {} DROP DEFAULT", start, quote_name(column.name)));
  return sql;
}

Names TableSql::alteration(const TableDescription& table, const SinkColumn& own, const SinkColumn& wanted) const {
  const std::string name = quote_name(own.name);
  const std::string start = fmt::format("ALTER TABLE {} ALTER {}", sql_of(table.name), name);
  if (own.is_generated && !wanted.is_generated) return {start + " DROP EXPRESSION"};
  if (wanted.type_sql == own.type_sql) return {start + " DROP NOT NULL"};
  Names sql = missing_types(*this, {Oid{wanted.type.id}});
  const bool is_plain =
      holds_all(own.type, wanted.type) || (own.type.kind == wanted.type.kind && own.type.kind != Type::Kind::text);
  sql.push_back(fmt::format("{} TYPE {}{}", start, wanted.type_sql,
                            is_plain ? "" : fmt::format(" USING {}::text::{}", name, wanted.type_sql)));
  return sql;
}

Names TableSql::renaming(const QualifiedName& from, const QualifiedName& to) const {
  Names sql;
  add_schema(sink, to.schema, sql);
  if (from.name != to.name)
    sql.push_back(fmt::format("ALTER TABLE {} RENAME TO {}", sql_of(from), quote_name(to.name)));
  if (from.schema != to.schema)
    sql.push_back(fmt::format("ALTER TABLE {} SET SCHEMA {}", sql_of({from.schema, to.name}), quote_name(to.schema)));
  return sql;
}

// Changes of the parent from before the detach may be yet to come, so the partition stays, under another name.
std::optional<SchemaStep> TableSql::step_to_stand_alone(const PostgresDescription& table, const TableIdentity& original,
                                                        std::span<const QualifiedName> targets) const {
  std::optional<QualifiedName> root;
  for (auto above = read_partitions(sink, table.name, true); !above.empty();
       above = read_partitions(sink, above[0].parent, true)) {
    if (std::ranges::count(targets, above[0].parent) > 0) root = above[0].parent;
  }
  if (!root || source == nullptr || !read_partitions(*source, {original.schema, original.name}, true).empty())
    return std::nullopt;
  const QualifiedName aside{table.name.schema, "detoast_partition_" + to_string(table.catalog.oid)};
  return SchemaStep{.blocks = true,
                    .cause = fmt::format("{} in the sink is a partition of {}, and the source's table is none",
                                         label_of(table.name), label_of(*root)),
                    .sql = {fmt::format("ALTER TABLE {} RENAME TO {}", sql_of(table.name), quote_name(aside.name)),
                            fmt::format("CREATE TABLE {} (LIKE {} INCLUDING ALL)", sql_of(table.name), sql_of(aside))},
                    .comes_first = true};
}

std::vector<SchemaStep> TableSql::own_steps(const PostgresDescription& table, const TableSchema& schema) const {
  std::vector<SchemaStep> steps;
  for (const ColumnSchema& column : schema.columns) {
    const SinkColumn* const own = table.column(column.name);
    if (own == nullptr || (own->type.name != "text" && own->type.name != "varchar"))
      add_type_steps(*this, own != nullptr ? *own : SinkColumn{column.name}, column, steps);
  }
  if (source == nullptr) return steps;
  if (!table.catalog.holds_rows()) add_partition_steps(*this, table, *schema.identity, steps);
  if (!schema.today.is_as_streamed || schema.today.columns.size() == schema.columns.size()) return steps;
  for (const GeneratedColumn& column : source->read_generated(*schema.identity)) {
    if (table.column(column.name) != nullptr ||
        std::ranges::count(schema.columns, column.name, &ColumnSchema::name) > 0)
      continue;
    Names sql = missing_types(*this, {column.type});
    sql.push_back(
        fmt::format("ALTER TABLE {} ADD COLUMN {} {}", sql_of(table.name), quote_name(column.name), column.sql));
    steps.push_back({.cause = fmt::format("{} in the sink lacks {}, a generated column of {} that no event has",
                                          label_of(table.name), column.name, schema.identity->label),
                     .sql = std::move(sql)});
  }
  return steps;
}

}  // namespace detoast::postgres
