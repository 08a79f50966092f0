#include "connectors/mysql/capture/definition_watch.h"

#include <algorithm>

namespace detoast::mysql {

bool may_change_key(const TableEffect& effect, const TableDefinition& table) {
  return effect.drops || effect.replaces || (effect.changes_indexes && !table.has_primary_key) ||
         std::ranges::any_of(table.key, [&](const std::string& column) { return effect.concerns(column); });
}

std::vector<TableEffect> DefinitionWatch::effects_of(const LogEvent& statement) {
  const QueryEvent query = QueryEvent::parse(statement);
  std::string scratch;
  const std::string_view text =
      query.collation == 0 ? query.text : charsets_.of_collation(query.collation).to_utf8(query.text, scratch);
  return mysql::effects_of({text, query.has_ansi_quotes, query.has_backslash_escapes}, query.database);
}

bool DefinitionWatch::is_about(const TableEffect& effect, const QualifiedName& table) const {
  return (effect.table.empty() || server_.is_same_name(effect.table, table.name)) &&
         server_.is_same_name(effect.database, table.schema);
}

void DefinitionWatch::pass(const Transaction& transaction) {
  while (!coming_.empty() && coming_.front().end <= log_number(transaction.file, transaction.end)) coming_.pop_front();
}

void DefinitionWatch::look_ahead() {
  const std::uint64_t end = server_.log_end(sql_).number();
  if (looked_until_.number() <= head_.at.number()) looked_until_ = head_.at;
  if (looked_until_.number() >= end) return;
  Transactions log(server_.open_log(looked_until_), spool_folder_,
                   [](std::string_view, std::string_view) { return false; });
  while (looked_until_.number() < end) {
    server_.stop().check();
    const Transaction* const transaction = log.next({});
    if (transaction == nullptr)
      return looked_until_.move_on(log.stream().file(), log.is_within() ? 0 : log.stream().offset());
    looked_until_.pass(transaction->gtid, transaction->file, transaction->end);
    while (const Spool::Entry* const entry = log.spool().next()) {
      for (TableEffect& effect : effects_of(entry->event)) {
        if (!effect.writes && !effect.truncates) coming_.push_back({looked_until_.number(), std::move(effect)});
      }
    }
  }
}

bool DefinitionWatch::learn(CapturedTable& table, const TableDefinition& today) const {
  TableNote& note = table.note;
  table.has_key = !today.key.empty();
  TableEffect later;
  for (const Coming& coming : coming_) {
    if (is_about(coming.effect, table.name())) later.add(coming.effect);
  }
  if (later.drops || later.replaces) return false;
  const bool is_current = later.rewritten.empty() && later.dropped.empty() && !may_change_key(later, today);
  const bool has_drifted = is_current && note.is_whole && !note.known.has_layout_of(today);
  const TableDefinition before = note.known;
  if (is_current) note.known.columns.clear();
  for (ColumnDefinition column : today.columns) {
    if (later.concerns(column.name)) continue;
    if (later.with_new_default.contains(folded(column.name))) {
      const ColumnDefinition* const old = before.column(column.name);
      column.default_kind = old != nullptr ? old->default_kind : ColumnDefinition::Default::unknown;
      column.default_value = old != nullptr ? old->default_value : "";
    }
    const auto own = std::ranges::find(note.known.columns, column.name, &ColumnDefinition::name);
    if (own != note.known.columns.end()) {
      *own = std::move(column);
    } else if (is_current || !note.is_whole) {
      note.known.columns.push_back(std::move(column));
    }
  }
  if (is_current || (!note.is_whole && !may_change_key(later, today))) {
    note.known.key = today.key;
    note.known.has_primary_key = today.has_primary_key;
  }
  note.is_whole |= is_current;
  return has_drifted;
}

bool DefinitionWatch::refresh(CapturedTable& table) {
  const std::optional<TableDefinition> today = read_table(sql_, table.name());
  if (!today) return false;
  look_ahead();
  return learn(table, *today);
}

}  // namespace detoast::mysql
