#include "connectors/postgres/check/checked_tables.h"

#include <algorithm>

#include "connectors/postgres/debezium/table_finder.h"
#include "connectors/postgres/lookup/message_key.h"

namespace detoast::postgres {
namespace {

void check_rules(const DecoderOptions& options, const std::vector<PublishedTable>& found, Findings& findings) {
  const DebeziumConfig* const connector = options.connector.get();
  std::vector<KnownTable> tables;
  tables.reserve(found.size());
  for (const CatalogTable& table : found)
    tables.push_back(as_known_table(table.label(), table.column_names(), connector));
  for (const ColumnRules* rules : {&options.keys, &options.null_is_unchanged}) {
    for (const std::string& message : rules->unmatched(tables, "in the source"))
      findings.warn("options", message, "Check its spelling and case");
  }
}

void fail_unreliable_key(const std::string& subject, const CatalogTable& table, const Names& key, bool is_declared,
                         Findings& findings) {
  const KeyVerdict verdict = judge_key(table, key, is_declared);
  // Under FULL there are no markers to fill.
  if (verdict.trust != KeyTrust::unreliable || table.has_full_identity()) return;
  if (std::ranges::count(findings.all, verdict.problem, &Finding::text) == 0)
    findings.fail(subject, verdict.problem, verdict.fix);
}

}  // namespace

void CheckedTables::add(PublishedTable table, PlannedTable planned) {
  tables_.push_back(std::move(table));
  plan_.tables.push_back(std::move(planned));
}

void CheckedTables::compare_with_options(Findings& findings) const {
  check_rules(options_, tables_, findings);
  if (!options_.connector) return;
  for (const CatalogTable& table : tables_) {
    const KnownTable known = as_known_table(table.label(), table.column_names(), options_.connector.get());
    const ColumnRules::Columns declared = options_.keys.naming({known.label, known.other_label});
    const std::vector<bool> is_declared = select_columns(declared, {known.columns.begin(), known.columns.end()});
    Names key = declared.empty() ? message_key(table, *options_.connector) : Names();
    for (std::size_t i = 0; i < known.columns.size(); ++i) {
      if (is_declared[i]) key.push_back(known.columns[i]);
    }
    fail_unreliable_key(table.label(), table, key, !declared.empty(), findings);
  }
}

bool CheckedTables::check_message_key(const std::string& subject, const std::string& table,
                                      std::string_view key_columns, bool is_declared, Findings& findings) const {
  const auto is_named = [&](const CatalogRelation& one) {
    return ('.' + table).ends_with('.' + one.label()) ||
           (options_.connector && options_.connector->topic(one.label()) == table);
  };
  bool is_found = false;
  for (const CatalogTable& ours : tables_) {
    if (!is_named(ours) && std::ranges::none_of(ours.leaves, is_named)) continue;
    fail_unreliable_key(subject, ours, key_column_names(key_columns), is_declared, findings);
    is_found = true;
  }
  return is_found;
}

}  // namespace detoast::postgres
