#include "cli/check/guards.h"

#include <fmt/core.h>

#include <map>

#include "cli/guard_options.h"
#include "processor/base/counted.h"
#include "processor/base/joined.h"
#include "sql/connect.h"
#include "sql/guard_survey.h"

namespace detoast::cli {
namespace {

void report_guards(const sql::GuardPlan& plan, Findings& findings) {
  std::size_t guarded = 0;
  std::map<std::string, std::vector<std::string>> faults;
  for (const sql::ColumnStatus& entry : plan.status()) {
    if (entry.state == sql::GuardState::ok) ++guarded;
    if (entry.state == sql::GuardState::ok || entry.state == sql::GuardState::none) continue;
    faults[entry.table].push_back(
        fmt::format("{} ({})", entry.column.empty() ? "an old guard" : entry.column, to_string(entry.state)));
  }
  for (const sql::GuardChange& change : plan.changes()) {
    findings.fail(change.table.label(),
                  "its guards are not as they should be: " + joined(faults[change.table.label()], ", "),
                  "Run detoast guard install. If this is capture's sink, which needs no guards, give --source");
  }
  if (plan.changes().empty()) findings.pass("sink", "guards are in place on " + counted(guarded, "column"));
}

void report_warnings(const std::vector<sql::Warning>& warnings, Findings& findings) {
  for (const sql::Warning& warning : warnings) {
    findings.all.push_back({warning.stops_sink ? Finding::Level::fail : Finding::Level::warn,
                            warning.table.empty() ? "sink" : warning.table,
                            (warning.column.empty() ? "" : warning.column + ": ") + warning.problem, warning.remedy});
  }
}

}  // namespace

void check_guards(const Arguments& arguments, const Markers& markers, const StopFlag& stop, Findings& findings) {
  for (const char* option : {"map", "create-tables"}) {
    if (!arguments.has(option)) continue;
    findings.warn("sink", fmt::format("--{} has no effect on a database to guard", option),
                  "Leave it out. For capture's sink, give --source and a postgresql:// URL");
  }
  sql::Selection selection = selection_of(arguments);
  selection.markers = markers;
  // They name the source's tables then.
  if (arguments.has("source")) selection.tables.clear();
  findings.attempt("sink", {}, [&] {
    std::unique_ptr<sql::Dialect> sink = sql::connect(arguments.text("sink"), {std::chrono::seconds(2), stop});
    findings.pass("sink", "it lets the user in");
    const sql::GuardSurvey survey(std::move(sink), selection);
    report_guards(survey.plan, findings);
    report_warnings(survey.warnings, findings);
  });
}

}  // namespace detoast::cli
