#include "connectors/postgres/source_parts.h"

#include "connectors/postgres/capture/capture_source.h"
#include "connectors/postgres/capture/slot.h"
#include "connectors/postgres/client/definitions.h"
#include "connectors/postgres/debezium/source_catalog.h"
#include "connectors/postgres/lookup/source_lookup.h"
#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

CaptureOptions capture_options(const CaptureSetup& setup) {
  CaptureOptions options = CaptureOptions::from(setup.arguments, setup.settings);
  options.read_sink_keys = setup.read_sink_keys;
  options.chunk_bytes = setup.chunk_bytes;
  options.readers = setup.readers;
  options.record_creation = setup.record_creation;
  options.on_claim = setup.on_claim;
  options.has_made = setup.has_made;
  return options;
}

class PostgresCapture final : public Capture, Lookup {
 public:
  PostgresCapture(const CaptureOptions& options, const StopFlag& stop)
      : dsn_(options.dsn),
        slot_(options.slot),
        stop_(stop),
        source_(options, stop),
        looking_up_(std::make_shared<PrimaryConnection>(options.dsn, stop, options.keeps_copy)),
        lookup_(looking_up_, options.publication, stop, nullptr) {}

  std::string pipeline() const override { return std::string(capture_pipeline) + slot_; }
  void check() const override { source_.check(); }
  Source& source() override { return source_; }
  BackfillSource& backfills() override { return source_; }
  Lookup& lookup() override { return *this; }

  void run_statement(const std::string& sql) override {
    try {
      if (!running_) {
        running_.emplace(dsn_, Connection::Mode::sql, stop_)
            .query("RESET search_path; SET statement_timeout = '10s'; SET default_transaction_read_only = off");
      }
      running_->query(sql);
    } catch (const ServerError& error) {
      running_.reset();
      log::warn(std::string("the heartbeat's query failed: ") + error.what());
    }
  }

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
  // Without a proof the values keep their flags.
  void fetch(std::span<LookupRequest> requests, Arena& arena, std::size_t budget_bytes) override {
    lookup_.fetch(requests, arena, budget_bytes);
    try {
      source_.prove(requests, looking_up_->get());
    } catch (const ServerError& error) {
      looking_up_->close();
      log::warn(std::string("a lookup cannot be proven: ") + error.what());
    }
  }

  const std::string dsn_, slot_;
  const StopFlag& stop_;
  CaptureSource source_;
  std::shared_ptr<PrimaryConnection> looking_up_;
  std::optional<Connection> running_;
  SourceLookup lookup_;
  /// Only the thread that probes uses it.
  std::optional<Connection> probing_;
};

class PostgresDatabase final : public SourceDatabase {
 public:
  PostgresDatabase(const std::string& dsn, const DecoderOptions& options, const StopFlag& stop)
      : connection_(std::make_shared<PrimaryConnection>(dsn, stop)),
        catalog_(connection_, options),
        lookup_(connection_, "", stop, options.connector),
        definitions_(std::make_shared<Definitions>(dsn, stop)) {}

  Catalog& catalog() override { return catalog_; }
  Lookup& lookup() override { return lookup_; }
  std::shared_ptr<SourceDefinitions> definitions() override { return definitions_; }
  std::vector<KnownTable> known_tables() override { return catalog_.known_tables(); }
  void warn_of_topic(const std::string& topic) override { catalog_.warn_of_topic(topic); }

 private:
  std::shared_ptr<PrimaryConnection> connection_;
  SourceCatalog catalog_;
  SourceLookup lookup_;
  std::shared_ptr<Definitions> definitions_;
};

}  // namespace

std::unique_ptr<Capture> prepare_capture(const CaptureSetup& setup) {
  return std::make_unique<PostgresCapture>(capture_options(setup), setup.stop);
}

std::unique_ptr<SourceDatabase> open_database(const std::string& dsn, const DecoderOptions& options,
                                              const StopFlag& stop) {
  return std::make_unique<PostgresDatabase>(dsn, options, stop);
}

}  // namespace detoast::postgres
