#include "connectors/postgres/debezium/table_reading.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/lookup/message_key.h"
#include "processor/base/bytes.h"

namespace detoast::postgres {
namespace {

constexpr std::uint32_t first_normal_xid = 3;

std::uint32_t xid_of(const std::string& text) {
  return static_cast<std::uint32_t>(std::strtoull(text.c_str(), nullptr, 10));
}

bool follows(std::uint32_t xid, std::uint32_t other) { return static_cast<std::int32_t>(xid - other) > 0; }

/// An event may have another name for a column than the catalog.
ColumnSet as_fields(ColumnSet changed) {
  changed.all |= !std::ranges::all_of(changed.names, is_plain_field_name);
  return changed;
}

}  // namespace

// The rows of a table's system columns date from its creation, and that of its row type changes with its name. A
// rewrite makes a new TOAST table, which VACUUM FULL and TRUNCATE do not.
DebeziumTableReading::DebeziumTableReading(Connection& connection, CatalogTable found, std::string publication,
                                           std::string membership)
    : table(std::move(found)),
      publication_(std::move(publication)),
      membership_(std::move(membership)),
      print_(Fingerprint::of(table, {.is_listed = true})) {
  Names leaves;
  for (const CatalogRelation& leaf : table.leaves) leaves.push_back(to_string(leaf.oid));
  const Result row = connection.query(fmt::format(R"(
      SELECT (SELECT xmin FROM pg_attribute WHERE attrelid = $1 AND attnum = -1),
             (SELECT xmin FROM pg_type WHERE typrelid = $1),
             (SELECT a.xmin FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.reltoastrelid AND a.attnum = 1
                JOIN pg_attribute made ON made.attrelid = c.oid AND made.attnum = -1 AND NOT made.xmin = a.xmin
               WHERE c.oid = ANY ($2::oid[]) {0}),
             (SELECT a.xmin FROM pg_attribute a WHERE attrelid = $1 AND attisdropped {0}),
             (SELECT a.xmin FROM pg_enum a {0}),
             pg_snapshot_xmax(pg_current_snapshot()), pg_current_wal_insert_lsn(),
             (extract(epoch FROM clock_timestamp()) * 1000000)::bigint)",
                                                  "ORDER BY age(a.xmin)::bigint & 4294967295 LIMIT 1"),
                                      {to_string(table.oid), array_literal(leaves)});
  int column = 0;
  for (std::uint32_t* xid : {&made_, &renamed_, &rewritten_, &dropped_, &enum_changed_, &next_xid_})
    *xid = xid_of(row.string(0, column++));
  label = table.label();
  lsn = parse_lsn(row.text(0, column++));
  time_us = row.integer(0, column);
  put_text(fingerprint, publication_);
  put_text(fingerprint, membership_);
  fingerprint += TableNote{.fingerprint = print_}.serialize();
}

ColumnSet DebeziumTableReading::changed_since(std::string_view earlier_fingerprint) const {
  ByteReader reader(earlier_fingerprint, "a table's fingerprint in the state");
  const bool is_same_publication = reader.text() == publication_;
  if (reader.text() != membership_ && is_same_publication) return {.all = true};
  const Fingerprint before = TableNote::parse(reader.rest()).fingerprint;
  ColumnSet changed = compare(before, print_, true);
  const bool is_rewritten = std::ranges::any_of(before.leaves, [&](const auto& entry) {
    const auto now = print_.leaves.find(entry.first);
    return now == print_.leaves.end() || now->second.toast != entry.second.toast;
  });
  // The catalog has no evidence about a column that has been dropped or renamed since.
  for (const auto& [name, column] : before.columns) {
    if (is_rewritten && !print_.columns.contains(name)) changed.names.insert(name);
  }
  return as_fields(std::move(changed));
}

ColumnSet DebeziumTableReading::changed_since(std::optional<std::uint32_t> xid, const Event& event) const {
  const auto is_since = [&](std::uint32_t change) {
    if (change < first_normal_xid || change == made_) return false;
    return !xid || (!follows(*xid, change) && follows(next_xid_, change));
  };
  const bool is_new_table = xid && follows(made_, *xid) && follows(next_xid_, made_);
  const bool is_attached = std::ranges::any_of(table.leaves, [&](const CatalogRelation& leaf) {
    return leaf.oid != table.oid && !leaf.was_born_attached && is_since(xid_of(leaf.attached_xmin));
  });
  ColumnSet changed{.all = is_new_table || is_since(renamed_) || is_attached};
  const bool is_rewritten = is_since(rewritten_);
  for (const CatalogColumn& column : table.columns) {
    if (((is_rewritten || is_since(dropped_)) && is_since(xid_of(column.xmin))) ||
        (!column.type_evidence.empty() && is_since(enum_changed_))) {
      changed.names.insert(column.name);
    }
  }
  for (const Cell& cell : event.cells) {
    if (is_rewritten && cell.can_be_withheld && table.column(cell.name) == nullptr) changed.names.emplace(cell.name);
  }
  for (const std::string& name : print_.key) changed.all |= is_rewritten && changed.contains(name);
  return as_fields(std::move(changed));
}

}  // namespace detoast::postgres
