#include "connectors/postgres/check/exposure.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "connectors/postgres/capture/write_safety.h"
#include "connectors/postgres/debezium/table_finder.h"
#include "connectors/postgres/debezium/unmarked_types.h"
#include "formats/debezium/markers.h"
#include "processor/base/joined.h"

namespace detoast::postgres {
namespace {

using Kind = Type::Kind;

constexpr double sampled_pages = 1000;

// pg_column_size() gives a value's stored size without fetching it. Postgres moves values out of a row above 2 KB.
std::string sample_sql(const CatalogTable& table, const Names& sizes, const Names& texts, double percent) {
  const auto is_marker = [](const std::string& column) {
    return fmt::format("CASE WHEN pg_column_size({0}) < 300 THEN {0}::text = $1 END", column);
  };
  return fmt::format(R"(
      SELECT count(*), count(*) FILTER (WHERE size > 2000), coalesce(avg(size + 40), 0)::bigint,
             coalesce(avg(CASE WHEN size >= 480 THEN size + 60 ELSE 0 END), 0)::bigint,
             count(*) FILTER (WHERE has_marker)
        FROM (SELECT {} AS size, $1 = '' OR {} AS has_marker FROM {} TABLESAMPLE SYSTEM ({})) sample)",
                     sizes.empty() ? "0" : joined(sizes, " + "),
                     texts.empty() ? "false" : joined(texts, " OR ", is_marker), table.from_sql(), percent);
}

}  // namespace

void check_exposure(Connection& sql, const CatalogTable& table, const DecoderOptions& options, bool is_for_capture,
                    Findings& findings) {
  Exposure exposure{table.label()};
  Types types;
  Names sizes;
  Names texts;
  for (const CatalogColumn& column : table.columns) {
    const Type type = types.describe(sql, column.type, column.modifier);
    sizes.push_back(fmt::format("coalesce(pg_column_size({}), 0)::bigint", quote_name(column.name)));
    if (!can_be_withheld(type)) continue;
    exposure.columns.push_back(column.name);
    if (lacks_marker(type, column.type != Oid{type.id}, options.connector.get()))
      exposure.unmarked_columns.push_back(column.name);
    if (type.kind == Kind::text) texts.push_back(quote_name(column.name));
  }
  Names leaves;
  for (const CatalogRelation& leaf : table.leaves) leaves.push_back(to_string(leaf.oid));
  const Result files = sql.query(R"(
      SELECT sum(pg_relation_size(oid))::bigint / 8192, bool_or(pg_relation_size(nullif(reltoastrelid, 0)) > 0) IS TRUE
        FROM pg_class WHERE oid = ANY ($1::oid[]))",
                                 {array_literal(leaves)});
  const std::int64_t pages = files.integer(0, 0);
  exposure.has_toast = files.flag(0, 1);
  const double sampled_share = std::min(1.0, sampled_pages / static_cast<double>(std::max<std::int64_t>(pages, 1)));
  const Result sample = sql.query(sample_sql(table, sizes, texts, 100 * sampled_share), {options.markers.text()});

  exposure.sampled_rows = static_cast<std::uint64_t>(sample.integer(0, 0));
  exposure.rows = static_cast<std::uint64_t>(std::llround(static_cast<double>(exposure.sampled_rows) / sampled_share));
  exposure.full_identity_bytes = static_cast<std::uint64_t>(sample.integer(0, 2));
  if (!exposure.columns.empty() && exposure.sampled_rows > 0) {
    exposure.share = static_cast<double>(sample.integer(0, 1)) / static_cast<double>(exposure.sampled_rows);
    exposure.state_bytes = exposure.rows * static_cast<std::uint64_t>(sample.integer(0, 3));
  }
  exposure.has_full_identity = table.has_full_identity();
  const std::string why_unsafe = explain_unsafe_full_identity(sql, table);
  if (!why_unsafe.empty() && (exposure.has_full_identity || !exposure.columns.empty())) {
    findings.warn(
        exposure.table,
        "under REPLICA IDENTITY FULL, Postgres refuses its UPDATEs and DELETEs once it is published: " + why_unsafe,
        "Let its key be its replica identity, and fill its values with relay or capture");
  } else if (exposure.has_full_identity) {
    findings.pass(exposure.table, is_for_capture ? "it has REPLICA IDENTITY FULL, so the log has all of its values"
                                                 : "it has REPLICA IDENTITY FULL, so Debezium fills its values itself");
  }
  const std::string label = as_known_table(table.label(), {}, options.connector.get()).label;
  for (Caveat& caveat : is_for_capture ? std::vector<Caveat>() : unmarked_columns(sql, types, table, label, options))
    findings.warn(exposure.table, std::move(caveat.problem), std::move(caveat.fix));
  if (!is_for_capture && sample.integer(0, 4) > 0) {
    findings.warn(
        exposure.table,
        fmt::format("{} sampled rows hold the marker as real data, which relay would replace", sample.integer(0, 4)),
        "Give Debezium another unavailable.value.placeholder, and relay the same --marker");
  }
  findings.exposures.push_back(std::move(exposure));
}

}  // namespace detoast::postgres
