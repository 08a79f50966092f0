#include "connectors/postgres/capture/relations.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/postgres/client/visibility.h"
#include "processor/base/log.h"

namespace detoast::postgres {

void Relations::announce(pgoutput::Relation relation) {
  Entry& entry = entries_[relation.oid];
  if (entry.resolved.layout) superseded_.push_back(entry.resolved.layout);
  if (announced_ != nullptr) announced_->follower = relation.oid;
  entry = {std::move(relation)};
  announced_ = &entry;
}

const Relations::Resolved& Relations::resolve(Oid relation, std::string_view new_tuple,
                                              const pgoutput::Begin& transaction, Batch& batch) {
  const auto found = entries_.find(relation);
  if (found == entries_.end())
    throw Error(ErrorKind::failed, "Postgres sent a change of a table that it never described");
  Entry& entry = found->second;
  announced_ = nullptr;
  // A change to an enum or a composite sends no Relation message, so each value that may hide one stands for that.
  const bool may_hide_change = entry.is_checked && withholds_changeable_type(entry, new_tuple);
  if (!entry.is_checked || (may_hide_change && transaction.commit_lsn >= entry.checked_at)) {
    try {
      check(entry, transaction, batch);
    } catch (const ServerError& error) {
      // A new snapshot lacks the dropped publication. The stream reports that as a gap, after the changes before it.
      if (!error.is(serialization_failure)) throw;
      catalog_.query("ROLLBACK");
      check(entry, transaction, batch);
    }
  }

  CapturedTable* table = entry.resolved.table;
  if (table == nullptr || table->note.suspect.empty()) return entry.resolved;
  if (transaction.commit_lsn >= table->note.suspect_until) {
    // No message came since the last invalidation, so nothing changed since. That says nothing of other partitions.
    StaleValues last{std::exchange(table->note.suspect, {}), table->note.suspect_until};
    if (table->note.fingerprint.leaves.contains(table->note.oid) && entry.resolved.layout->changeable_types.empty())
      last = {};
    table->add_note(batch, last, true);
  } else if (may_hide_change) {
    table->add_note(batch, {table->note.suspect, table->note.suspect_until}, true);
  }
  return entry.resolved;
}

bool Relations::withholds_changeable_type(const Entry& entry, std::string_view new_tuple) {
  const TableLayout* layout = entry.resolved.layout.get();
  if (layout == nullptr || layout->changeable_types.empty()) return false;
  pgoutput::read_tuple(new_tuple, layout->columns.size(), values_);
  return std::ranges::any_of(layout->changeable_types,
                             [&](std::size_t i) { return values_[i].presence == Presence::withheld; });
}

Relations::Resolved Relations::find_table(const pgoutput::Relation& message, Batch& batch) {
  if (by_id_.empty()) {
    for (CapturedTable& table : tables_) by_id_[table.identity.id] = &table;
  }
  if (const auto named = by_id_.find(table_id(message.schema, message.name)); named != by_id_.end())
    return {named->second};
  for (CapturedTable& table : tables_) {
    if (table.note.oid != message.oid) continue;
    // A renamed table goes on under its old name, unless another has taken that.
    const std::optional<Oid> holder = find_relation(catalog_, table.identity.schema, table.identity.name);
    if (!holder || *holder == message.oid) return {&table};
    log::warn(fmt::format("{} is now another table; start capture again if the publication does not carry that one",
                          table.identity.label));
    table.add_note(batch, {{.all = true}}, true);
    return {};
  }
  // A publication that does not go through the root sends each change under its leaf's name.
  const Result ancestors =
      catalog_.query("SELECT relid::oid FROM pg_partition_ancestors($1::oid)", {to_string(message.oid)});
  for (CapturedTable& table : tables_) {
    bool is_leaf = table.note.fingerprint.leaves.contains(message.oid);
    for (int i = 0; i < ancestors.rows(); ++i) is_leaf |= ancestors.oid(i, 0) == table.note.oid;
    if (is_leaf) return {.table = &table, .is_leaf = true};
  }
  return {};
}

// Opens a transaction, and returns true if it sees `xid`, which may itself have changed the table.
bool Relations::begin_seeing(std::uint32_t xid, Lsn& lsn) {
  const auto deadline = std::chrono::steady_clock::now() + visibility_patience;
  for (std::chrono::milliseconds pause{1};; pause *= 2) {
    const Result row = catalog_.query(fmt::format(
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT pg_current_snapshot(), {}", catalog_.log_end_sql()));
    lsn = parse_lsn(row.text(0, 1));
    if (is_visible(xid, row.text(0, 0))) return true;
    if (std::chrono::steady_clock::now() + pause > deadline) return false;
    catalog_.query("COMMIT");
    stop_.sleep(pause);
  }
}

void Relations::check(Entry& entry, const pgoutput::Begin& transaction, Batch& batch) {
  const pgoutput::Relation& message = entry.message;
  entry.is_checked = true;
  CatalogReading reading;
  const bool is_current = begin_seeing(transaction.xid, reading.lsn);
  entry.checked_at = reading.lsn;
  if (entry.resolved.layout) superseded_.push_back(entry.resolved.layout);
  entry.resolved = find_table(message, batch);
  if (CapturedTable* captured = entry.resolved.table) {
    TableNote& note = captured->note;
    if (!entry.resolved.is_leaf) note.oid = message.oid;
    const std::optional<CatalogTable> table = read_table(catalog_, note.oid);
    if (table && is_current) {
      Membership membership = read_membership(catalog_, *table, publication_);
      reading.fingerprint = Fingerprint::of(*table, membership);
      if (!captured->skips(transaction.commit_lsn)) {
        copies_.see_relation(*captured, *table, membership, reading.lsn,
                             entry.resolved.is_leaf ? message.oid : std::exchange(entry.follower, std::nullopt), batch);
      }
      reading.published_columns = std::move(membership.columns);
    }
    Names columns;
    for (const pgoutput::Relation::Column& column : message.columns) columns.push_back(column.name);
    captured->add_note(batch, judge_relation(note, reading, columns, entry.resolved.is_leaf, transaction.commit_lsn),
                       true);
    ++captured->checks;
    types_.forget_enums();

    TableLayout layout = make_layout(message, table, entry.resolved.is_leaf);
    layout.identity = &captured->identity;
    if (table) layout.today = today_of(*table, columns == reading.published_columns);
    for (ColumnSchema& column : layout.columns) column.has_drifted = note.drifted.contains(column.name);
    entry.resolved.layout = std::make_shared<const TableLayout>(std::move(layout));
  }
  catalog_.query("COMMIT");
  if (entry.resolved.table == nullptr) new_tables_.look_for(message.oid);
}

TableLayout Relations::make_layout(const pgoutput::Relation& message, const std::optional<CatalogTable>& table,
                                   bool is_leaf) {
  TableLayout layout;
  layout.may_have_bad_bytes = catalog_.has_any_bytes();
  Names flagged;
  for (const pgoutput::Relation::Column& column : message.columns) {
    layout.add_column(column.name, column.type, types_.describe(catalog_, column.type, column.modifier),
                      table ? table->column(column.name) : nullptr);
    if (column.is_flagged && message.identity != 'f') flagged.push_back(column.name);
  }
  if (table) layout.primary_key = table->primary_key;
  layout.hides_columns = !table || table->columns.size() > message.columns.size();
  const bool holds_rows = is_leaf || !table || table->holds_rows();
  layout.old_rows_are_whole = holds_rows || table->has_full_identity();

  // The catalog's key is today's. The flags are as of the change, but only a root's can mislead.
  const Names key = table ? table->row_key() : Names{};
  const bool is_covered = flagged.empty() || !holds_rows || std::ranges::all_of(key, [&](const std::string& name) {
                            return std::ranges::count(flagged, name) > 0;
                          });
  const bool has_key = !key.empty() && is_covered && layout.set_key(key);
  if (!has_key && (holds_rows ? !is_leaf : !key.empty())) layout.set_key(flagged);
  layout.is_key_deferrable = has_key && table->has_deferrable_row_key();
  return layout;
}

}  // namespace detoast::postgres
