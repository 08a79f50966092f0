#include "sql/connector_names.h"

#include <algorithm>

#include "connectors/postgres/client/connection.h"

namespace detoast::sql {

ConnectorNames::ConnectorNames(PostgresDialect& source, const Table& table, const DebeziumConfig* connector)
    : connector_(connector) {
  if (connector == nullptr) return;
  const postgres::Result family = source.connection().query(R"(
      SELECT n.nspname, c.relname, EXISTS (
               SELECT FROM pg_publication_tables p
                WHERE p.pubname = $2 AND p.schemaname = n.nspname AND p.tablename = c.relname)
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
       WHERE c.oid IN (SELECT $1::oid UNION SELECT relid::oid FROM pg_partition_tree($1::oid)
                        UNION SELECT relid::oid FROM pg_partition_ancestors($1::oid)))",
                                                            {table.id, connector->publication});
  for (int row = 0; row < family.rows(); ++row) {
    if (!connector->captures(family.string(row, 0), family.string(row, 1))) continue;
    captured_.push_back(family.string(row, 0) + '.' + family.string(row, 1));
    if (family.flag(row, 2)) published_.push_back(captured_.back());
  }
  if (published_.empty()) published_ = captured_;
}

ShownPart ConnectorNames::shown_part(const Column& column) const {
  const auto is = [&](std::string_view type) { return column.cast == std::string("pg_catalog.").append(type); };
  const auto under = [&](const std::string& name) {
    return ShownPart(connector_, name, column.name, is("text") || is("\"varchar\"") || is("bpchar"), column.max_length);
  };
  if (connector_ == nullptr) return under({});
  if (published_.empty()) return ShownPart::nothing();

  const ShownPart shown = under(published_[0]);
  const auto differs = [&](const std::string& name) { return under(name) != shown; };
  // A snapshot goes by the table lists and not by the publication, so it can have used a mask of any of the names.
  const auto has_other_mask = [&](const std::string& name) {
    return !connector_->masks_of(name, column.name).empty() && differs(name);
  };
  const bool is_unclear = std::ranges::any_of(published_, differs) || std::ranges::any_of(captured_, has_other_mask);
  return is_unclear ? ShownPart::nothing() : shown;
}

}  // namespace detoast::sql
