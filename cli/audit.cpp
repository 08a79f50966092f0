#include "sql/audit.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/admin/progress.h"
#include "cli/audit_report.h"
#include "cli/commands.h"
#include "cli/guard_options.h"
#include "connectors/kit/options/debezium_options.h"
#include "connectors/kit/options/pipeline_settings.h"
#include "sql/connect.h"
#include "sql/masked_columns.h"
#include "sql/repair_source.h"

namespace detoast::cli {
namespace {

constexpr std::size_t max_samples = 100'000;

AuditMode mode_of(const Arguments& arguments) {
  if (arguments.has("repair") != arguments.has("source")) {
    throw Error(ErrorKind::usage, "--repair and --source DSN go together", "Give both or neither");
  }
  if (arguments.has("repair")) return arguments.has("dry-run") ? AuditMode::dry_run : AuditMode::repair;
  if (arguments.has("dry-run") || arguments.has("map")) {
    throw Error(ErrorKind::usage, "--dry-run and --map are for a repair", "Add --repair --source DSN");
  }
  return AuditMode::count;
}

int run_audit(const Arguments& arguments) {
  const AuditMode mode = mode_of(arguments);
  const std::size_t samples = arguments.count("samples", 0, max_samples);
  const std::shared_ptr<const DebeziumConfig> connector = read_connector(arguments);
  sql::Selection selection = selection_of(arguments);
  selection.markers = markers_of(arguments, connector.get());
  const sql::DialectOptions options = dialect_options(arguments);
  const auto sink = sql::connect(arguments.text("sink"), options);
  sql::SelectedTables selected = sql::select_tables(*sink, selection);
  std::optional<sql::RepairSource> source;
  if (mode != AuditMode::count)
    source.emplace(arguments.text("source"), arguments.texts("map"), *sink, options, connector);

  std::vector<sql::TableDamage> found;
  try {
    for (sql::Table& table : selected.tables) {
      if (connector && !connector->masks.empty()) {
        const std::optional<sql::Origin> origin = source ? source->find_origin(table) : std::nullopt;
        sql::add_masked_markers(*sink, table, origin ? &*origin : nullptr, *connector, selection.markers);
      }
      if (std::ranges::none_of(table.columns, &sql::Column::can_hold_marker)) continue;
      RowProgress progress(table.label(), table.estimated_rows);
      found.push_back(sql::audit(*sink, table,
                                 {.samples = samples,
                                  .source = source ? &*source : nullptr,
                                  .dry_run = mode == AuditMode::dry_run,
                                  .on_progress = [&](std::int64_t rows) { progress.add(rows); },
                                  .stop = options.stop}));
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::stopped) throw;
    throw Error(ErrorKind::failed, "stopped before the end",
                mode == AuditMode::repair ? "What is repaired stays so; run it again for the rest" : "Run it again");
  }
  return report_audit(found, sql::audit_warnings(selected), mode, arguments.has("json")) ? 0 : 1;
}

}  // namespace

Command audit_command() {
  return {"audit",
          "Count the values in a sink database that markers have overwritten, and repair them.",
          "--sink URL [--table SCHEMA.TABLE...] [--repair --source DSN] [OPTION...]",
          "detoast audit --sink mysql://app@localhost:3306/warehouse --repair --source postgresql://app@localhost/shop",
          {sink_option,
           table_option,
           columns_option,
           marker_option,
           connector_option,
           {"samples", "COUNT", "how many keys to show for each column", "5"},
           json_option,
           {"repair", nullptr, "copy the source's values into the cells that hold a marker"},
           {"source", "DSN", "the Postgres database to repair from"},
           {"map", "SOURCE_TABLE=SINK_TABLE", "for a table whose name differs", nullptr, Option::Count::repeated},
           {"dry-run", nullptr, "show what a repair would do, and write nothing"},
           {"lock-timeout", "TIME", "how long to wait for a locked row or table", "30s"}},
          nullptr,
          run_audit};
}

}  // namespace detoast::cli
