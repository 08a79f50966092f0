#include "connectors/postgres/capture/new_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/postgres/capture/table_names.h"
#include "processor/base/log.h"
#include "processor/model/source.h"

namespace detoast::postgres {

NewTables::NewTables(Connection& sql, const CaptureOptions& options, const CapturedTables& captured)
    : sql_(sql), options_(options), captured_(captured) {
  const auto is_pattern = [](const std::string& text) { return TablePattern(text).has_wildcard(); };
  can_appear_ = !options.exit_at_end && (options.keeps_copy || !options.settings->via_partition_root ||
                                         std::ranges::any_of(options.tables, is_pattern));
}

// A renamed table goes on under its old name, and one that takes a captured name goes on under that.
bool NewTables::is_captured(Oid oid, std::string_view schema, std::string_view name) const {
  return std::ranges::any_of(captured_, [&](const CapturedTable& table) {
    return table.note.oid == oid || (table.identity.name == name && table.identity.schema == schema);
  });
}

void NewTables::look_for(Oid table) {
  if (!seen_.contains(table)) look();
  seen_.try_emplace(table);
}

// A start has a table sink follow these.
void NewTables::look_for_vanished(const UserTables& tables) {
  for (const CapturedTable& table : captured_) {
    const auto holder =
        std::ranges::find(tables.all(), QualifiedName{table.identity.schema, table.identity.name}, &UserTable::name);
    const bool is_renamed = holder == tables.all().end() && seen_.contains(table.planned_oid);
    if (is_renamed ? !options_.follows_renames : holder != tables.all().end() && holder->oid == table.planned_oid)
      continue;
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
  std::set<std::string> used;
  for (const std::string& pattern : options_.tables) {
    for (const UserTable* table : tables.choose(tables.select(pattern), used)) {
      const auto& [schema, name] = table->name;
      if ((before.contains(table->oid) && before.at(table->oid) == now[table->oid]) ||
          is_captured(table->oid, schema, name))
        continue;
      const std::optional<CatalogTable> found = read_table(sql_, table->oid);
      try {
        if (!found) continue;
        check_matched_table(sql_, *found, options_);
        // The new start must not fail for another table.
        resolve_tables(sql_, options_);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::usage) throw;
        log::warn_once(fmt::format("{} is left out: {}", found->label(), error.what()));
        continue;
      }
      throw NewPlan(fmt::format("{} is new, and is captured from now on", found->label()));
    }
  }
}

}  // namespace detoast::postgres
