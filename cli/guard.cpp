#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "cli/commands.h"
#include "cli/guard_options.h"
#include "connectors/kit/options/pipeline_settings.h"
#include "processor/base/counted.h"
#include "processor/base/log.h"
#include "processor/base/report.h"
#include "sql/connect.h"
#include "sql/guard_survey.h"

namespace detoast::cli {
namespace {

constexpr Option lock_option{"lock-timeout", "TIME", "how long writers may be kept waiting for a lock", "2s"};

sql::GuardSurvey survey_of(const Arguments& arguments) {
  const sql::Selection selection = selection_of(arguments);
  return {sql::connect(arguments.text("sink"), dialect_options(arguments)), selection};
}

int install(const Arguments& arguments) {
  const sql::GuardSurvey survey = survey_of(arguments);
  survey.sink->apply(survey.plan.changes());
  log_warnings(survey.warnings);
  std::size_t columns = 0;
  std::size_t tables = 0;
  for (const sql::Table& table : survey.selected.tables) {
    const auto count = static_cast<std::size_t>(std::ranges::count_if(table.columns, &sql::Column::can_hold_marker));
    columns += count;
    tables += count > 0 ? 1 : 0;
  }
  const std::size_t changed = survey.plan.changes().size();
  log::info(fmt::format("guarding {} of {}; {}", counted(columns, "column"), counted(tables, "table"),
                        changed == 0 ? "nothing had to change" : counted(changed, "table") + " changed"));
  return 0;
}

int status(const Arguments& arguments) {
  const sql::GuardSurvey survey = survey_of(arguments);
  const bool is_ok = survey.is_ok();
  std::vector<std::vector<std::string>> rows{{"TABLE", "COLUMN", "TYPE", "GUARD"}};
  nlohmann::ordered_json columns = nlohmann::ordered_json::array();
  for (const sql::ColumnStatus& entry : survey.plan.status()) {
    const sql::Warning* const warning = survey.warning_of(entry);
    const bool refuses = warning != nullptr && warning->stops_sink;
    const char* const note = refuses ? " (refuses the marker)" : warning != nullptr ? " (see the warning)" : "";
    const auto& [table, column, type, state] = entry;
    rows.push_back({table, column, type, fmt::format("{}{}", to_string(state), note)});
    columns.push_back({{"table", table},
                       {"column", column},
                       {"type", type},
                       {"guard", to_string(state)},
                       {"refuses_marker", refuses}});
  }
  if (arguments.has("json")) {
    print_json({{"ok", is_ok}, {"columns", columns}}, survey.warnings);
  } else {
    print(format_table(rows));
    log_warnings(survey.warnings);
  }
  if (!survey.plan.changes().empty()) {
    log::info(fmt::format("the guards of {} are not as they should be; run detoast guard install with the same options",
                          counted(survey.plan.changes().size(), "table")));
  }
  if (survey.refusing_columns() > 0) {
    log::info(
        fmt::format("a marker for {} will stop the sink connector; do as the warnings say, or leave out with "
                    "--columns what never holds a large value",
                    counted(survey.refusing_columns(), "column")));
  }
  return is_ok ? 0 : 1;
}

int remove(const Arguments& arguments) {
  const auto sink = sql::connect(arguments.text("sink"), dialect_options(arguments));
  const std::vector<sql::GuardChange> changes =
      plan_removal(*sink, select_relations(*sink, sink->relations(), arguments.texts("table")));
  sink->apply(changes);
  log::info(fmt::format("removed the guards of {}", counted(changes.size(), "table")));
  return 0;
}

int print_sql(const Arguments& arguments) {
  const sql::GuardSurvey survey = survey_of(arguments);
  print(survey.sink->script(survey.plan.statements()));
  log_warnings(survey.warnings);
  return 0;
}

}  // namespace

std::vector<Command> guard_commands() {
  const char* const synopsis = "--sink URL [--table SCHEMA.TABLE...] [OPTION...]";
  return {{"guard install",
           "Add triggers to a sink database that keep a value when a marker is written over it.",
           synopsis,
           "detoast guard install --sink postgresql://app@localhost/warehouse",
           {sink_option, table_option, columns_option, marker_option, lock_option},
           nullptr,
           install},
          {"guard status",
           "Show each column's guard, and exit 1 if one needs install or a column refuses the marker.",
           synopsis,
           "detoast guard status --sink mysql://app@localhost:3306/warehouse --json",
           {sink_option, table_option, columns_option, marker_option, json_option},
           nullptr,
           status},
          {"guard remove",
           "Take away what guard install made.",
           synopsis,
           "detoast guard remove --sink postgresql://app@localhost/warehouse --table public.products",
           {sink_option, table_option, lock_option},
           nullptr,
           remove},
          {"guard sql",
           "Print the statements of guard install, for a migration tool.",
           synopsis,
           "detoast guard sql --sink postgresql://app@localhost/warehouse > guards.sql",
           {sink_option, table_option, columns_option, marker_option},
           nullptr,
           print_sql}};
}

}  // namespace detoast::cli
