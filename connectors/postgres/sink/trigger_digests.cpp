#include "connectors/postgres/sink/trigger_digests.h"

#include <fmt/core.h>

namespace detoast::postgres {
namespace {

/// `relations` is SQL for an array of their OIDs.
std::string trigger_sum_sql(std::string_view relations) {
  return fmt::format(R"((
      (SELECT coalesce(sum(oid::bigint * ascii(tgenabled::text)), 0) FROM pg_catalog.pg_trigger WHERE tgrelid = ANY ({0})) +
      (SELECT coalesce(sum(oid::bigint * ascii(ev_enabled::text)), 0) FROM pg_catalog.pg_rewrite WHERE ev_class = ANY ({0}))))",
                     relations);
}

}  // namespace

// The session may have no joins but nested loops, so this has none.
TriggerDigests::TriggerDigests(Connection& sink, const TableLists& tables) {
  const Result rows = sink.query(fmt::format(R"({}, trees AS (
        SELECT max(root) AS root, array_agg(oid) FILTER (WHERE root IS NULL) AS relations
          FROM (SELECT id, oid, NULL AS root FROM tree UNION ALL SELECT id, oid, oid FROM listed) parts GROUP BY id)
      SELECT root, array_to_string(relations, ','), {} FROM trees)",
                                             listed_tables_sql, trigger_sum_sql("relations")),
                                 tables.sink);
  for (int i = 0; i < rows.rows(); ++i) digests_[rows.oid(i, 0)] = {rows.string(i, 1), rows.integer(i, 2)};
}

std::string TriggerDigests::unchanged_sql() const {
  std::set<Oid> all;
  for (const auto& [table, digest] : digests_) all.insert(all.end(), table);
  return unchanged_sql(all);
}

// A table can be listed both by itself and as another's partition, so each is summed apart.
std::string TriggerDigests::unchanged_sql(const std::set<Oid>& tables) const {
  std::string rows = "('{}'::oid[], 0)";
  for (const Oid table : tables) {
    if (const auto found = digests_.find(table); found != digests_.end())
      rows += fmt::format(",('{{{}}}',{})", found->second.relations, found->second.number);
  }
  return fmt::format("(SELECT bool_and(number = {}) FROM (VALUES {}) AS known(relations, number))",
                     trigger_sum_sql("relations"), rows);
}

}  // namespace detoast::postgres
