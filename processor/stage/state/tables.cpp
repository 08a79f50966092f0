#include "processor/stage/state/tables.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace detoast {
namespace {

/// A snapshot row is placed by its time alone: its LSN says nothing of what it has seen.
std::pair<std::int64_t, Lsn> place_of(const Event& event) {
  if (event.op == Op::snapshot) return {event.read_at.commit_time_us, Lsn{}};
  return {event.commit_time_us, event.lsn};
}

/// A router can send several tables to one topic, where flattened rows all have the topic's id. "docs" and
/// "public.docs" count as one, since add.fields can change.
bool is_of_other_table(const Table& first, const Event& event) {
  const std::string_view ours = first.topic.source_table;
  const std::string_view its = event.topic.source_table;
  if (its.empty() || ours.empty() || its == ours || event.topic.key_names_table) return false;
  const auto [shorter, longer] = std::ranges::minmax(ours, its, {}, &std::string_view::size);
  return longer != std::string(longer.substr(0, longer.find('.') + 1)).append(shorter);
}

std::string id_of_other_table(const Event& event) {
  return std::string(event.table.id).append(1, '\0').append(event.topic.source_table);
}

}  // namespace

void Tables::load(std::span<const std::string> scopes) {
  tables_.clear();
  recent_ = nullptr;
  scopes_.assign(scopes.begin(), scopes.end());
  scopes_.emplace_back();
  for (const std::string& scope : scopes_) {
    state_.scan(make_key(KeyKind::table, scope), {}, [&](std::string_view key, std::string_view value) {
      ByteReader reader(value, "a table record in the state");
      TableRecord record;
      record.read(reader);
      last_space_ = std::max(last_space_, static_cast<std::uint64_t>(record.space));
      add(key, std::move(record));
      return true;
    });
  }
  for (auto& entry : tables_) {
    Table& table = entry.second;
    state_.scan(table.rows_prefix, {}, [&](std::string_view, std::string_view) {
      table.may_have_rows = true;
      return false;
    });
  }
}

Table& Tables::add(std::string_view key, TableRecord record) {
  const KeyParts parts(key);
  Table& table = tables_[std::string(key)];
  static_cast<TableRecord&>(table) = std::move(record);
  table.scope = parts.scope;
  table.id = parts.rest;
  table.rows_prefix = row_prefix(table.scope, table.space);
  table.remembered = remembered_.all({table.label, table.topic.source_table});
  return table;
}

Table* Tables::find(std::string_view scope, std::string_view id) {
  if (recent_ != nullptr && recent_->id == id && recent_->scope == scope) return recent_;
  const auto found = tables_.find(make_key(KeyKind::table, scope, id));
  return recent_ = found == tables_.end() ? nullptr : &found->second;
}

Table* Tables::find(const Event& event) {
  Table* const first = find(event.scope, event.table.id);
  return first != nullptr && is_of_other_table(*first, event) ? find(event.scope, id_of_other_table(event)) : first;
}

Table& Tables::open(const Event& event) {
  Table* const first = find(event.scope, event.table.id);
  if (first == nullptr) return create(event, event.table.id);
  if (is_of_other_table(*first, event)) {
    if (std::exchange(first->topic.may_mix_tables, false)) forget(*first);
    Table* const other = find(event);
    return other != nullptr ? *other : create(event, id_of_other_table(event));
  }
  if (event.topic.source_table.size() > first->topic.source_table.size() && !event.topic.key_names_table) {
    first->topic.source_table = event.topic.source_table;
    first->topic.may_mix_tables = first->may_have_rows;
    first->remembered = remembered_.all({first->label, first->topic.source_table});
    save(*first);
  }
  return *first;
}

Table& Tables::create(const Event& event, std::string_view id) {
  TableRecord record{.label = std::string(event.table.label), .space = new_space()};
  if (!event.topic.key_names_table) record.topic.source_table = event.topic.source_table;
  for (auto& [key, other] : tables_) {
    if (other.id == id && other.topic.shared_key) record.topic.shared_key = other.topic.shared_key;
    if (other.scope != event.scope || event.topic.offset >= other.topic.hole.until) continue;
    // This table's records may have displaced the other's.
    other.topic.hole.until = INT64_MAX;
    save(other);
  }
  return add(make_key(KeyKind::table, event.scope, id), std::move(record));
}

std::vector<KnownTable> Tables::known() const {
  std::vector<KnownTable> known;
  for (const auto& [key, table] : tables_) {
    if (table.lists.empty()) continue;
    KnownTable& entry = known.emplace_back(KnownTable{table.label, table.topic.source_table});
    for (const auto& [partition, list] : table.lists) {
      for (const ListedColumn& column : list.columns) entry.columns.push_back(column.name);
    }
  }
  return known;
}

bool Tables::align(Table& table, const Event& event, std::vector<ColumnId>& ids) {
  const auto [entry, is_new] = table.lists.try_emplace(event.topic.partition);
  ColumnList& list = entry->second;
  const ColumnList::Fit fit = list.fit(event, ids);
  if (fit == ColumnList::Fit::same) return true;
  if (!is_new && event.source.redelivers && place_of(event) < std::pair(list.set_at_us, list.set_at_lsn)) {
    return fit == ColumnList::Fit::compatible;
  }

  const std::size_t known_invalidations = table.invalidations.size();
  if (list.adopt(event, table.last_column, table.invalidations)) ++table.revision;
  for (std::size_t i = known_invalidations; i < table.invalidations.size(); ++i)
    table.invalidations[i].revision = table.revision;
  if (fit == ColumnList::Fit::different) std::tie(list.set_at_us, list.set_at_lsn) = place_of(event);
  save(table);
  list.fit(event, ids);
  return true;
}

void Tables::forget(Table& table) {
  table.retired.push_back(table.space);
  static_cast<TableRecord&>(table) = {.label = std::move(table.label),
                                      .space = new_space(),
                                      .retired = std::move(table.retired),
                                      .keeps_small_rows = table.keeps_small_rows,
                                      .topic = {.source_table = std::move(table.topic.source_table)}};
  table.may_have_rows = false;
  table.rows_prefix = row_prefix(table.scope, table.space);
  save(table);
}

void Tables::invalidate(Table& table, const Invalidation& stale) {
  const Lsn spare = stale.spare_read_from;
  const bool is_reversed = stale.takes_later_reads;
  if (stale.columns.empty() && spare == Lsn{}) return forget(table);
  ++table.revision;
  for (const auto& [partition, list] : table.lists) {
    for (const ListedColumn& column : list.columns) {
      if (!stale.columns.empty() && std::ranges::count(stale.columns, column.name) == 0) continue;
      // The new invalidation takes all that an equal, earlier one does.
      std::erase_if(table.invalidations, [&](const ColumnInvalidation& invalidation) {
        return invalidation.column == column.id && invalidation.renamed_from.empty() &&
               invalidation.spare_read_from == spare && invalidation.takes_later_reads == is_reversed;
      });
      table.invalidations.push_back({.revision = table.revision,
                                     .column = column.id,
                                     .spare_read_from = spare,
                                     .takes_later_reads = is_reversed});
    }
  }
  save(table);
}

void Tables::rename(Table& table, std::span<const ColumnRename> renames) {
  for (auto& [partition, list] : table.lists) {
    if (list.rename(renames)) ++table.revision;
  }
  save(table);
}

void Tables::truncate(Table& table, const Event& event) {
  if (!event.source.redelivers) return forget(table);
  TableRecord::Truncation& last = table.truncation;
  last.revision = ++table.revision;
  std::tie(last.commit_time_us, last.lsn) = std::max(place_of(event), std::pair(last.commit_time_us, last.lsn));
  save(table);
}

void Tables::drop_before(Table& table, std::pair<std::int64_t, Lsn> moment, const Event& event) {
  const auto [time_us, lsn] = moment;
  const auto just_before =
      lsn == Lsn{} ? std::pair(time_us - 1, Lsn{UINT64_MAX}) : std::pair(time_us, Lsn{number(lsn) - 1});
  if (just_before <= std::pair(table.truncation.commit_time_us, table.truncation.lsn)) return;
  if (event.commit_time_us == 0) {
    forget(table);
  } else {
    table.truncation.revision = ++table.revision;
  }
  std::tie(table.truncation.commit_time_us, table.truncation.lsn) = just_before;
  save(table);
}

void Tables::save(const Table& table) {
  std::string bytes;
  table.append_to(bytes);
  state_.put(KeySpace::records, make_key(KeyKind::table, table.scope, table.id), bytes);
}

}  // namespace detoast
