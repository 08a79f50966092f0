#include "connectors/postgres/capture/table_watch.h"

#include <algorithm>
#include <utility>

#include "processor/base/bytes.h"

namespace detoast::postgres {
namespace {

std::uint32_t number_of(Oid oid) { return static_cast<std::uint32_t>(oid); }

/// For a message with today's names. If columns were both dropped and added, it may mean others by them.
Renames find_renames(const TableNote& note, const Fingerprint& now) {
  std::map<int, std::string_view> names;
  for (const auto& [name, column] : now.columns) names[column.number] = name;
  Renames renames;
  for (const auto& [name, column] : note.fingerprint.columns) {
    const auto today = names.find(column.number);
    if (today == names.end() && now.last_column != note.fingerprint.last_column) return {};
    if (today == names.end() || today->second == name) continue;
    if (note.suspect.names.contains(name)) return {};
    renames.emplace(name, today->second);
  }
  return renames;
}

void apply_renames(TableNote& note, const Renames& renames) {
  std::map<std::string, Fingerprint::Column> columns;
  Names streamed;
  for (const auto& [from, to] : renames) columns[to] = note.fingerprint.columns.extract(from).mapped();
  for (const std::string& name : note.streamed_columns) {
    if (const auto renamed = renames.find(name); renamed != renames.end()) {
      streamed.push_back(renamed->second);
    } else if (!columns.contains(name)) {
      streamed.push_back(name);
    }
  }
  // A dropped column whose name was taken is left behind.
  columns.merge(note.fingerprint.columns);
  note.fingerprint.columns = std::move(columns);
  for (const auto& [from, to] : renames) {
    if (note.drifted.contains(from)) note.drifted.names.insert(to);
  }
  note.streamed_columns = std::move(streamed);
}

/// The names that both lists have, if their order differs: they were swapped, though perhaps back again since.
ColumnSet reordered(Names before, Names now) {
  const std::set<std::string> in_before(before.begin(), before.end());
  const std::set<std::string> in_now(now.begin(), now.end());
  std::erase_if(before, [&](const std::string& name) { return !in_now.contains(name); });
  std::erase_if(now, [&](const std::string& name) { return !in_before.contains(name); });
  ColumnSet moved;
  for (std::size_t i = 0; i < now.size() && i < before.size(); ++i) {
    if (now[i] != before[i]) moved.names.insert(now[i]);
  }
  return moved;
}

}  // namespace

std::string listing_of(const CatalogTable& table, const Membership& membership) {
  return to_string(table.oid) + ' ' + membership.evidence;
}

Fingerprint Fingerprint::of(const CatalogTable& table, const Membership& membership) {
  Fingerprint print{.table = listing_of(table, membership),
                    .key = table.row_key(),
                    .last_column = table.last_column,
                    .stays_logged = membership.is_listed};
  for (const std::string& name : print.key) print.table += ' ' + std::to_string(table.column(name)->number);
  for (const CatalogColumn& column : table.columns) {
    print.columns[column.name] = {column.number, column.type, column.xmin, column.type_evidence};
  }
  for (const CatalogRelation& leaf : table.leaves) {
    print.leaves[leaf.oid] = {leaf.toast, leaf.attached_xmin, leaf.was_born_attached};
  }
  return print;
}

ColumnSet compare(const Fingerprint& before, const Fingerprint& now, bool names_are_current) {
  if (before.table != now.table) return {.all = true};
  bool rewritten = false;
  for (const auto& [oid, leaf] : before.leaves) {
    const auto found = now.leaves.find(oid);
    if (found == now.leaves.end() || found->second.attached_xmin != leaf.attached_xmin) return {.all = true};
    rewritten |= found->second.toast != leaf.toast;
  }
  for (const auto& [oid, leaf] : now.leaves) {
    // A table that is attached brings rows that the stream has not seen, perhaps under keys that it has.
    if (!leaf.was_born_attached && !before.leaves.contains(oid)) return {.all = true};
  }

  const auto added =
      std::ranges::count_if(now.columns, [&](const auto& c) { return c.second.number > before.last_column; });
  const bool only_added = names_are_current && !rewritten && added == now.last_column - before.last_column;
  ColumnSet changed;
  for (const auto& [name, column] : now.columns) {
    const auto old = before.columns.find(name);
    const bool is_same = old == before.columns.end()
                             ? only_added && column.number > before.last_column
                             : old->second.number == column.number && old->second.type == column.type &&
                                   old->second.type_evidence == column.type_evidence &&
                                   (!rewritten || old->second.xmin == column.xmin);
    if (!is_same) changed.names.insert(name);
  }
  const bool key_changed = std::ranges::any_of(now.key, [&](const auto& name) { return changed.names.contains(name); });
  changed.all = key_changed || (rewritten && (changed.names.empty() || !now.stays_logged));
  return changed;
}

StaleValues judge_relation(TableNote& note, const CatalogReading& reading, const Names& columns, bool in_any_order,
                           Lsn commit_lsn) {
  const bool names_are_current = in_any_order ? std::ranges::is_permutation(columns, reading.published_columns)
                                              : columns == reading.published_columns;
  ColumnSet changed{.all = true};
  Renames renames;
  if (reading.fingerprint) {
    if (names_are_current && !in_any_order) renames = find_renames(note, *reading.fingerprint);
    apply_renames(note, renames);
    changed = compare(note.fingerprint, *reading.fingerprint, names_are_current);
    note.fingerprint = *reading.fingerprint;
    // The catalog has no evidence about a column that has since been dropped or renamed.
    for (const std::string& name : columns) {
      if (!note.fingerprint.columns.contains(name)) changed.names.insert(name);
    }
  }
  if (!in_any_order) changed.add(reordered(std::exchange(note.streamed_columns, columns), columns));
  if (!changed.empty()) {
    note.suspect.add(changed);
    note.suspect_until = reading.lsn;
    note.drifted.add(changed);
  }
  StaleValues invalid{note.suspect, note.suspect_until, std::move(renames), !changed.empty()};
  if (commit_lsn >= note.suspect_until) note.suspect = {};
  return invalid;
}

std::string TableNote::serialize() const {
  std::string out{static_cast<char>(snapshot_is_done), static_cast<char>(suspect.all)};
  put_varint(out, number_of(oid));
  put_varint(out, number(suspect_until));
  put_texts(out, suspect.names);
  put_texts(out, streamed_columns);
  put_text(out, fingerprint.table);
  put_signed_varint(out, fingerprint.last_column);
  put_varint(out, fingerprint.columns.size());
  for (const auto& [name, column] : fingerprint.columns) {
    put_text(out, name);
    put_signed_varint(out, column.number);
    put_varint(out, number_of(column.type));
    put_text(out, column.xmin);
  }
  put_varint(out, fingerprint.leaves.size());
  for (const auto& [leaf_oid, leaf] : fingerprint.leaves) {
    put_varint(out, number_of(leaf_oid));
    put_varint(out, number_of(leaf.toast));
    put_text(out, leaf.attached_xmin);
  }
  out.push_back(static_cast<char>(drifted.all));
  put_texts(out, drifted.names);
  for (const auto& [name, column] : fingerprint.columns) put_text(out, column.type_evidence);
  put_text(out, listing);
  return out;
}

// What compare() reads only from the newer fingerprint is not stored.
TableNote TableNote::parse(std::string_view bytes) {
  ByteReader reader(bytes, "a table's note in the state");
  TableNote note;
  note.snapshot_is_done = reader.u8() != 0;
  note.suspect.all = reader.u8() != 0;
  note.oid = Oid{reader.varint32()};
  note.suspect_until = Lsn{reader.varint()};
  for (std::string& name : reader.texts()) note.suspect.names.insert(std::move(name));
  note.streamed_columns = reader.texts();
  Fingerprint& print = note.fingerprint;
  print.table = reader.text();
  print.last_column = static_cast<int>(reader.signed_varint());
  for (std::size_t left = reader.count(); left > 0; --left) {
    Fingerprint::Column& column = print.columns[std::string(reader.text())];
    column = {static_cast<int>(reader.signed_varint()), Oid{reader.varint32()}, std::string(reader.text())};
  }
  for (std::size_t left = reader.count(); left > 0; --left) {
    Fingerprint::Leaf& leaf = print.leaves[Oid{reader.varint32()}];
    leaf = {Oid{reader.varint32()}, std::string(reader.text())};
  }
  // The rest is optional.
  if (reader.empty()) return note;
  note.drifted.all = reader.u8() != 0;
  for (std::string& name : reader.texts()) note.drifted.names.insert(std::move(name));
  for (auto& [name, column] : print.columns) column.type_evidence = reader.text();
  if (!reader.empty()) note.listing = reader.text();
  return note;
}

}  // namespace detoast::postgres
