#include "connectors/postgres/capture/drift.h"

#include <algorithm>

#include "connectors/postgres/client/text_cursor.h"

namespace detoast::postgres {
namespace {

// A truncate and a VACUUM FULL of a partition leave the same trace. A relation's first file has its OID.
std::string find_partition_drift(const DriftEvidence& before, const DriftEvidence& now) {
  for (const auto& [oid, leaf] : before.leaves) {
    const auto found = now.leaves.find(oid);
    if (found == now.leaves.end() || found->second.attached_xmin != leaf.attached_xmin) return "has lost a partition";
    if (found->second.file != leaf.file) return "has a partition that was truncated or rewritten";
  }
  for (const auto& [oid, leaf] : now.leaves) {
    if (!before.leaves.contains(oid) && (!leaf.was_born_attached || leaf.file != oid))
      return "has a new partition, which may have brought rows";
  }
  return {};
}

// A TRUNCATE or a VACUUM FULL gives the table a new file, but keeps its TOAST relation. The latter also forgets what
// older rows have in a new column.
std::string find_rewrite(const DriftEvidence& before, const DriftEvidence& now) {
  const DriftEvidence::Leaf& old = before.leaves.at(now.oid);
  const DriftEvidence::Leaf& leaf = now.leaves.at(now.oid);
  if (leaf.file == old.file) return {};
  const bool may_be_rewritten = old.toast == Oid{} || leaf.toast != old.toast;
  if (may_be_rewritten && !now.stays_logged) return "was rewritten, or unlogged for a while";
  for (const auto& [number, column] : now.columns) {
    const auto found = before.columns.find(number);
    if (found == before.columns.end() || (may_be_rewritten && found->second.xmin != column.xmin))
      return "was rewritten, perhaps with new values in " + column.name;
  }
  return {};
}

bool is_plain_text(Oid type) {
  constexpr Oid text{25};
  constexpr Oid varchar{1043};
  return type == text || type == varchar;
}

std::string find_column_drift(const DriftEvidence& before, const DriftEvidence& now) {
  const auto added = std::distance(now.columns.upper_bound(before.last_column), now.columns.end());
  if (added != now.last_column - before.last_column) return "has had a column that is gone again";
  std::map<std::string_view, int> numbers;
  for (const auto& [number, column] : before.columns) numbers[column.name] = number;
  for (const auto& [number, column] : now.columns) {
    if (numbers.contains(column.name) && numbers[column.name] != number)
      return "has another column under the name " + column.name;
    // A timestamp becomes a timestamptz with no rewrite, and prints differently.
    const auto old = before.columns.find(number);
    if (old != before.columns.end() && old->second.type != column.type &&
        !(is_plain_text(old->second.type) && is_plain_text(column.type)))
      return "has another type in " + column.name;
  }
  for (const std::string& fact : before.type_facts) {
    const auto column = now.columns.find(static_cast<int>(TextCursor(fact).digits()));
    if (column != now.columns.end() && !now.type_facts.contains(fact))
      return "has a type that was altered, in " + column->second.name;
  }
  return {};
}

}  // namespace

std::map<Oid, TableDigest> read_digests(Connection& connection, std::span<const Oid> tables,
                                        const std::string& publication) {
  const Result rows = connection.query(R"(
      WITH RECURSIVE tree(root, oid) AS (
        SELECT oid, oid FROM pg_class WHERE oid = ANY ($1::oid[])
        UNION ALL
        SELECT root, inhrelid FROM tree JOIN pg_class p ON p.oid = tree.oid AND relkind = 'p' JOIN pg_inherits ON inhparent = p.oid
      ), inside(root, attnum, type) AS (
        SELECT attrelid, attnum, atttypid FROM pg_attribute WHERE attrelid = ANY ($1::oid[]) AND attnum > 0 AND atttypid >= 16384
        UNION
        SELECT root, inside.attnum, part FROM inside JOIN pg_type t ON t.oid = type AND type >= 16384, LATERAL (
                 VALUES (t.typelem), (t.typbasetype)
                 UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
                 UNION ALL SELECT atttypid FROM pg_attribute a WHERE attrelid = t.typrelid AND a.attnum > 0) p(part)
      ), facts(root, list) AS (
        SELECT root, array_agg(attnum || ' ' || fact ORDER BY attnum, fact) FROM inside JOIN pg_type t ON t.oid = type, LATERAL (
                 SELECT concat(oid, ':', enumlabel) FROM pg_enum WHERE enumtypid = t.oid
                 UNION ALL SELECT string_agg(concat(t.oid, '.', a.attnum, ':', atttypid), ',' ORDER BY a.attnum)
                             FROM pg_attribute a WHERE attrelid = t.typrelid AND a.attnum > 0) f(fact)
         WHERE fact IS NOT NULL GROUP BY root
      ), traces(root, trace) AS (
        SELECT root, string_agg(concat_ws('/', c.oid, relnamespace, relname, relfilenode, relreplident,
                 (SELECT sum(xmin::text::bigint) FROM pg_inherits WHERE inhrelid = c.oid),
                 (SELECT sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND c.oid = root),
                 (SELECT sum(oid::bigint) FROM pg_trigger WHERE tgrelid = c.oid),
                 (SELECT sum(oid::bigint) FROM pg_rewrite WHERE ev_class = c.oid),
                 (SELECT sum(indexrelid::bigint) FROM pg_index WHERE indrelid = c.oid AND (indisprimary OR indisreplident)),
                 (SELECT oid FROM pg_publication_rel WHERE prrelid = c.oid AND prpubid = p.oid), p.xmin), ' ' ORDER BY c.oid)
          FROM tree JOIN pg_class c USING (oid) LEFT JOIN pg_publication p ON pubname = $2 GROUP BY root)
      SELECT root, encode(substr(sha256(textsend(concat(trace, list))), 1, 12), 'hex'), list
        FROM traces LEFT JOIN facts USING (root))",
                                       {oid_list(tables), publication});
  std::map<Oid, TableDigest> digests;
  for (int i = 0; i < rows.rows(); ++i) {
    const Names facts = rows.is_null(i, 2) ? Names() : parse_text_array(rows.text(i, 2));
    digests[rows.oid(i, 0)] = {rows.string(i, 1), {facts.begin(), facts.end()}};
  }
  return digests;
}

DriftEvidence DriftEvidence::of(const CatalogTable& table, const Membership& membership, const TableDigest& digest) {
  DriftEvidence evidence{.oid = table.oid,
                         .membership = membership.evidence,
                         .last_column = table.last_column,
                         .type_facts = digest.type_facts,
                         .stays_logged = membership.is_listed};
  for (const std::string& name : table.row_key()) evidence.key += ' ' + std::to_string(table.column(name)->number);
  for (const CatalogColumn& column : table.columns)
    evidence.columns[column.number] = {column.name, column.xmin, column.type};
  for (const CatalogRelation& leaf : table.leaves)
    evidence.leaves[leaf.oid] = {leaf.toast, leaf.file, leaf.attached_xmin, leaf.was_born_attached};
  return evidence;
}

std::string find_drift(const DriftEvidence& before, const DriftEvidence& now) {
  if (before.oid != now.oid) return "is another table than before";
  if (before.membership != now.membership) return "may have been out of the publication for a while";
  if (before.key != now.key) return "has another key";
  const bool holds_rows = now.leaves.contains(now.oid) && before.leaves.contains(now.oid);
  const std::string drift = holds_rows ? find_rewrite(before, now) : find_partition_drift(before, now);
  return drift.empty() ? find_column_drift(before, now) : drift;
}

void DriftEvidence::serialize(std::string& out) const {
  put_varint(out, static_cast<std::uint32_t>(oid));
  put_text(out, membership);
  put_text(out, key);
  put_signed_varint(out, last_column);
  put_varint(out, columns.size());
  for (const auto& [number, column] : columns) {
    put_signed_varint(out, number);
    put_text(out, column.name);
    put_text(out, column.xmin);
    put_varint(out, static_cast<std::uint32_t>(column.type));
  }
  put_varint(out, leaves.size());
  for (const auto& [leaf_oid, leaf] : leaves) {
    for (const Oid one : {leaf_oid, leaf.toast, leaf.file}) put_varint(out, static_cast<std::uint32_t>(one));
    put_text(out, leaf.attached_xmin);
  }
  put_texts(out, type_facts);
}

DriftEvidence DriftEvidence::parse(ByteReader& reader) {
  DriftEvidence evidence{Oid{reader.varint32()}, std::string(reader.text()), std::string(reader.text())};
  evidence.last_column = static_cast<int>(reader.signed_varint());
  for (std::size_t left = reader.count(); left > 0; --left) {
    Column& column = evidence.columns[static_cast<int>(reader.signed_varint())];
    column = {std::string(reader.text()), std::string(reader.text()), Oid{reader.varint32()}};
  }
  for (std::size_t left = reader.count(); left > 0; --left) {
    Leaf& leaf = evidence.leaves[Oid{reader.varint32()}];
    leaf = {Oid{reader.varint32()}, Oid{reader.varint32()}, std::string(reader.text())};
  }
  for (std::string& fact : reader.texts()) evidence.type_facts.insert(std::move(fact));
  return evidence;
}

}  // namespace detoast::postgres
