#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/check/checks.h"
#include "connectors/postgres/capture/write_safety.h"
#include "connectors/postgres/values/debezium_values.h"
#include "processor/debezium/markers.h"
#include "processor/joined.h"

namespace detoast::cli {
namespace {

using postgres::Names;
using postgres::Type;
using Kind = Type::Kind;

constexpr double sampled_pages = 1000;

/// A value under 24 bytes stays in its row, and a character takes up to four.
bool can_be_withheld(const Type& type) {
  if (!type.is_variable_length || type.name == "inet" || type.name == "cidr") return false;
  if (type.name.ends_with("range") && type.name != "numrange" && !type.name.ends_with("multirange") &&
      type.home == "pg_catalog")
    return false;
  if (type.modifier < 0) return true;
  if (type.kind == Kind::numeric) return (type.modifier - 4) >> 16 > 36;
  return type.kind == Kind::text ? type.modifier - 4 > 5 : type.kind != Kind::bits || type.modifier > 128;
}

/// With its default settings. A type that it has no mapping for is left out instead.
bool debezium_sends_null(const Type& type, bool is_domain) {
  if (type.kind != Kind::array)
    return postgres::marker_form(type) == MarkerForm::none || type.name == "sparsevec" || type.name == "geometry";
  constexpr std::array marked{"text", "varchar", "bpchar", "json", "jsonb", "bytea", "int4", "int8", "date", "uuid"};
  return is_domain || std::ranges::count(marked, type.element->name) == 0;
}

// pg_column_size() gives a value's stored size without fetching it. Postgres moves values out of a row above 2 KB.
std::string sample_sql(const postgres::CatalogTable& table, const Names& sizes, const Names& texts, double percent) {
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

void check_exposure(postgres::Connection& sql, const postgres::CatalogTable& table, const std::string& marker,
                    Findings& findings) {
  Exposure exposure{table.label()};
  postgres::Types types;
  Names sizes;
  Names texts;
  Names unmarked;
  for (const postgres::CatalogColumn& column : table.columns) {
    const Type type = types.describe(sql, column.type, column.modifier);
    sizes.push_back(fmt::format("coalesce(pg_column_size({}), 0)::bigint", postgres::quote_name(column.name)));
    if (!can_be_withheld(type)) continue;
    exposure.columns.push_back(column.name);
    if (debezium_sends_null(type, column.type != type.base)) {
      exposure.unmarked_columns.push_back(column.name);
      unmarked.push_back(fmt::format("{} ({})", column.name, column.full_type_sql));
    }
    if (type.kind == Kind::text) texts.push_back(postgres::quote_name(column.name));
  }
  Names leaves;
  for (const postgres::CatalogRelation& leaf : table.leaves) leaves.push_back(to_string(leaf.oid));
  const postgres::Result files = sql.query(R"(
      SELECT sum(pg_relation_size(oid))::bigint / 8192, bool_or(pg_relation_size(nullif(reltoastrelid, 0)) > 0) IS TRUE
        FROM pg_class WHERE oid = ANY ($1::oid[]))",
                                           {postgres::array_literal(leaves)});
  const std::int64_t pages = files.integer(0, 0);
  exposure.has_toast = files.flag(0, 1);
  const double sampled_share = std::min(1.0, sampled_pages / static_cast<double>(std::max<std::int64_t>(pages, 1)));
  const postgres::Result sample =
      sql.query(sample_sql(table, sizes, texts, 100 * sampled_share), {Markers(marker).text()});

  exposure.sampled_rows = static_cast<std::uint64_t>(sample.integer(0, 0));
  exposure.rows = static_cast<std::uint64_t>(std::llround(static_cast<double>(exposure.sampled_rows) / sampled_share));
  exposure.full_identity_bytes = static_cast<std::uint64_t>(sample.integer(0, 2));
  if (!exposure.columns.empty() && exposure.sampled_rows > 0) {
    exposure.share = static_cast<double>(sample.integer(0, 1)) / static_cast<double>(exposure.sampled_rows);
    exposure.state_bytes = exposure.rows * static_cast<std::uint64_t>(sample.integer(0, 3));
  }
  exposure.has_full_identity =
      std::ranges::all_of(table.leaves, [](const postgres::CatalogRelation& leaf) { return leaf.identity == 'f'; });
  const std::string why_unsafe = postgres::explain_unsafe_full_identity(sql, table);
  if (!why_unsafe.empty() && (exposure.has_full_identity || !exposure.columns.empty())) {
    findings.warn(
        exposure.table,
        "under REPLICA IDENTITY FULL, Postgres refuses its UPDATEs and DELETEs once it is published: " + why_unsafe,
        "Let its key be its replica identity, and fill its values with relay or capture");
  } else if (exposure.has_full_identity) {
    findings.pass(exposure.table, "it has REPLICA IDENTITY FULL, so Debezium fills its values itself");
  }
  if (!exposure.has_full_identity && !exposure.unmarked_columns.empty()) {
    findings.warn(exposure.table,
                  fmt::format("Debezium has no marker for {}, and sends NULL or the default for a withheld value",
                              joined(unmarked, ", ")),
                  fmt::format("Use capture; or relay with --null-is-unchanged {}:{}, if that never goes back to NULL",
                              exposure.table, exposure.unmarked_columns[0]));
  }
  if (sample.integer(0, 4) > 0) {
    findings.warn(
        exposure.table,
        fmt::format("{} sampled rows hold the marker as real data, which relay would replace", sample.integer(0, 4)),
        "Give Debezium another unavailable.value.placeholder, and relay the same --marker");
  }
  findings.exposures.push_back(std::move(exposure));
}

}  // namespace detoast::cli
