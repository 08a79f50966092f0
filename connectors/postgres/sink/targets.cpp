#include "connectors/postgres/sink/targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "connectors/kit/table_notes.h"
#include "connectors/postgres/capture/slot.h"
#include "connectors/postgres/client/table_search.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

[[noreturn]] void refuse(const std::string& cause, const std::string& fix) {
  throw Error(ErrorKind::usage, cause, fix);
}

void check_rights(Connection& connection, const CatalogTable& table) {
  const Result row = connection.query(R"(
      SELECT has_schema_privilege(relnamespace, 'USAGE'), row_security_active(oid), has_table_privilege(oid, 'DELETE')
             AND has_any_column_privilege(oid, 'SELECT') AND has_any_column_privilege(oid, 'INSERT')
             AND has_any_column_privilege(oid, 'UPDATE')
        FROM pg_class WHERE oid = $1)",
                                      {to_string(table.oid)});
  const std::string cause =
      fmt::format("the role {} has no permission to write to {} in the sink", connection.user(), table.label());
  const std::string role = quote_name(connection.user());
  const std::string grant = fmt::format("GRANT SELECT, INSERT, UPDATE, DELETE ON {} TO {}", table.sql(), role);
  if (!row.flag(0, 0))
    refuse(cause, fmt::format("Run GRANT USAGE ON SCHEMA {} TO {}; {}", quote_name(table.schema), role, grant));
  if (!row.flag(0, 2)) refuse(cause, "Run " + grant);
  if (row.flag(0, 1)) refuse(cause + " past its row security", fmt::format("Run ALTER ROLE {} BYPASSRLS", role));
}

void check_key(Connection& connection, const CatalogTable& table, const Names& key) {
  const Result found = connection.query(R"(
      SELECT FROM pg_index i
       WHERE indrelid = $1 AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL
             AND indnkeyatts = cardinality($2::name[]) AND $2::name[] <@ ARRAY(
               SELECT attname FROM pg_attribute
                WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])))",
                                        {to_string(table.oid), array_literal(key)});
  if (found.rows() > 0) return;
  refuse(fmt::format("{} in the sink has no primary key or unique index on ({}), the source's key", table.label(),
                     joined(key, ", ")),
         fmt::format("Run CREATE UNIQUE INDEX ON {} ({})", table.sql(), joined(key, ", ", quote_name)));
}

std::string relations_of(const CatalogTable& table) {
  Names oids{to_string(table.oid)};
  for (const CatalogRelation& leaf : table.leaves) oids.push_back(to_string(leaf.oid));
  return array_literal(oids);
}

bool runs_other_sql(Connection& connection, const CatalogTable& table) {
  return connection
      .query(R"(
      SELECT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY ($1::oid[]) AND NOT tgisinternal)
             OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = ANY ($1::oid[])))",
             {relations_of(table)})
      .flag(0, 0);
}

// Foreign keys have triggers too.
bool is_blind_to_order(Connection& connection, const CatalogTable& table, const Names& key) {
  return connection
      .query(R"(
      SELECT NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY ($1::oid[]))
             AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = ANY ($1::oid[]) AND (indisunique OR indisexclusion)
                              GROUP BY indrelid HAVING count(*) > 1)
             AND bool_and(atttypid::regtype = ANY ('{int2,int4,int8,uuid,text,varchar}'::regtype[])
                          AND collisdeterministic IS NOT FALSE)
        FROM pg_attribute LEFT JOIN pg_collation c ON c.oid = attcollation
       WHERE attrelid = $2 AND attname = ANY ($3::name[]))",
             {relations_of(table), to_string(table.oid), array_literal(key)})
      .flag(0, 0);
}

// A plan is made once, perhaps while its table is empty, and must still suit it when that is large.
void plan_for_keys(Connection& connection, Targets& targets) {
  if (std::ranges::any_of(targets, [&](const auto& entry) { return runs_other_sql(connection, entry.second.table); }))
    return;
  connection.query(
      "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_hashjoin = off; SET "
      "enable_mergejoin = off");
  for (auto& [id, target] : targets) target.is_planned_for = true;
}

std::string creation_sql(const CatalogRelation& target, const PlannedTable& source) {
  const auto define = [](const ColumnSchema& column) {
    return fmt::format("{} {}", quote_name(column.name), column.type_sql);
  };
  return fmt::format("CREATE TABLE {} ({}, PRIMARY KEY ({}))", target.sql(), joined(source.columns, ", ", define),
                     joined(source.key, ", ", quote_name));
}

void create(Connection& connection, const CatalogRelation& target, const std::string& sql) {
  const bool has_schema = !connection.query("SELECT to_regnamespace($1)", {quote_name(target.schema)}).is_null(0, 0);
  try {
    connection.query((has_schema ? "" : fmt::format("CREATE SCHEMA {}; ", quote_name(target.schema))) + sql);
  } catch (const ServerError& error) {
    if (!error.is("42") && !error.is("3F")) throw;
    refuse(fmt::format("cannot create {} in the sink. {}", target.label(), error.what()),
           error.is(insufficient_privilege) ? "Grant CREATE on its schema or database, or have their owner run " + sql
                                            : "Create the source's types and extensions there first");
  }
  log::info(fmt::format("created {} in the sink", target.label()));
}

void check_apart(Connection& connection, const CapturePlan& plan, const std::vector<CatalogRelation>& names) {
  const bool is_source = sees_claim(connection, plan.claim, plan.claim_process);
  std::set<std::string> taken;
  for (const CatalogRelation& name : names) {
    if (!taken.insert(name.sql()).second) {
      refuse(
          fmt::format("two tables would go to {} in the sink, where a truncate of one would empty both", name.label()),
          "Give each its own with --map");
    }
  }
  for (const PlannedTable& table : plan.tables) {
    if (!is_source || !taken.contains(table.identity.id)) continue;
    refuse(fmt::format("the sink is the source's own database, so {} would be copied onto a captured table",
                       table.identity.label),
           "Give --sink another database, or --map another table");
  }
}

}  // namespace

void Target::check(Connection& connection, const std::vector<ColumnSchema>& columns, const Names& key) {
  const std::optional<Oid> oid = find_relation(connection, table.schema, table.name);
  std::optional<CatalogTable> found = oid ? read_table(connection, *oid) : std::nullopt;
  if (!found || (found->kind != 'r' && found->kind != 'p')) {
    refuse(fmt::format("the sink has no table {}", table.label()),
           "Create it, use --create-tables, or name another with --map");
  }
  table = std::move(*found);
  if (const std::optional<Error> error = find_misfit(connection, table, source_label, columns)) throw Error(*error);
  check_rights(connection, table);
  if (!key.empty()) check_key(connection, table, key);
  ignores_order = is_planned_for && is_blind_to_order(connection, table, key);
  Types known;
  for (const CatalogColumn& column : table.columns) types[column.name] = known.describe(connection, column.type, -1);
}

std::vector<CatalogRelation> name_targets(Connection& connection, const CapturePlan& plan, const Names& mappings) {
  std::vector<CatalogRelation> names;
  std::vector<QualifiedName> sources;
  for (const PlannedTable& table : plan.tables) {
    names.push_back({.schema = table.identity.schema, .name = table.identity.name});
    sources.push_back({table.identity.schema, table.identity.name});
  }
  std::vector<bool> is_mapped(names.size());
  for (const std::string& mapping : mappings) {
    const auto [from_text, to_text] = split_mapping(mapping);
    const TablePattern to(to_text);
    const std::optional<Oid> oid = find_named(connection, to);
    const std::optional<CatalogTable> found = oid ? read_table(connection, *oid) : std::nullopt;
    const QualifiedName target = found ? QualifiedName{found->schema, found->name} : to.readings(home_schema).front();
    const std::vector<std::size_t> matches = TablePattern(from_text).select(sources, home_schema);
    for (const std::size_t i : matches) {
      if (is_mapped[i]) continue;
      is_mapped[i] = true;
      if (target.schema != "*") names[i].schema = target.schema;
      if (target.name != "*") names[i].name = target.name;
    }
    if (matches.empty())
      refuse(fmt::format("--map names {}, which is not captured", from_text), "Check it against --table");
  }
  return names;
}

bool has_target(Connection& connection, const PlannedTable& source, const CatalogRelation& name,
                const SinkOptions& options) {
  if (source.key.empty()) {
    refuse(fmt::format("{} has no key, which a Postgres sink needs to find its rows", source.identity.label),
           "Give it a primary key, or leave it out with --exclude-table");
  }
  if (source.is_key_deferrable) {
    refuse(fmt::format("the primary key of {} is deferrable, so two rows can share a key for a while, which a Postgres "
                       "sink cannot follow",
                       source.identity.label),
           "Make the key NOT DEFERRABLE, or leave the table out with --exclude-table");
  }
  const bool exists = find_relation(connection, name.schema, name.name).has_value();
  if (exists || options.creates_tables) return exists;
  refuse(fmt::format("the sink has no table {}", name.label()),
         "Use --create-tables, name another with --map, or run " + creation_sql(name, source));
}

Target open_target(Connection& connection, const PlannedTable& source, const CatalogRelation& name, bool is_known) {
  const std::vector<ColumnSchema>& columns = source.columns;
  Target target{.source_label = source.identity.label, .table = {name}};
  target.check(connection, is_known ? std::vector<ColumnSchema>() : columns, is_known ? Names() : source.key);
  if (const std::optional<Error> error = find_misfit(connection, target.table, target.source_label, columns))
    log::warn_once(error->what());
  return target;
}

Targets prepare_targets(Connection& connection, const CapturePlan& plan, const SinkOptions& options,
                        const Notes& known) {
  const std::vector<CatalogRelation> names = name_targets(connection, plan, options.mappings);
  check_apart(connection, plan, names);
  Targets targets;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const PlannedTable& source = plan.tables[i];
    const bool is_known = known.contains(std::string(read_note_prefix) + source.identity.id);
    if (!has_target(connection, source, names[i], options)) {
      create(connection, names[i], creation_sql(names[i], source));
      if (is_known)
        log::warn(fmt::format("the rows of {} were read earlier; to fill its new table, run detoast backfill",
                              source.identity.label));
    }
    targets[source.identity.id] = open_target(connection, source, names[i], is_known);
  }
  plan_for_keys(connection, targets);
  return targets;
}

}  // namespace detoast::postgres
