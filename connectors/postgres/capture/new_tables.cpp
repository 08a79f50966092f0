#include "connectors/postgres/capture/new_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/kit/left_out_tables.h"
#include "connectors/postgres/capture/table_names.h"
#include "processor/base/log.h"
#include "processor/model/source.h"

namespace detoast::postgres {

NewTables::NewTables(Connection& sql, const CaptureOptions& options, const CapturedTables& captured)
    : sql_(sql), options_(options), captured_(captured) {
  const auto is_pattern = [](const std::string& text) { return TablePattern(text).has_wildcard(); };
  can_appear_ = !options.exit_at_end && (options.keeps_copy || !options.settings->via_partition_root ||
                                         std::ranges::any_of(options.choice.tables, is_pattern));
}

// A renamed table goes on under its old name, and one that takes a captured name goes on under that.
std::set<Oid> NewTables::find_captured(const UserTables& tables) const {
  std::set<Oid> oids;
  for (const CapturedTable& table : captured_) {
    oids.insert(table.note.oid);
    if (const UserTable* holder = tables.find({table.identity.schema, table.identity.name})) oids.insert(holder->oid);
  }
  return oids;
}

void NewTables::look_for(Oid table) {
  if (!seen_.contains(table)) look();
  seen_.try_emplace(table);
}

// A start has a table sink follow these.
void NewTables::look_for_vanished(const UserTables& tables) {
  for (const CapturedTable& table : captured_) {
    const UserTable* const holder = tables.find({table.identity.schema, table.identity.name});
    const bool is_renamed = holder == nullptr && seen_.contains(table.planned_oid);
    if (is_renamed ? !options_.follows_renames : holder != nullptr && holder->oid == table.planned_oid) continue;
    try {
      resolve_tables(sql_, options_);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::usage) throw;
      return log::warn_once(fmt::format("the next start will fail: {}", error.what()));
    }
    throw NewPlan(fmt::format("{} was dropped, renamed or replaced", table.identity.label));
  }
}

void NewTables::look() {
  if (!can_appear_) return;
  const UserTables tables(sql_, options_);
  std::map<Oid, std::string> now;
  for (const UserTable& table : tables.all())
    now[table.oid] = table.name.schema + '.' + table.name.name + ' ' + table.fitness;
  const std::map<Oid, std::string> before = std::exchange(seen_, now);
  if (before == now) return;
  if (options_.keeps_copy) look_for_vanished(tables);
  const std::set<Oid> captured = find_captured(tables);
  std::set<std::string> used;
  std::vector<Oid> candidates;
  for (const std::string& pattern : options_.choice.tables) {
    const std::optional<Oid> named = tables.find_named(TablePattern(pattern));
    for (const UserTable* table : tables.choose(named ? std::vector{*named} : tables.select(pattern), used)) {
      const bool is_as_before = before.contains(table->oid) && before.at(table->oid) == now[table->oid];
      if (!is_as_before && !captured.contains(table->oid)) candidates.push_back(table->oid);
    }
  }
  for (const PublishedTable& found : read_published_tables(sql_, candidates, options_.publication)) {
    try {
      check_matched_table(sql_, found, options_);
      // The new start must not fail for another table.
      resolve_tables(sql_, options_);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::usage) throw;
      report_left_out(found.label(), error);
      continue;
    }
    throw NewPlan(fmt::format("{} is new, and is captured from now on", found.label()));
  }
}

}  // namespace detoast::postgres
