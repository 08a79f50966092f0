#include "cli/audit_report.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "cli/admin/condition.h"
#include "cli/guard_options.h"
#include "processor/base/counted.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "processor/base/report.h"

namespace detoast::cli {
namespace {

using sql::ColumnDamage;
using sql::TableDamage;

/// With those that a writer put right meanwhile.
std::int64_t repaired(const ColumnDamage& column) {
  return std::max<std::int64_t>(column.damaged.count - column.left, 0);
}

Json keys_json(const TableDamage& table, const sql::Cells& cells) {
  Json keys = Json::array();
  for (const sql::Key& key : cells.samples) {
    Json& object = keys.emplace_back();
    for (std::size_t i = 0; i < key.size(); ++i) object[table.key_columns[i]] = key[i];
  }
  return keys;
}

Json column_json(const TableDamage& table, const ColumnDamage& column, AuditMode mode) {
  Json entry{{"table", table.table},
             {"column", column.column},
             {"rows", table.rows},
             {"damaged", column.damaged.count},
             {"sample_keys", keys_json(table, column.damaged)}};
  if (mode == AuditMode::count) return entry;
  entry.update({{"repairable", column.repairable},
                {"repaired", repaired(column)},
                {"left", column.left},
                {"not_in_source", column.not_in_source.count},
                {"not_in_source_keys", keys_json(table, column.not_in_source)},
                {"refused", column.refused.count},
                {"refused_keys", keys_json(table, column.refused)}});
  return entry;
}

std::string keys_text(const TableDamage& table, const sql::Cells& cells) {
  if (cells.samples.empty()) return {};
  const auto shown = [](const sql::Key& key) { return key.size() == 1 ? key[0] : '(' + joined(key, ", ") + ')'; };
  return fmt::format("{} = {}{}", shown(table.key_columns), joined(cells.samples, ", ", shown),
                     cells.count > std::ssize(cells.samples) ? ", ..." : "");
}

std::vector<std::string> column_row(const TableDamage& table, const ColumnDamage& column, AuditMode mode) {
  std::vector<std::string> row{table.table, column.column, std::to_string(table.rows),
                               std::to_string(column.damaged.count)};
  if (mode == AuditMode::count) {
    row.push_back(keys_text(table, column.damaged));
    return row;
  }
  row.push_back(std::to_string(mode == AuditMode::dry_run ? column.repairable : repaired(column)));
  std::vector<std::string> reasons;
  for (const auto& [cells, reason] :
       {std::pair(&column.not_in_source, "not in the source"), {&column.refused, "refused by the sink"}}) {
    const std::string keys = keys_text(table, *cells);
    if (cells->count > 0)
      reasons.push_back(fmt::format("{} {}{}", cells->count, reason, keys.empty() ? "" : ": " + keys));
  }
  const std::int64_t left = mode == AuditMode::dry_run ? column.left - column.repairable : column.left;
  const std::int64_t others = left - column.not_in_source.count - column.refused.count;
  if (others > 0) reasons.push_back(fmt::format("{} still marked", others));
  row.push_back(reasons.empty() ? "0" : joined(reasons, "; "));
  return row;
}

}  // namespace

bool report_audit(const std::vector<TableDamage>& tables, const std::vector<sql::Warning>& warnings, AuditMode mode,
                  bool as_json) {
  std::vector<std::vector<std::string>> rows{{"TABLE", "COLUMN", "ROWS", "DAMAGED", "SAMPLE KEYS"}};
  if (mode != AuditMode::count) {
    rows[0].back() = mode == AuditMode::dry_run ? "REPAIRABLE" : "REPAIRED";
    rows[0].emplace_back("LEFT");
  }
  Json columns = Json::array();
  std::int64_t read = 0;
  ColumnDamage all;
  for (const TableDamage& table : tables) {
    read += table.rows;
    for (const ColumnDamage& column : table.columns) {
      all.damaged.count += column.damaged.count;
      all.repairable += column.repairable;
      all.left += column.left;
      columns.push_back(column_json(table, column, mode));
      if (column.damaged.count + column.left > 0) rows.push_back(column_row(table, column, mode));
    }
  }
  if (as_json) {
    print_json({{"damaged", all.damaged.count}, {"left", all.left}, {"columns", columns}}, warnings);
  } else {
    if (rows.size() > 1) print(format_table(rows));
    log_warnings(warnings);
  }

  std::string summary = fmt::format("{} in {} of {}", counted(all.damaged.count, "damaged value"), counted(read, "row"),
                                    counted(tables.size(), "table"));
  if (mode == AuditMode::repair) summary += fmt::format("; {} repaired, {} left", repaired(all), all.left);
  if (mode == AuditMode::dry_run)
    summary += fmt::format("; {} could be repaired, and nothing was written", all.repairable);
  if (mode == AuditMode::count && all.left > 0) summary += "; to mend them, add --repair --source DSN";
  log::info(summary);
  return all.left == 0;
}

}  // namespace detoast::cli
