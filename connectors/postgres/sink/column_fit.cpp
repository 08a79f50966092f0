#include "connectors/postgres/sink/column_fit.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kit/tables/type_fit.h"
#include "connectors/postgres/client/types.h"

namespace detoast::postgres {
namespace {

std::string fix_for_missing(const CatalogTable& table, const std::vector<ColumnSchema>& columns, std::size_t missing) {
  const ColumnSchema& column = columns[missing];
  const std::string add = fmt::format("ALTER TABLE {} ADD COLUMN {} {}", table.sql(), quote_name(column.name),
                                      column.type_sql.empty() ? "text" : column.type_sql);
  const std::string backfill = "then detoast backfill, since older rows have values in it";
  if (missing < table.columns.size() &&
      std::ranges::count(columns, table.columns[missing].name, &ColumnSchema::name) == 0) {
    return fmt::format("If the source renamed it, run ALTER TABLE {} RENAME {} TO {}. If not, run {}, {}", table.sql(),
                       quote_name(table.columns[missing].name), quote_name(column.name), add, backfill);
  }
  return fmt::format("Run {}, {}", add,
                     !column.default_sql.empty() ? backfill : "then detoast backfill if older rows have values in it");
}

}  // namespace

std::optional<Error> find_misfit(Connection& sink, const CatalogTable& table, const std::string& source_label,
                                 const std::vector<ColumnSchema>& columns) {
  Types types;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const ColumnSchema& column = columns[i];
    const CatalogColumn* const own = table.column(column.name);
    if (own == nullptr) {
      return Error(ErrorKind::usage,
                   fmt::format("{} in the sink has no column {}, which changes of {} have", table.label(), column.name,
                               source_label),
                   fix_for_missing(table, columns, i));
    }
    if (!loses_detail(column.type, types.describe(sink, own->type, own->modifier))) continue;
    // The source may have narrowed the type since these changes.
    const bool is_current = !column.type_sql.empty() && column.type_sql != own->full_type_sql;
    return Error(ErrorKind::usage,
                 fmt::format("{} of {} in the sink is {}, which would round the values of {}", column.name,
                             table.label(), own->full_type_sql, source_label),
                 fmt::format("Run ALTER TABLE {} ALTER {} TYPE {}", table.sql(), quote_name(column.name),
                             is_current            ? column.type_sql
                             : column.type.element ? column.type.element->name + "[]"
                                                   : column.type.name));
  }
  return std::nullopt;
}

}  // namespace detoast::postgres
