#include "connectors/kit/tables/table_sink_type.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kit/tables/table_sink.h"
#include "processor/base/joined.h"

namespace detoast {
namespace {

std::unique_ptr<Sink> open_table_sink(const TableDialect& dialect, const SinkSetup& setup) {
  auto sink = std::make_unique<TableSink>(dialect, TableOptions(setup.arguments, dialect), setup.plan,
                                          setup.open_dead_letter_file(), setup.stop);
  setup.read_keys = std::bind_front(&TableSink::read_keys, sink.get());
  return sink;
}

void check_table(SinkDatabase& database, const TableOptions& options, const PlannedTable& source,
                 const QualifiedName& name, const Progress& progress, Findings& findings) {
  check_findable(source);
  const TableSchema schema = source.schema();
  const std::shared_ptr<const TableDescription> table = database.describe(name);
  if (!table && !options.creates_tables) throw missing_table_error(database, name, schema);
  if (!table) {
    database.check_new_table(name, schema);
    return findings.pass("sink", fmt::format("{} will be created for {}", label_of(name), source.identity.label));
  }
  database.check_writable(*table);
  const auto note = progress.notes.find(std::string(CopyRecord::note_prefix) + source.identity.id);
  const CopyRecord record = note == progress.notes.end() ? CopyRecord() : CopyRecord::parse(note->second);
  TableComparison comparison = compare_table(database, *table, schema, record.followed_shape(), record.unsent, options);
  for (SchemaStep& step : database.own_steps(*table, schema)) comparison.steps.push_back(std::move(step));
  for (const SchemaStep& step : comparison.steps) {
    if (options.follows(step)) {
      findings.pass("sink", "capture will run " + joined(step.sql, "; "));
    } else if (step.blocks) {
      throw Error(ErrorKind::usage, step.cause, step.fix());
    } else {
      findings.warn("sink", step.cause, step.fix());
    }
  }
  const OpenTable open(database, table, schema, comparison.names);
  findings.pass("sink", fmt::format("{} can take the rows of {}", label_of(name), source.identity.label));
}

void check_table_sink(const TableDialect& dialect, const char* title, const Arguments& arguments,
                      const CapturePlan* plan, const StopFlag& stop, Findings& findings) {
  const auto attempt = [&](const std::string& good, const auto& check) {
    return findings.attempt("sink", good, [&] { dialect.explained(check); });
  };
  const TableOptions options(arguments, dialect);
  std::unique_ptr<SinkDatabase> database;
  const auto connect = [&] { database = dialect.connect(arguments, TableDialect::Access::read, stop); };
  if (!attempt(fmt::format("{} lets the user in", title), connect) || plan == nullptr) return;
  database->consult(plan->definitions);
  Progress progress;
  attempt("it can keep the position", [&] {
    database->check_progress_rights();
    progress = progress_of(database->read_progress(), plan->pipeline);
  });
  std::vector<QualifiedName> sources;
  sources.reserve(plan->tables.size());
  for (const PlannedTable& table : plan->tables) sources.push_back({table.identity.schema, table.identity.name});
  std::vector<Placement> placements;
  attempt({}, [&] {
    for (QualifiedName& name : TargetNames(*database, options.mappings).place(sources, true))
      placements.push_back({plan->tables[placements.size()].identity, std::move(name)});
  });
  for (std::size_t i = 0; i < placements.size(); ++i)
    attempt({}, [&] { check_table(*database, options, plan->tables[i], placements[i].target, progress, findings); });
  attempt({}, [&] { database->check_session(placements, findings); });
}

void find_progress(const TableDialect& dialect, const char* title, const std::string& pipeline, Teardown& teardown) {
  if (!teardown.can_reach("sink", fmt::format("the position in the {} sink", title))) return;
  dialect.explained([&] {
    const Arguments& arguments = teardown.arguments;
    const auto reading = dialect.connect(arguments, TableDialect::Access::read, teardown.stop);
    if (std::ranges::count(reading->read_progress(), pipeline, &ProgressRow::pipeline) == 0) return;
    const auto remove = [&dialect, &arguments, pipeline, &stop = teardown.stop] {
      dialect.explained(
          [&] { dialect.connect(arguments, TableDialect::Access::write, stop)->remove_progress(pipeline); });
    };
    teardown.add({{fmt::format("this pipeline's rows of {} in the sink", reading->progress_table()), remove}});
  });
}

}  // namespace

SinkType table_sink_type(SinkType named, const TableDialect& dialect) {
  named.traits = {.stores_position = true, .applies_to_rows = true};
  named.options.insert(named.options.begin(),
                       {map_option, create_tables_option, schema_changes_option, keep_rows_option});
  named.open = std::bind_front(open_table_sink, std::cref(dialect));
  named.check = std::bind_front(check_table_sink, std::cref(dialect), named.title);
  named.find_removals = std::bind_front(find_progress, std::cref(dialect), named.title);
  named.dialect = &dialect;
  return named;
}

}  // namespace detoast
