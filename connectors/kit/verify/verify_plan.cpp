#include "connectors/kit/verify/verify_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kit/table_notes.h"
#include "connectors/kit/tables/sink_transactions.h"
#include "connectors/kit/tables/target_names.h"
#include "processor/base/log.h"

namespace detoast {
namespace {

// A relay's topics may come from any source.
std::vector<VerifiedTable> read_copies(SourceRows& source, SinkDatabase& sink) {
  const std::vector<ProgressRow> rows = sink.read_progress();
  std::set<std::string> names;
  for (const ProgressRow& row : rows) names.insert(row.pipeline);
  std::vector<VerifiedTable> copies;
  std::vector<QualifiedName> of_others;
  for (const std::string& name : names) {
    SinkPipeline pipeline{name, progress_of(rows, name)};
    const Notes notes = pipeline.progress.notes;
    // Each table has a copy, and needs none of the notes of the others.
    std::erase_if(pipeline.progress.notes, [](const auto& note) { return note.first.find('"') != std::string::npos; });
    const bool is_captured = source.is_read_by(pipeline);
    for (const auto& [note_name, bytes] : notes) {
      if (!note_name.starts_with(CopyRecord::note_prefix)) continue;
      const CopyRecord record = CopyRecord::parse(bytes);
      const auto read = notes.find(std::string(read_note_prefix) + note_name.substr(CopyRecord::note_prefix.size()));
      if (!is_captured && pipeline.progress.checkpoint) {
        of_others.push_back(record.target);
      } else if (!record.has_missed_changes) {
        copies.push_back({record.source, record.target, pipeline, is_captured, record.followed_shape(),
                          read != notes.end() && read->second != rows_are_read});
      }
    }
  }
  for (VerifiedTable& copy : copies) copy.is_shared = std::ranges::count(of_others, copy.target) > 0;
  return copies;
}

std::vector<QualifiedName> chosen_by(const std::vector<std::string>& patterns, const std::vector<QualifiedName>& tables,
                                     std::string_view default_schema) {
  std::vector<QualifiedName> chosen;
  for (const std::string& pattern : patterns) {
    const std::vector<std::size_t> matches = TablePattern(pattern).select(tables, default_schema);
    if (matches.empty())
      throw Error(ErrorKind::usage, fmt::format("--table {} matches no table of the source", pattern),
                  "Check its name");
    for (const std::size_t i : matches) {
      if (std::ranges::count(chosen, tables[i]) == 0) chosen.push_back(tables[i]);
    }
  }
  return chosen;
}

}  // namespace

std::vector<VerifiedTable> plan_verification(SourceRows& source, SinkDatabase& sink, const VerifiedTables& choice) {
  const std::vector<VerifiedTable> copies = read_copies(source, sink);
  std::vector<QualifiedName> copied;
  std::vector<QualifiedName> all = source.tables();
  for (const VerifiedTable& copy : copies) {
    for (std::vector<QualifiedName>* names : {&copied, &all}) {
      if (std::ranges::count(*names, copy.source) == 0) names->push_back(copy.source);
    }
  }
  std::vector<QualifiedName> sources =
      choice.tables.empty() ? copied : chosen_by(choice.tables, all, source.default_schema());
  for (const std::string& pattern : choice.excluded_tables) {
    const std::vector<std::size_t> matches = TablePattern(pattern).select(all, source.default_schema());
    if (matches.empty()) log::warn(fmt::format("--exclude-table {} has no effect: it matches no table", pattern));
    for (const std::size_t i : matches) std::erase(sources, all[i]);
  }
  if (sources.empty())
    throw Error(ErrorKind::usage, "the sink knows of no table that is copied from this source",
                "Name the tables with --table");

  std::vector<VerifiedTable> tables;
  TargetNames names(sink, choice.mappings);
  const std::vector<QualifiedName> mapped =
      choice.mappings.empty() ? std::vector<QualifiedName>() : names.place(sources, true);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const QualifiedName plain = sink.default_name(sources[i]);
    const bool is_mapped = !mapped.empty() && mapped[i] != plain;
    const std::size_t known = tables.size();
    std::ranges::copy_if(copies, std::back_inserter(tables), [&](const VerifiedTable& copy) {
      return copy.source == sources[i] && (!is_mapped || copy.target == mapped[i]);
    });
    if (tables.size() == known) tables.push_back({sources[i], is_mapped ? mapped[i] : plain});
  }
  return tables;
}

}  // namespace detoast
