#include "connectors/postgres/sink/source_types.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/client/text_cursor.h"
#include "connectors/postgres/sink/sink_catalog.h"

namespace detoast::postgres {
namespace {

constexpr Oid first_user_oid{16384};

// For a `pg_type t`: its schema, its name, the statement that creates it, its members, and whether it is an enum.
constexpr std::string_view definition_sql = R"(
    SELECT n.nspname, t.typname, coalesce(
             (SELECT format('CREATE EXTENSION IF NOT EXISTS %I SCHEMA %I CASCADE', extname, n.nspname)
                FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
               WHERE classid = 'pg_type'::regclass AND objid = t.oid AND deptype = 'e'),
             format('CREATE %s %I.%I AS ', CASE t.typtype WHEN 'd' THEN 'DOMAIN' ELSE 'TYPE' END, n.nspname, t.typname) ||
             CASE t.typtype
               WHEN 'e' THEN format('ENUM (%s)', (SELECT string_agg(quote_literal(label), ', ') FROM unnest(members) label))
               WHEN 'c' THEN format('(%s)', array_to_string(members, ', '))
               WHEN 'd' THEN format_type(t.typbasetype, t.typtypmod)
               WHEN 'r' THEN (SELECT format('RANGE (subtype = %s)', format_type(rngsubtype, -1)) FROM pg_range WHERE rngtypid = t.oid)
             END), members, t.typtype = 'e'
      FROM chosen JOIN pg_type t USING (oid) JOIN pg_namespace n ON n.oid = t.typnamespace, LATERAL (SELECT
             ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) ||
             ARRAY(SELECT format('%I %s', attname, format_type(atttypid, atttypmod)) FROM pg_attribute
                    WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)) m(members)
     ORDER BY depth DESC)";

TypeDefinition definition_in(const Result& rows, int i) {
  return {
      {rows.string(i, 0), rows.string(i, 1)}, rows.string(i, 2), parse_text_array(rows.text(i, 3)), rows.flag(i, 4)};
}

}  // namespace

std::vector<TypeDefinition> read_types(Definitions* source, const std::vector<Oid>& types) {
  Names oids;
  for (const Oid type : types) {
    if (type >= first_user_oid) oids.push_back(to_string(type));
  }
  std::vector<TypeDefinition> definitions;
  if (source == nullptr || oids.empty()) return definitions;
  const Result rows = source->query(fmt::format(R"(
      WITH RECURSIVE inside(oid, depth) AS (
        SELECT unnest($1::oid[]), 0
        UNION
        SELECT part, depth + 1 FROM inside JOIN pg_type t USING (oid), LATERAL (
                 VALUES (t.typelem), (t.typbasetype)
                 UNION ALL SELECT CASE t.oid WHEN rngtypid THEN rngsubtype ELSE rngtypid END FROM pg_range
                            WHERE t.oid IN (rngtypid, rngmultitypid)
                 UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0) p(part)
         WHERE part >= 16384
      ), chosen AS (
        SELECT oid, max(depth) AS depth FROM inside JOIN pg_type USING (oid) WHERE typoutput <> 'array_out'::regproc OR typtype = 'd' GROUP BY oid)
      {})",
                                                definition_sql),
                                    {array_literal(oids)});
  for (int i = 0; i < rows.rows(); ++i) {
    if (!rows.is_null(i, 2)) definitions.push_back(definition_in(rows, i));
  }
  return definitions;
}

std::optional<TypeDefinition> read_sink_type(Connection& sink, const QualifiedName& name) {
  const Result rows = sink.query(fmt::format(R"(
      WITH chosen AS (SELECT t.oid, 0 AS depth FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace
                       WHERE nspname = $1 AND typname = $2)
      {})",
                                             definition_sql),
                                 {name.schema, name.name});
  return rows.rows() == 0 ? std::nullopt : std::optional(definition_in(rows, 0));
}

// An event that is older than a composite's new attribute no longer fits the type, so that is left to the user.
SchemaStep step_to_extend(const TypeDefinition& ours, const TypeDefinition& theirs) {
  SchemaStep step{.followed_from = theirs.is_enum ? SchemaChanges::add : SchemaChanges::never,
                  .cause = fmt::format("the type {} in the sink lacks {} that the source's has", label_of(ours.name),
                                       theirs.is_enum ? "a label" : "an attribute")};
  if (ours.is_enum != theirs.is_enum) return step;
  const std::string start = "ALTER TYPE " + sql_of(ours.name);
  const auto has = [&](const std::string& label) { return std::ranges::count(ours.members, label) > 0; };
  for (auto member = theirs.members.begin(); member != theirs.members.end(); ++member) {
    if (!theirs.is_enum) {
      if (member - theirs.members.begin() >= std::ssize(ours.members))
        step.sql.push_back(start + " ADD ATTRIBUTE " + *member);
    } else if (!has(*member)) {
      const auto next = std::find_if(member, theirs.members.end(), has);
      step.sql.push_back(fmt::format("{} ADD VALUE IF NOT EXISTS {}{}", start, quote_text(*member),
                                     next == theirs.members.end() ? "" : " BEFORE " + quote_text(*next)));
    }
  }
  return step;
}

}  // namespace detoast::postgres
