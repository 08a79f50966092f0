#include "connectors/mysql/capture/table_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kit/left_out_tables.h"
#include "connectors/mysql/catalog/definitions.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "processor/base/problems.h"

namespace detoast::mysql {
namespace {

bool any_matches(const std::vector<std::string>& patterns, const QualifiedName& table, const CaptureOptions& options) {
  return std::ranges::any_of(patterns, [&](const std::string& text) {
    return !pattern_of(text).select({&table, 1}, options.address.database).empty();
  });
}

}  // namespace

void check_patterns(const std::vector<QualifiedName>& all, const CaptureOptions& options) {
  const std::string& home = options.address.database;
  for (const std::string& text : options.choice.excluded) {
    if (pattern_of(text).select(all, home).empty())
      log::warn_once(fmt::format("--exclude-table {} matches none of the tables", text));
  }
  for (const std::string& text : options.choice.tables) {
    if (!pattern_of(text).select(all, home).empty()) continue;
    const std::string cause = fmt::format("--table {} matches no table that the user may see", text);
    if (!options.has_run)
      throw Error(ErrorKind::usage, cause, "Check its name, which is DATABASE.TABLE, and the user's GRANT SELECT");
    log::warn(cause);
  }
}

std::optional<FoundTable> find_fit_table(Connection& sql, const Server& server, const QualifiedName& name) {
  server.check_logged(name);
  std::optional<TableDefinition> definition = read_table(sql, name);
  if (!definition) return std::nullopt;
  FoundTable table{identify_table(name.schema, name.schema, name.name), std::move(*definition)};
  if (table.definition.has_transactions || !table.definition.key.empty()) return table;
  throw Error(ErrorKind::usage,
              table.identity.label + " has neither a key nor transactions, so its rows cannot be read while it changes",
              "Give it a primary key or ENGINE=InnoDB, or leave it out with --exclude-table");
}

bool is_named(const QualifiedName& table, const CaptureOptions& options) {
  std::vector<std::string> named = options.choice.tables;
  std::erase_if(named, [](const std::string& text) { return pattern_of(text).has_wildcard(); });
  return any_matches(named, table, options);
}

TablePattern pattern_of(std::string text) {
  std::ranges::replace(text, '`', '"');
  return TablePattern(text);
}

// A sink in the same server has its position there.
bool is_chosen(const QualifiedName& table, const CaptureOptions& options) {
  const TableChoice& choice = options.choice;
  return table.name != "detoast_progress" && any_matches(choice.tables, table, options) &&
         !any_matches(choice.excluded, table, options) && choice.schema_filter.passes(table.schema) &&
         choice.table_filter.passes(label_of(table));
}

bool find_chosen_table(Connection& sql, const Server& server, const QualifiedName& name) {
  try {
    return std::ranges::count(list_tables(sql), name) > 0 && find_fit_table(sql, server, name);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) throw;
    report_left_out(label_of(name), error);
    return false;
  }
}

std::vector<FoundTable> resolve_tables(Connection& sql, const Server& server, const CaptureOptions& options) {
  const std::vector<QualifiedName> all = list_tables(sql);
  check_patterns(all, options);
  std::vector<FoundTable> found;
  std::optional<Error> why_not;
  for (const QualifiedName& name : all) {
    if (!is_chosen(name, options)) continue;
    try {
      if (std::optional<FoundTable> table = find_fit_table(sql, server, name)) found.push_back(std::move(*table));
      problems::resolve(codes::table_left_out, label_of(name));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::usage || (is_named(name, options) && !options.has_run)) throw;
      why_not = error;
      report_left_out(label_of(name), error);
    }
  }
  if (!found.empty() || options.has_run) return found;
  throw no_table_error(
      why_not, options.settings->events.follows_connector ? "table.include.list and database.include.list" : nullptr);
}

// The log has the whole old row of a table without a key, whatever its image.
CapturePlan plan_of(const std::vector<FoundTable>& tables, const Server& server, const CaptureOptions& options) {
  CapturePlan plan{.pipeline = std::string(sink_pipeline_prefix) + options.pipeline,
                   .definitions = open_definitions(options.address, server.stop())};
  for (const auto& [identity, definition] : tables) {
    TableSchema schema = definition.schema(identity, server.image);
    plan.tables.push_back({.identity = identity,
                           .columns = std::move(schema.columns),
                           .key = definition.key,
                           .primary_key = definition.key,
                           .has_whole_old_rows = definition.key.empty() || server.image == RowImage::full,
                           .today = schema.today,
                           .values = schema.values});
  }
  return plan;
}

std::vector<Caveat> caveats_of(const FoundTable& table, const Server& server) {
  const auto& [identity, definition] = table;
  std::vector<Caveat> caveats;
  if (!definition.cascades.empty()) {
    caveats.push_back({fmt::format("foreign keys change rows of {} with no event in the binlog: {}", identity.label,
                                   joined(definition.cascades, ", ")),
                       "Have the application make those changes itself, or run detoast backfill (with --prune for a "
                       "table sink) after them"});
  }
  const auto is_unsure = [](const std::string& label) { return label.find('?') != std::string::npos; };
  for (const ColumnDefinition& column : definition.columns) {
    const bool is_wide = column.charset == "utf8mb4" || column.charset == "gb18030" ||
                         column.charset.starts_with("utf16") || column.charset == "utf32";
    if (!is_wide || std::ranges::none_of(column.labels, is_unsure) || server.setting("binlog_row_metadata") == "FULL")
      continue;
    caveats.push_back({fmt::format("the catalog has a question mark in a label of {} of {}, as it has for any emoji, "
                                   "so a change with that label stops capture",
                                   column.name, identity.label),
                       "Set binlog_row_metadata=FULL"});
  }
  return caveats;
}

}  // namespace detoast::mysql
