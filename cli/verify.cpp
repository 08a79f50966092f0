#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "cli/admin/progress.h"
#include "cli/commands.h"
#include "cli/guard_options.h"
#include "connectors/all.h"
#include "connectors/kit/verify/verifier.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "processor/base/report.h"
#include "processor/base/signals.h"

namespace detoast::cli {
namespace {

const char* kind_text(RowState::Kind kind) {
  return kind == RowState::Kind::different ? "different" : kind == RowState::Kind::missing ? "missing" : "extra";
}

std::string verdicts_json(const std::vector<TableVerdict>& verdicts) {
  using Ordered = nlohmann::ordered_json;
  Ordered tables = Ordered::array();
  for (const TableVerdict& verdict : verdicts) {
    Ordered samples = Ordered::array();
    for (const TableVerdict::Row& row : verdict.samples) {
      Ordered key;
      for (const auto& [name, text] : row.key) key[name] = text;
      samples.push_back(
          {{"kind", kind_text(row.kind)}, {"key", key}, {"columns", row.columns}, {"repaired", row.is_repaired}});
    }
    tables.push_back({{"table", verdict.source},
                      {"sink_table", verdict.target},
                      {"equal", verdict.is_equal()},
                      {"rows", verdict.rows},
                      {"different", verdict.different},
                      {"missing", verdict.missing},
                      {"extra", verdict.extra},
                      {"repaired", verdict.repaired},
                      {"unsettled", verdict.unsettled},
                      {"problem", verdict.problem.empty() ? Ordered() : Ordered(verdict.problem)},
                      {"warnings", verdict.warnings},
                      {"samples", samples}});
  }
  const Ordered report{{"equal", std::ranges::all_of(verdicts, &TableVerdict::is_equal)}, {"tables", tables}};
  return report.dump(2, ' ', false, Ordered::error_handler_t::replace) + '\n';
}

std::string verdicts_text(const std::vector<TableVerdict>& verdicts, bool repairs, bool takes_repairs) {
  std::vector<std::vector<std::string>> counts{{"TABLE", "ROWS", "DIFFERENT", "MISSING", "EXTRA", "UNSETTLED"}};
  std::vector<std::vector<std::string>> rows{{"TABLE", "KEY", "IN THE SINK"}};
  if (repairs) counts[0].emplace_back("REPAIRED");
  std::string problems;
  for (const TableVerdict& verdict : verdicts) {
    std::vector<std::string>& line = counts.emplace_back(std::vector{verdict.source});
    for (const std::uint64_t count :
         {verdict.rows, verdict.different, verdict.missing, verdict.extra, verdict.unsettled})
      line.push_back(std::to_string(count));
    if (repairs) line.push_back(std::to_string(verdict.repaired));
    for (const TableVerdict::Row& row : verdict.samples) {
      rows.push_back({verdict.source,
                      joined(row.key, ", ", [](const auto& part) { return part.first + '=' + part.second; }),
                      fmt::format("{}{}{}{}", kind_text(row.kind), row.columns.empty() ? "" : " in ",
                                  joined(row.columns, ", "), row.is_repaired ? "; repaired" : "")});
    }
    if (!verdict.problem.empty()) problems += fmt::format("{}: {}\n", verdict.source, verdict.problem);
  }
  const char* const outcome = std::ranges::all_of(verdicts, &TableVerdict::is_equal) ? "No difference is left.\n"
                              : repairs || !problems.empty() ? "The sink differs from the source.\n"
                              : !takes_repairs
                                  ? "The sink differs from the source. To mend it, run detoast backfill --prune.\n"
                                  : "The sink differs from the source. To mend it, add --repair.\n";
  return format_table(counts) + (rows.size() > 1 ? '\n' + format_table(rows) : "") + '\n' + problems + outcome;
}

// A repair must keep copies of the source's triggers from acting, as the pipeline does.
void prepare_repair(SourceRows& source, SinkDatabase& sink, const VerifiedTable& table) {
  const std::shared_ptr<const TableDescription> found = sink.describe(table.target);
  if (!found) return;
  sink.check_writable(*found);
  const CapturePlan plan{.definitions = source.definitions(), .reads_topics = !table.is_captured};
  sink.consult(plan.definitions);
  const Placement placement{identify_table({}, table.source.schema, table.source.name), table.target};
  sink.adopt({&placement, 1}, plan, table.pipeline ? table.pipeline->progress.notes : Notes());
}

int run_verify(const Arguments& arguments) {
  const StopFlag& stop = stop_on_signals();
  const SinkType& type = all_connectors().table_sink_for(arguments.text("sink"));
  const TableDialect& dialect = *type.dialect;
  all_connectors().check_sink_options(type, arguments);
  if (arguments.has("repair") && !dialect.takes_repairs) {
    throw Error(ErrorKind::usage,
                fmt::format("--repair cannot write to {} tables, which take only their pipeline's changes", type.title),
                "Leave it out, and run detoast backfill --prune for the tables that differ");
  }
  const VerifyOptions options{.repairs = arguments.has("repair"),
                              .keeps_extra_rows = arguments.has(keep_rows_option.name),
                              .samples = arguments.count("samples", 0, 10'000),
                              .lag = arguments.duration("lag"),
                              .watch = [](const std::string& label, std::uint64_t rows) {
                                return [bar = std::make_shared<RowProgress>(label, rows)](std::size_t read) {
                                  bar->add(static_cast<std::int64_t>(read));
                                };
                              }};
  std::vector<TableVerdict> verdicts;
  const auto verify_all = [&] {
    const std::string address = arguments.text("source");
    const std::unique_ptr<SourceRows> source = all_connectors().source_for(address).open_rows(address, stop);
    const auto connect = [&](TableDialect::Access access) { return dialect.connect(arguments, access, stop); };
    std::unique_ptr<SinkDatabase> sink = connect(TableDialect::Access::read);
    const VerifiedTables choice{arguments.texts("table"), arguments.texts("exclude-table"), arguments.texts("map")};
    for (const VerifiedTable& table : plan_verification(*source, *sink, choice)) {
      if (options.repairs) prepare_repair(*source, *(sink = connect(TableDialect::Access::write)), table);
      for (const std::string& warning :
           verdicts.emplace_back(verify_table(*source, *sink, table, options, stop)).warnings)
        log::warn(fmt::format("{}: {}", verdicts.back().source, warning));
    }
  };
  try {
    dialect.explained(verify_all);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::stopped && error.kind() != ErrorKind::transient) throw;
    throw Error(ErrorKind::failed, error.kind() == ErrorKind::stopped ? "stopped before the end" : error.what(),
                options.repairs                      ? "What is repaired stays so; run it again for the rest"
                : error.kind() == ErrorKind::stopped ? "Run it again"
                                                     : "Run it again once both databases answer");
  }
  print(arguments.has("json") ? verdicts_json(verdicts)
                              : verdicts_text(verdicts, options.repairs, dialect.takes_repairs));
  return std::ranges::all_of(verdicts, &TableVerdict::is_equal) ? 0 : 1;
}

}  // namespace

Command verify_command() {
  using Count = Option::Count;
  Command command{
      "verify",
      "Compare every row of a table sink with the source while both are written, and mend those that differ.",
      "--source DSN --sink URL [--repair] [OPTION...]",
      "detoast verify --source postgresql://app@localhost/shop --sink mysql://app@localhost:3306/warehouse",
      {{"source", "DSN", "the Postgres or MySQL database", nullptr, Count::required},
       {"sink", "URL", "the database that has the copy", nullptr, Count::required},
       {"table", "SCHEMA.TABLE", "a table or pattern to compare; by default all that are copied", nullptr,
        Count::repeated},
       {"exclude-table", "SCHEMA.TABLE", "a table or pattern to leave out", nullptr, Count::repeated},
       {"map", "SOURCE_TABLE=SINK_TABLE", "for a table that detoast does not copy, and whose name differs", nullptr,
        Count::repeated},
       {"repair", nullptr, "make the rows that differ equal to the source's"},
       {keep_rows_option.name, nullptr, "do not look for rows that only the sink has"},
       {"lag", "TIME", "how long a change may take to arrive, unless capture delivers it", "10s"},
       {"samples", "COUNT", "how many keys to show for each table and kind of difference", "5"},
       json_option},
      nullptr,
      run_verify};
  std::ranges::copy(all_connectors().table_sink_options(&SinkType::access_options),
                    std::back_inserter(command.options));
  return command;
}

}  // namespace detoast::cli
