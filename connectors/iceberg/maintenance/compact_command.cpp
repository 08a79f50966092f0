#include "connectors/iceberg/maintenance/compact_command.h"

#include <fmt/core.h>

#include "connectors/iceberg/maintenance/compaction.h"
#include "connectors/iceberg/sink/lake_options.h"
#include "connectors/iceberg/sink/progress_table.h"
#include "connectors/iceberg/table/expiry.h"
#include "connectors/kit/tables/copy_record.h"
#include "processor/base/log.h"
#include "processor/base/report.h"
#include "processor/base/signals.h"

namespace detoast::iceberg {
namespace {

std::vector<QualifiedName> chosen_tables(const Arguments& arguments, Catalog& catalog, const LakeOptions& options) {
  std::vector<QualifiedName> tables;
  for (const std::string& text : arguments.texts("table")) tables.push_back(table_named(text, "--table"));
  if (!tables.empty()) return tables;
  ProgressTable progress(catalog, options.progress_table);
  for (const ProgressRow& row : progress.read()) {
    if (!row.name.starts_with(CopyRecord::note_prefix)) continue;
    const QualifiedName name = CopyRecord::parse(row.value).target;
    if (std::ranges::count(tables, name) == 0 && catalog.load(name)) tables.push_back(name);
  }
  if (tables.empty())
    throw Error(ErrorKind::usage, "no pipeline has tables in this sink",
                "Check --sink, or name the tables with --table");
  std::ranges::sort(tables, {}, label_of);
  return tables;
}

int run_compact(const Arguments& arguments) {
  if (!arguments.text("sink").starts_with("iceberg+"))
    throw Error(ErrorKind::usage, "--sink is not the URL of an Iceberg sink",
                "Give it iceberg+file:///DIR or iceberg+https://CATALOG");
  const LakeOptions options(arguments);
  const std::int64_t kept_ms = arguments.duration("keep-snapshots", 3650).count();
  const StopFlag& stop = stop_on_signals();
  const std::unique_ptr<Catalog> catalog = open_catalog(options.url, options.properties);
  std::vector<std::vector<std::string>> report{
      {"TABLE", "DATA FILES", "DELETE FILES", "REWRITTEN AS", "EXPIRED SNAPSHOTS", "REMOVED FILES"}};
  std::optional<Error> failure;
  for (const QualifiedName& name : chosen_tables(arguments, *catalog, options)) {
    try {
      stop.check();
      const Compacted compacted = compact_table(*catalog, name, options.limits);
      const std::int64_t oldest_ms = now_ms() - kept_ms;
      const Expired expired = expire_snapshots(
          *catalog, name, [&](const Snapshot& snapshot) { return kept_ms == 0 || snapshot.time_ms < oldest_ms; });
      report.push_back({label_of(name)});
      for (const std::size_t count :
           {compacted.data_files, compacted.delete_files, compacted.new_files, expired.snapshots, expired.files})
        report.back().push_back(std::to_string(count));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::stopped)
        throw Error(ErrorKind::failed, "stopped before the end",
                    "What is compacted stays so; run it again for the rest");
      if (failure) log::warn(failure->what());
      failure = error.kind() == ErrorKind::transient ? Error(ErrorKind::failed, error.cause(), "Run it again") : error;
    }
  }
  if (report.size() > 1) print(format_table(report));
  if (failure) throw Error(*failure);
  return 0;
}

}  // namespace

Command compact_command() {
  using Count = Option::Count;
  return {"compact",
          "Rewrite the small files and the deletes of Iceberg tables, and expire their old snapshots.",
          "--sink URL [--table NAMESPACE.TABLE...] [OPTION...]",
          "detoast compact --sink iceberg+file:///var/lib/lake",
          {{"sink", "URL", "the Iceberg folder or catalog", nullptr, Count::required},
           {"table", "NAMESPACE.TABLE", "a table in the sink; by default all that pipelines write", nullptr,
            Count::repeated},
           {"keep-snapshots", "TIME", "how long a snapshot stays, for readers and time travel", "5d"},
           file_size_option,
           property_option},
          nullptr,
          run_compact};
}

}  // namespace detoast::iceberg
