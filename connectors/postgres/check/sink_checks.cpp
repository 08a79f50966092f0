#include "connectors/postgres/check/sink_checks.h"

#include <fmt/core.h>

#include "connectors/postgres/sink/postgres_sink.h"
#include "connectors/postgres/sink/progress_table.h"
#include "connectors/postgres/sink/targets.h"

namespace detoast::postgres {
namespace {

void compare_types(const Target& target, const std::vector<ColumnSchema>& columns, Findings& findings) {
  for (const ColumnSchema& column : columns) {
    const Type::Kind kind = target.types.at(column.name).kind;
    if (kind == column.type.kind || kind == Type::Kind::text) continue;
    findings.warn("sink",
                  fmt::format("{} of {} is {}, and may refuse the source's {}", column.name, target.table.label(),
                              target.table.column(column.name)->full_type_sql, column.type_sql),
                  "Give it the source's type");
  }
}

}  // namespace

void check_sink(const Arguments& arguments, const CapturePlan* plan, const StopFlag& stop, Findings& findings) {
  const SinkOptions options = SinkOptions::from(arguments);
  std::optional<Connection> sql;
  const bool is_reached = findings.attempt("sink", "Postgres lets us in", [&] {
    const CapturePlan no_tables;
    PostgresSink(options, no_tables, nullptr, stop).check();
    sql.emplace(options.dsn, Connection::Mode::sql, stop).query("SET default_transaction_read_only = on");
  });
  if (!is_reached || plan == nullptr) return;
  findings.attempt("sink", "it can keep the position", [&] { ProgressTable::check_rights(*sql); });
  std::vector<CatalogRelation> names;
  findings.attempt("sink", {}, [&] { names = name_targets(*sql, *plan, options.mappings); });
  for (std::size_t i = 0; i < names.size(); ++i) {
    findings.attempt("sink", {}, [&] {
      const PlannedTable& source = plan->tables[i];
      const bool exists = has_target(*sql, source, names[i], options);
      if (exists) compare_types(open_target(*sql, source, names[i], false), source.columns, findings);
      findings.pass("sink",
                    fmt::format("{} {} {}", names[i].label(), exists ? "can take the rows of" : "will be created for",
                                source.identity.label));
    });
  }
}

}  // namespace detoast::postgres
