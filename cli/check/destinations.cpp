#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "cli/admin/condition.h"
#include "cli/capture_sink.h"
#include "cli/check/checks.h"
#include "cli/kafka_options.h"
#include "cli/report.h"
#include "cli/state_view.h"
#include "connectors/postgres/sink/progress_table.h"
#include "connectors/postgres/sink/targets.h"
#include "sql/dialect.h"
#include "statestore/state_folder.h"

namespace detoast::cli {
namespace {

namespace fs = std::filesystem;

/// The path itself, or the nearest folder above it that exists.
fs::path nearest_existing(const std::string& given) {
  std::error_code error;
  fs::path path = fs::absolute(given, error);
  while (!fs::exists(path, error) && path.has_relative_path()) path = path.parent_path();
  return path;
}

void check_writable(const std::string& path) {
  if (access(nearest_existing(path).c_str(), W_OK) == 0) return;
  throw Error(ErrorKind::usage, fmt::format("this user cannot write to {}", path), "Run as its owner, or name another");
}

void compare_types(const postgres::Target& target, const std::vector<postgres::SourceColumn>& columns,
                   Findings& findings) {
  for (const postgres::SourceColumn& column : columns) {
    const postgres::Type::Kind kind = target.types.at(column.name).kind;
    if (kind == column.type.kind || kind == postgres::Type::Kind::text) continue;
    findings.warn("sink",
                  fmt::format("{} of {} is {}, and may refuse the source's {}", column.name, target.table.label(),
                              target.table.column(column.name)->full_type_sql, column.type_sql),
                  "Give it the source's type");
  }
}

void check_postgres_sink(const Arguments& arguments, const postgres::CapturePlan* plan, const StopFlag& stop,
                         Findings& findings) {
  const postgres::SinkOptions options{arguments.text("sink"), arguments.texts("map"), arguments.has("create-tables")};
  std::optional<postgres::Connection> sql;
  const bool is_reached = findings.attempt("sink", "Postgres lets us in", [&] {
    sql.emplace(options.dsn, postgres::Connection::Mode::sql, stop).query("SET default_transaction_read_only = on");
  });
  // Without a source it is a sink to be guarded.
  if (!is_reached || plan == nullptr) return;
  findings.attempt("sink", "it can keep the position", [&] { postgres::ProgressTable::check_rights(*sql); });
  std::vector<postgres::CatalogRelation> names;
  findings.attempt("sink", {}, [&] { names = postgres::name_targets(*sql, *plan, options.mappings); });
  for (std::size_t i = 0; i < names.size(); ++i) {
    findings.attempt("sink", {}, [&] {
      const bool exists = postgres::has_target(*sql, *plan, i, names[i], options);
      if (exists) compare_types(postgres::open_target(*sql, *plan, i, names[i], false), plan->columns[i], findings);
      findings.pass("sink",
                    fmt::format("{} {} {}", names[i].label(), exists ? "can take the rows of" : "will be created for",
                                plan->tables[i].label()));
    });
  }
}

}  // namespace

void check_sink(const Arguments& arguments, const postgres::CapturePlan* plan, const StopFlag& stop,
                Findings& findings) {
  const std::string sink = arguments.text("sink");
  if (is_kafka_url(sink)) return check_kafka_sink(arguments, plan, stop, findings);
  if (is_postgres_url(sink)) return check_postgres_sink(arguments, plan, stop, findings);
  if (sink.find("://") != std::string::npos) {
    findings.attempt("sink", "it lets us in; detoast guard status says what it needs",
                     [&] { sql::connect(sink, {std::chrono::seconds(2), stop}); });
  } else if (sink != "-") {
    findings.attempt("sink", "the file can be written", [&] {
      check_file_sink(sink);
      if (std::error_code error; !fs::is_directory(fs::absolute(sink, error).parent_path(), error)) {
        throw Error(ErrorKind::usage, fmt::format("the folder of {} does not exist", sink), "Create it");
      }
      check_writable(sink);
    });
  }
}

void check_state(const Arguments& arguments, Findings& findings) {
  const std::string folder = arguments.text("state");
  const bool is_usable = findings.attempt("state", {}, [&] {
    check_writable(folder);
    const std::optional<std::string> pipeline = StateFolder::read_pipeline_if_any(folder);
    if (pipeline && arguments.has("topic") && !pipeline->starts_with(relay_pipeline)) {
      throw Error(ErrorKind::usage, fmt::format("it belongs to {}, not to a relay", *pipeline),
                  "Give each pipeline a folder of its own");
    }
    if (pipeline) inspect(folder, [](Store&, Inspection&) {});
    findings.pass("state", !pipeline ? "the folder will be set up"
                                     : fmt::format("it belongs to {}, which is {}", *pipeline,
                                                   StateFolder::is_in_use(folder) ? "running" : "stopped"));
  });
  if (!is_usable) return;
  std::uint64_t expected = 0;
  for (const Exposure& exposure : findings.exposures) expected += exposure.state_bytes;
  std::error_code error;
  const std::uint64_t free = fs::space(nearest_existing(folder), error).available;
  // Overwritten values are freed late, and RocksDB's logs need room.
  const std::uint64_t wanted = 2 * expected + (std::uint64_t{1} << 30U);
  if (free + folder_bytes(folder) >= wanted)
    return findings.pass("state", fmt::format("its disk has {} free", size_text(free)));
  findings.warn("state", fmt::format("its disk has only {} free", size_text(free)),
                fmt::format("Give it {}, or remember less with --columns", size_text(wanted)));
}

}  // namespace detoast::cli
