// What the connector's settings and the source's catalog say about a Debezium topic, and what nothing does.

#include <fmt/core.h>

#include <algorithm>

#include "cli/check/checks.h"
#include "cli/debezium_options.h"
#include "connectors/postgres/debezium/message_key.h"
#include "connectors/postgres/debezium/table_finder.h"

namespace detoast::cli {
namespace {

void check_rules(const DecoderOptions& options, const postgres::CapturePlan& plan, Findings& findings) {
  const DebeziumConfig* const connector = options.connector.get();
  std::vector<KnownTable> tables;
  tables.reserve(plan.tables.size());
  for (const postgres::CatalogTable& table : plan.tables)
    tables.push_back(postgres::as_known_table(table.label(), table.column_names(), connector));
  for (const ColumnRules* rules : {&options.keys, &options.null_is_unchanged}) {
    for (const std::string& message : rules->unmatched(tables, "in the source"))
      findings.warn("options", message, "Check its spelling and case");
  }
}

bool lacks_lsn(const Transforms& transforms) {
  const auto is_lsn = [](const auto& added) { return added.second == "lsn" || added.second == "source_lsn"; };
  return transforms.flattens && std::ranges::none_of(transforms.added_fields, is_lsn) &&
         std::ranges::none_of(transforms.added_headers, is_lsn);
}

}  // namespace

std::shared_ptr<const DebeziumConfig> check_connector(const Arguments& arguments, Findings& findings) {
  std::shared_ptr<const DebeziumConfig> connector;
  if (!arguments.has("connector")) return connector;
  findings.attempt("connector", "detoast has a rule for each setting that bears on values", [&] {
    const std::shared_ptr<const DebeziumConfig> read = read_connector(arguments);
    markers_of(arguments, read.get());
    connector = read;
  });
  for (Caveat& caveat : connector ? caveats_of(*connector) : std::vector<Caveat>())
    findings.warn("connector", std::move(caveat.problem), std::move(caveat.fix));
  return connector;
}

void check_message_key(const std::string& subject, const postgres::CatalogTable& table, const postgres::Names& key,
                       bool is_declared, Findings& findings) {
  const postgres::KeyVerdict verdict = postgres::judge_key(table, key, is_declared);
  // Under FULL there are no markers to fill.
  if (verdict.trust != KeyTrust::doubtful || table.has_full_identity()) return;
  if (std::ranges::count(findings.all, verdict.problem, &Finding::text) == 0)
    findings.fail(subject, verdict.problem, verdict.fix);
}

void check_captured_tables(const DecoderOptions& options, const postgres::CapturePlan& plan, Findings& findings) {
  check_rules(options, plan, findings);
  if (!options.connector) return;
  for (const postgres::CatalogTable& table : plan.tables) {
    const KnownTable known = postgres::as_known_table(table.label(), table.column_names(), options.connector.get());
    const ColumnRules::Columns declared = options.keys.naming({known.label, known.other_label});
    const std::vector<bool> is_declared = select_columns(declared, {known.columns.begin(), known.columns.end()});
    postgres::Names key = declared.empty() ? postgres::message_key(table, *options.connector) : postgres::Names();
    for (std::size_t i = 0; i < known.columns.size(); ++i) {
      if (is_declared[i]) key.push_back(known.columns[i]);
    }
    check_message_key(table.label(), table, key, !declared.empty(), findings);
  }
}

// The limits of docs/debezium.md, in its order.
void report_limits(const DecoderOptions& options, bool has_source, Findings& findings) {
  const auto unknown = [&](const char* text, const char* fix) { findings.unknown("limits", text, fix); };
  if (!options.connector)
    unknown("whether the connector masks or cuts columns, or has other transforms",
            "Give --connector FILE, also to relay");
  if (!has_source) {
    unknown("whether each message key is one row's", "Give --source DSN, also to relay");
    unknown("whether a column has a type with no marker, or is rewritten by a schema change",
            "Give --source DSN, also to relay");
  }
  unknown("whether Debezium skips changes, as after it has lost its slot or its offsets",
          "Run detoast state forget if it does");
  if (!options.keys.empty())
    unknown("whether an update changes the message key of a table of --key", "Make sure that none does");
  if (options.connector && lacks_lsn(options.connector->transforms))
    unknown("whether flattened rows without an lsn come twice", "Have lsn in the transform's add.fields");
  if (options.connector && !options.connector->masks.empty())
    unknown("whether older records were masked with other settings",
            "Let relay catch up before a mask or its salt changes");
  unknown("whether a schema change was under way at a table's first record, or the table has been dropped since",
          "Run detoast state forget if so");
  unknown("whether a record will be too damaged to show its key, or a key's encoding will change twice unread",
          "Run detoast state forget if so");
  unknown("whether the connector's clock is behind the database's during a snapshot", "Synchronise the clocks");
  unknown("whether real data will equal the marker", "Choose an unavailable.value.placeholder that cannot occur");
}

}  // namespace detoast::cli
