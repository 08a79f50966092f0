#include "connectors/postgres/verify/postgres_rows.h"

#include <fmt/core.h>

#include "connectors/postgres/capture/origin.h"
#include "connectors/postgres/capture/scan_keys.h"
#include "connectors/postgres/capture/slot.h"
#include "connectors/postgres/client/definitions.h"

namespace detoast::postgres {
namespace {

/// Runs `call` on the source. Its errors are no ServerError, which would be taken for the sink's.
template <class Call>
auto on_source(const Call& call) {
  try {
    return call();
  } catch (const ServerError& error) {
    throw Error(error.kind(), std::string("the source: ") + error.what());
  }
}

class PostgresSourceTable final : public SourceTable {
 public:
  PostgresSourceTable(Connection& connection, Types& types, CatalogTable table, const CaptureOptions& options)
      : connection_(connection),
        identity_(identify_table(connection.database(), table.schema, table.name)),
        scan_(connection, types, std::move(table), identity_, options) {}

  const TableSchema& schema() const override { return scan_.layout; }
  std::uint64_t estimated_rows() const override { return scan_.table.estimated_rows(); }

  bool read_range(Names& place, std::size_t max_rows, const Visitor& visit) override {
    Names parameters;
    const std::string condition = place.empty() ? "true" : compare_key(scan_, KeyRange::above, place, parameters);
    std::size_t rows = 0;
    read(fmt::format("{} ORDER BY {} LIMIT {}", condition, scan_.key_list(), max_rows), parameters,
         [&](std::span<const SqlValue> row, std::string_view version) {
           visit(row, version);
           if (++rows < max_rows) return;
           place.clear();
           for (const std::size_t column : scan_.layout.key) place.emplace_back(row[column].value_or(""));
         });
    return rows == max_rows;
  }

  void read_keys(const Keys& keys, const Visitor& visit) override {
    Names parameters;
    const std::string condition = has_one_of(scan_, keys, parameters);
    read(condition, parameters, visit);
  }

  void read_all(const Visitor& visit) override { read("true", {}, visit); }

  Keys find_absent(std::span<const PlainKey> keys) override {
    return on_source([&] {
      connection_.query("BEGIN READ ONLY");
      Keys absent = postgres::find_absent(connection_, scan_, keys);
      connection_.query("ROLLBACK");
      return absent;
    });
  }

 private:
  void read(const std::string& condition, const Names& parameters, const Visitor& visit) {
    const std::string select = scan_.select();
    on_source([&] {
      connection_.stream(fmt::format("SELECT xmin, {} AND {}", select.substr(select.find(' ')), condition), parameters);
    });
    std::vector<SqlValue> fields(scan_.layout.columns.size());
    while (const std::optional<Result> row = on_source([&] { return connection_.next_row(); })) {
      for (int i = 1; i < row->columns(); ++i)
        fields[static_cast<std::size_t>(i - 1)] = row->is_null(0, i) ? SqlValue() : row->text(0, i);
      visit(fields, row->text(0, 0));
    }
  }

  Connection& connection_;
  const TableIdentity identity_;
  const TableScan scan_;
};

class PostgresRows final : public SourceRows {
 public:
  // Without statistics, the planner would sort the rest of a table for each range. Row security would hide rows.
  PostgresRows(const std::string& dsn, const StopFlag& stop)
      : stop_(stop),
        connection_(dsn, Connection::Mode::sql, stop),
        definitions_(std::make_shared<Definitions>(dsn, stop)) {
    connection_.read_any_bytes();
    const Result row = connection_.query(
        "SET enable_sort = off; SET jit = off; SET row_security = off; SELECT system_identifier, pg_is_in_recovery() "
        "FROM pg_control_system()");
    if (row.flag(0, 1))
      throw Error(ErrorKind::usage, "the source is a standby, which can be behind the sink",
                  "Point --source at the primary");
    system_id_ = std::to_string(static_cast<std::uint64_t>(row.integer(0, 0)));
  }

  std::string default_schema() const override { return "public"; }

  std::vector<QualifiedName> tables() override {
    const Result rows = query(R"(
        SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
         WHERE relkind IN ('r', 'p') AND NOT relispartition AND relpersistence = 'p' AND c.oid >= 16384 ORDER BY 1, 2)",
                              {});
    std::vector<QualifiedName> names;
    names.reserve(static_cast<std::size_t>(rows.rows()));
    for (int i = 0; i < rows.rows(); ++i) names.push_back({rows.string(i, 0), rows.string(i, 1)});
    return names;
  }

  std::shared_ptr<SourceDefinitions> definitions() override { return definitions_; }

  bool is_read_by(const SinkPipeline& pipeline) override {
    const std::optional<Origin> origin = origin_of(pipeline);
    return origin && origin->system_id == system_id_ && origin->database == connection_.database();
  }

  std::unique_ptr<SourceTable> open(const QualifiedName& table, const SinkPipeline* capture) override {
    return on_source([&]() -> std::unique_ptr<SourceTable> {
      const std::optional<Oid> oid = find_relation(connection_, table.schema, table.name);
      std::optional<CatalogTable> found = oid ? read_table(connection_, *oid) : std::nullopt;
      if (!found) return nullptr;
      const std::string publication = to_string(capture != nullptr ? origin_of(*capture).value().publication : Oid{});
      const CaptureSettings settings;
      const CaptureOptions options{
          .settings = &settings,
          .publication =
              query("SELECT (SELECT pubname FROM pg_publication WHERE oid = $1)", {publication}).string(0, 0)};
      return std::make_unique<PostgresSourceTable>(connection_, types_, std::move(*found), options);
    });
  }

  // A commit that does not wait for its flush is flushed within three times wal_writer_delay.
  Lsn mark() override {
    const std::string inserted = query("SELECT pg_current_wal_insert_lsn()", {}).string(0, 0);
    for (std::int64_t waited_ms = 0;; waited_ms += pause.count()) {
      const Result row = query(
          "SELECT pg_current_wal_flush_lsn(), 3 * setting::int FROM pg_settings WHERE name = 'wal_writer_delay'", {});
      const Lsn flushed = parse_lsn(row.text(0, 0));
      if (flushed >= parse_lsn(inserted) || waited_ms > row.integer(0, 1))
        return std::min(flushed, parse_lsn(inserted));
      stop_.sleep(pause);
    }
  }

  // A capture confirms only what its sink has committed.
  Delivery delivery(const SinkPipeline& capture, Lsn mark) override {
    const std::optional<Slot> slot =
        on_source([&] { return read_slot(connection_, capture.name.substr(capture.name.find('.') + 1)); });
    if (slot && slot->confirmed >= mark) return Delivery::complete;
    return slot && slot->is_active ? Delivery::under_way : Delivery::stopped;
  }

 private:
  static constexpr std::chrono::milliseconds pause{50};

  static std::optional<Origin> origin_of(const SinkPipeline& pipeline) {
    const auto note = pipeline.progress.notes.find(Origin::note_name);
    return note == pipeline.progress.notes.end() ? std::nullopt : std::optional(Origin::parse(note->second));
  }

  Result query(const std::string& sql, const Names& parameters) {
    return on_source([&] { return connection_.query(sql, parameters); });
  }

  const StopFlag& stop_;
  Connection connection_;
  std::shared_ptr<Definitions> definitions_;
  Types types_;
  std::string system_id_;
};

}  // namespace

std::unique_ptr<SourceRows> open_rows(const std::string& dsn, const StopFlag& stop) {
  return on_source([&] { return std::make_unique<PostgresRows>(dsn, stop); });
}

}  // namespace detoast::postgres
