#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "cli/admin/condition.h"
#include "cli/capture_sink.h"
#include "cli/check/checks.h"
#include "cli/check/guards.h"
#include "cli/kafka_options.h"
#include "cli/report.h"
#include "cli/state_view.h"
#include "connectors/mysql/address.h"
#include "connectors/postgres/sink/postgres_sink.h"
#include "connectors/postgres/sink/progress_table.h"
#include "connectors/postgres/sink/targets.h"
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
    const postgres::CapturePlan no_tables;
    postgres::PostgresSink(options, no_tables, nullptr, stop).check();
    sql.emplace(options.dsn, postgres::Connection::Mode::sql, stop).query("SET default_transaction_read_only = on");
  });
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

void check_file(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(fs::absolute(path, error).parent_path(), error))
    throw Error(ErrorKind::usage, fmt::format("the folder of {} does not exist", path), "Create it");
  if (fs::is_directory(path, error) || fs::is_socket(path, error))
    throw Error(ErrorKind::usage, fmt::format("{} is a folder or a socket, not a file", path), "Name a file or a FIFO");
  check_writable(path);
}

void check_capture_sink(const Arguments& arguments, const postgres::CapturePlan* plan, const StopFlag& stop,
                        Findings& findings) {
  const std::string sink = arguments.text("sink");
  SinkKind kind = SinkKind::lines;
  if (!findings.attempt("sink", {}, [&] { kind = sink_kind(sink); })) return;
  findings.attempt("sink", {}, [&] { check_sink_options(kind, arguments); });
  switch (kind) {
    case SinkKind::kafka:
      check_kafka_sink(arguments, plan, stop, findings);
      findings.attempt("sink", {}, [&] { kafka_sink_properties(arguments); });
      return;
    case SinkKind::postgres:
      return check_postgres_sink(arguments, plan, stop, findings);
    case SinkKind::lines:
      if (sink != "-") findings.attempt("sink", "the file can be written", [&] { check_file(sink); });
      return;
  }
}

}  // namespace

void check_sink(const Arguments& arguments, const Markers& markers, const postgres::CapturePlan* plan,
                const StopFlag& stop, Findings& findings) {
  const std::string sink = arguments.text("sink");
  const bool is_mysql = mysql::Address::is_one(sink);
  const bool has_source = arguments.has("source");
  // With topics, the source is there for relay's lookups.
  if (is_mysql && has_source && !is_for_relay(arguments)) {
    findings.attempt("sink", {}, [&] {
      try {
        sink_kind(sink);
      } catch (const Error& error) {
        throw Error(error.kind(), "capture refuses it: " + error.cause(),
                    error.fix() + ". To check only its guards, leave out --source");
      }
    });
  }
  const bool is_postgres = is_postgres_url(sink) || (is_libpq_string(sink) && sink.find("://") == std::string::npos);
  if (is_mysql || (is_postgres && !has_source)) return check_guards(arguments, markers, stop, findings);
  check_capture_sink(arguments, plan, stop, findings);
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
