#include "connectors/postgres/source_parts.h"

#include "connectors/postgres/capture/capture_source.h"
#include "connectors/postgres/capture/preflight.h"
#include "connectors/postgres/capture/slot.h"
#include "connectors/postgres/debezium/source_catalog.h"
#include "connectors/postgres/lookup/source_lookup.h"
#include "connectors/postgres/values/postgres_mapping.h"

namespace detoast::postgres {
namespace {

CaptureOptions capture_options(const CaptureSetup& setup) {
  const Arguments& arguments = setup.arguments;
  CaptureOptions options{.dsn = arguments.text("source"),
                         .tables = arguments.texts("table"),
                         .excluded_tables = arguments.texts("exclude-table"),
                         .slot = arguments.text("slot"),
                         .publication = arguments.text("publication"),
                         .snapshot = arguments.choice("snapshot", {"initial", "never"}) == 0,
                         .accept_gap = arguments.has("accept-gap"),
                         .exit_at_end = arguments.has("exit-at-end"),
                         .is_standby = arguments.has("standby")};
  options.reads_tables = options.snapshot || !arguments.has("no-lookup");
  options.needs_rows_in_order = setup.sink.applies_to_rows;
  options.chunk_bytes = setup.chunk_bytes;
  options.readers = setup.readers;
  options.record_creation = setup.record_creation;
  options.on_claim = setup.on_claim;
  check_names(options.slot, options.publication);
  return options;
}

class PostgresCapture final : public Capture {
 public:
  PostgresCapture(const CaptureOptions& options, const StopFlag& stop)
      : dsn_(options.dsn),
        slot_(options.slot),
        source_(options, stop),
        lookup_(options.dsn, options.publication, stop) {}

  std::string pipeline() const override { return std::string(capture_pipeline) + slot_; }
  const CapturePlan& plan() const override { return source_.plan(); }
  const DebeziumMapping& debezium_mapping() const override { return postgres::debezium_mapping(); }
  void check() const override { source_.check(); }
  Source& source() override { return source_; }
  BackfillSource& backfills() override { return source_; }
  Lookup& lookup() override { return lookup_; }

  void probe(Probes& probes, const StopFlag& stop) override {
    try {
      if (!probing_) probing_.emplace(dsn_, Connection::Mode::sql, stop);
      if (const std::optional<Slot> slot = read_slot(*probing_, slot_)) {
        probes.bytes_behind = slot->unconfirmed_bytes;
        probes.retained_wal_bytes = slot->retained_bytes;
      }
    } catch (const Error&) {
      // The pipeline reports the outage.
      probing_.reset();
    }
  }

 private:
  const std::string dsn_, slot_;
  CaptureSource source_;
  SourceLookup lookup_;
  /// Only the thread that probes uses it.
  std::optional<Connection> probing_;
};

class PostgresDatabase final : public SourceDatabase {
 public:
  PostgresDatabase(const std::shared_ptr<PrimaryConnection>& connection, const DecoderOptions& options,
                   const StopFlag& stop)
      : catalog_(connection, options), lookup_(connection, "", stop, options.connector) {}

  Catalog& catalog() override { return catalog_; }
  Lookup& lookup() override { return lookup_; }
  std::vector<KnownTable> known_tables() override { return catalog_.known_tables(); }
  void warn_of_topic(const std::string& topic) override { catalog_.warn_of_topic(topic); }

 private:
  SourceCatalog catalog_;
  SourceLookup lookup_;
};

}  // namespace

std::unique_ptr<Capture> prepare_capture(const CaptureSetup& setup) {
  return std::make_unique<PostgresCapture>(capture_options(setup), setup.stop);
}

std::unique_ptr<SourceDatabase> open_database(const std::string& dsn, const DecoderOptions& options,
                                              const StopFlag& stop) {
  return std::make_unique<PostgresDatabase>(std::make_shared<PrimaryConnection>(dsn, stop), options, stop);
}

}  // namespace detoast::postgres
