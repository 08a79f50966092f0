#pragma once

#include <array>
#include <span>

#include "connectors/kit/tables/sink_database.h"
#include "connectors/postgres/client/catalog.h"

namespace detoast::postgres {

/// The two sides' names of the same tables, each as the parameters of `listed_tables_sql`.
struct TableLists {
  TableLists() = default;
  explicit TableLists(std::span<const Placement> tables) {
    std::array<Names, 5> parts;
    for (const Placement& table : tables) {
      const std::array texts{&table.source.id, &table.source.schema, &table.source.name, &table.target.schema,
                             &table.target.name};
      for (std::size_t i = 0; i < parts.size(); ++i) parts[i].push_back(*texts[i]);
    }
    source = {array_literal(parts[0]), array_literal(parts[1]), array_literal(parts[2])};
    sink = {source[0], array_literal(parts[3]), array_literal(parts[4])};
  }

  Names source, sink;
};

/// Starts a query with `listed(id, oid)`, which has those of the tables that exist under the ids of the source's, and
/// `tree(id, oid)`, which also has their partitions.
inline constexpr std::string_view listed_tables_sql = R"(
    WITH RECURSIVE listed(id, oid) AS (
      SELECT id, c.oid FROM unnest($1::text[], $2::name[], $3::name[]) t(id, schema, name)
             JOIN pg_namespace n ON nspname = schema JOIN pg_class c ON relnamespace = n.oid AND relname = name
    ), tree(id, oid) AS (
      SELECT * FROM listed
      UNION ALL
      SELECT id, inhrelid FROM tree JOIN pg_class p USING (oid) JOIN pg_inherits ON inhparent = p.oid AND relkind = 'p'))";

}  // namespace detoast::postgres
