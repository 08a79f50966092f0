#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "cli/admin/condition.h"
#include "cli/check/checks.h"
#include "cli/commands.h"
#include "connectors/all.h"
#include "connectors/kit/options/capture_options.h"
#include "connectors/kit/options/debezium_options.h"
#include "connectors/kit/options/outbox_options.h"
#include "connectors/kit/options/pipeline_settings.h"
#include "connectors/kit/options/registry_options.h"
#include "connectors/kit/poll/polling.h"
#include "processor/base/counted.h"
#include "processor/base/joined.h"
#include "processor/base/report.h"

namespace detoast::cli {
namespace {

const char* name_of(Finding::Level level) {
  return std::array{"pass", "warn", "fail", "unknown"}.at(static_cast<std::size_t>(level));
}

std::string exposure_text(const std::vector<Exposure>& exposures) {
  std::vector<std::vector<std::string>> rows{
      {"TABLE", "ROWS", "WITH LARGE VALUES", "STATE", "FULL IDENTITY ADDS", "CAN BE WITHHELD"}};
  for (const Exposure& table : exposures) {
    rows.push_back(
        {table.table, std::to_string(table.rows),
         table.share == 0 && table.has_toast ? "a few" : fmt::format("{:.3g}%", 100 * table.share),
         size_text(table.state_bytes),
         size_text(table.full_identity_bytes) + " WAL/update" + (table.has_full_identity ? ", in force" : ""),
         table.columns.empty() ? "-" : joined(table.columns, ", ")});
  }
  return format_table(std::move(rows));
}

std::string verdict_text(const Findings& findings) {
  const auto affected = std::ranges::count_if(findings.exposures, &Exposure::is_affected);
  const std::string unknown = counted(findings.unsampled_tables.size(), "table") + " could not be read; see above.\n";
  if (affected > 0) {
    return fmt::format(
        "Affected: {} of {} tables have values that updates leave out. The figures are from samples.\n{}", affected,
        findings.exposures.size(), findings.unsampled_tables.empty() ? "" : unknown);
  }
  return findings.unsampled_tables.empty() ? "Not affected so far: no table has a value that updates leave out.\n"
                                           : "Unknown: " + unknown;
}

std::string report_text(const Findings& findings) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(findings.all.size());
  for (const Finding& finding : findings.all) {
    rows.push_back(
        {name_of(finding.level), finding.subject, finding.text + (finding.fix.empty() ? "" : ". " + finding.fix)});
  }
  std::string text = format_table(std::move(rows));
  if (!findings.exposures.empty()) text += '\n' + exposure_text(findings.exposures);
  return findings.exposures.empty() && findings.unsampled_tables.empty() ? text : text + '\n' + verdict_text(findings);
}

Json report_json(const Findings& findings, bool is_ok) {
  Json report{{"ok", is_ok},
              {"findings", Json::array()},
              {"tables", Json::array()},
              {"unread_tables", findings.unsampled_tables}};
  for (const Finding& finding : findings.all) {
    report["findings"].push_back({{"level", name_of(finding.level)},
                                  {"subject", finding.subject},
                                  {"text", finding.text},
                                  {"fix", finding.fix.empty() ? Json() : Json(finding.fix)}});
  }
  for (const Exposure& table : findings.exposures) {
    report["tables"].push_back({{"table", table.table},
                                {"affected", table.is_affected()},
                                {"columns", table.columns},
                                {"columns_without_marker", table.unmarked_columns},
                                {"rows", table.rows},
                                {"sampled_rows", table.sampled_rows},
                                {"share_with_large_values", table.share},
                                {"state_bytes", table.state_bytes},
                                {"full_identity_wal_bytes", table.full_identity_bytes}});
  }
  return report;
}

int run(const Arguments& given) {
  const StopFlag& stop = stop_on_signals();
  Findings findings;
  Arguments arguments = given;
  const CaptureSettings settings = check_capture(arguments, findings);
  const DecoderOptions options = decoder_options(arguments, check_connector(arguments, findings));
  const SourceType& type = all_connectors().source_for(arguments.text("source"));
  std::unique_ptr<CheckedSource> source;
  std::optional<CapturePlan> plan;
  if (arguments.has("source") && arguments.has("poll")) {
    plan = check_polling(arguments, type, stop, findings);
  } else if (arguments.has("source")) {
    source = type.check(arguments, options, settings, stop, findings);
    if (source) plan = source->plan();
  }
  if (plan) plan = check_shapes(*plan, settings, findings);
  for (const Connector& connector : all_connectors().all()) {
    if (connector.check_topics != nullptr && (arguments.has("brokers") || arguments.has("topic")))
      connector.check_topics(arguments, options, source.get(), stop, findings);
  }
  if (arguments.has("sink")) check_sink(arguments, options.markers, plan ? &*plan : nullptr, stop, findings);
  if (arguments.has("state")) check_state(arguments, findings);
  if (is_for_relay(arguments)) report_limits(options, source != nullptr, findings);
  if (findings.all.empty())
    throw Error(ErrorKind::usage, "there is nothing to check",
                "Give --source, --connector, --brokers, --sink or --state");
  const bool is_ok = std::ranges::count(findings.all, Finding::Level::fail, &Finding::level) == 0;
  print(arguments.has("json") ? dump(report_json(findings, is_ok), 2) : report_text(findings));
  return is_ok ? 0 : 1;
}

std::vector<Option> check_options() {
  using Count = Option::Count;
  std::vector<Option> options{
      {"source", "DSN", "the Postgres or MySQL database"},
      {"table", "SCHEMA.TABLE", "a table or a pattern, not all", nullptr, Count::repeated},
      {"exclude-table", "SCHEMA.TABLE", "a table or pattern to leave out", nullptr, Count::repeated},
  };
  const auto add = [&](const std::vector<Option>& more) { options.insert(options.end(), more.begin(), more.end()); };
  const auto add_as_for_capture = [&](const std::vector<Option>& more) {
    for (const Option& option : more) options.emplace_back(option).help = "as for capture";
  };
  for (const SourceType* source : all_connectors().sources()) add_as_for_capture(source->options);
  add({
      {"brokers", "LIST", "the Kafka cluster of relay"},
      {"topic", "NAME|^REGEX", "the topics that relay is to read", nullptr, Count::repeated},
      connector_option,
      row_key_option,
      null_is_unchanged_option,
      {"suffix", "TEXT", "as for relay", ".enriched"},
      {"group", "ID", "as for relay", "detoast"},
      {"dead-letter", "PATH|TOPIC", "as for capture and relay"},
      {"sink", "-|PATH|URL", "the sink of capture, or a database to guard"},
  });
  add_as_for_capture(row_options());
  add_as_for_capture(event_options());
  add_as_for_capture(outbox_options());
  add_as_for_capture(all_connectors().sink_options(&SinkType::options));
  add({
      {"columns", "[TABLE:]COL,...", "as for guard, on a database to guard", nullptr, Count::repeated},
      {"state", "DIR", "the state folder"},
      marker_option,
  });
  add(all_connectors().sink_options(&SinkType::access_options));
  options.push_back({"json", nullptr, "print JSON"});
  return options;
}

}  // namespace

Command check_command() {
  return {
      "check",
      "Say whether a database is affected, and what a pipeline still needs. It only reads.",
      "[--source DSN [--table S.T...]] [--connector FILE] [--brokers LIST --topic NAME...] [--sink URL] [OPTION...]",
      "detoast check --source postgresql://app@localhost/shop",
      with_registry_options(check_options()),
      nullptr,
      run};
}

}  // namespace detoast::cli
