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
  options.parking = setup.parking;
  options.read_choice = setup.read_choice;
  options.follows_slot = options.is_standby && !setup.sink.stores_position;
  return options;
}

class PostgresCapture final : public Capture, Lookup {
 public:
  PostgresCapture(const CaptureOptions& options, const StopFlag& stop)
      : dsn_(options.dsn),
        slot_(options.slot),
        stop_(stop),
        source_(options, stop),
        looking_up_(
            std::make_shared<LazyConnection>([this] { return source_.options().connect_for_questions(stop_); })),
        lookup_(looking_up_, options.publication, stop, nullptr) {}

  std::string pipeline() const override { return std::string(capture_pipeline) + slot_; }
  void check() const override { source_.check(); }
  Source& source() override { return source_; }
  BackfillSource* backfills() override { return &source_; }
  Lookup* lookup() override { return this; }

  void run_statement(const std::string& sql) override {
    try {
      if (!running_) {
        running_.emplace(dsn_, Connection::Mode::sql, stop_).query("RESET search_path; SET statement_timeout = '10s'");
      }
      running_->query(sql);
    } catch (const ServerError& error) {
      running_.reset();
      log::warn(std::string("the heartbeat's query failed: ") + error.what());
    }
  }

  void probe(Probes& probes, const StopFlag& stop) override {
    try {
      if (!probing_) probing_.emplace(dsn_, Connection::Mode::sql, stop).watch().hush();
      const std::optional<Slot> slot = read_slot(*probing_, slot_);
      // The address may come to lead to another server.
      if (probing_->is_standby()) probing_.reset();
      if (!slot) return;
      probes.bytes_behind = slot->unconfirmed_bytes;
      probes.retained_wal_bytes = slot->retained_bytes;
      probes.obstacle = find_held_stream(*slot);
    } catch (const Error&) {
      // The pipeline reports the outage.
      probing_.reset();
    }
  }

 private:
  // Under load the WAL sender waits for the standby again and again, and goes on.
  std::string find_held_stream(const Slot& slot) {
    const auto now = std::chrono::steady_clock::now();
    if (!slot.awaits_standby || std::exchange(probed_position_, slot.confirmed) != slot.confirmed) moved_at_ = now;
    if (now - moved_at_ < ServerWatch::timeout() / 2) return {};
    std::string text =
        "the source holds the changes back until a standby has them. Bring back each standby that "
        "synchronized_standby_slots names, or take it out of that setting";
    log::warn(text, {codes::long_wait});
    return text;
  }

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
  std::shared_ptr<LazyConnection> looking_up_;
  std::optional<Connection> running_;
  SourceLookup lookup_;
  /// Only the thread that probes uses these.
  std::optional<Connection> probing_;
  Lsn probed_position_{};
  std::chrono::steady_clock::time_point moved_at_;
};

class PostgresDatabase final : public SourceDatabase {
 public:
  PostgresDatabase(const std::string& dsn, const DecoderOptions& options, const StopFlag& stop)
      : connection_(std::make_shared<LazyConnection>(dsn, stop)),
        catalog_(connection_, options),
        lookup_(connection_, "", stop, options.connector),
        definitions_(std::make_shared<Definitions>(dsn, stop)) {}

  Catalog& catalog() override { return catalog_; }
  Lookup& lookup() override { return lookup_; }
  std::shared_ptr<SourceDefinitions> definitions() override { return definitions_; }
  std::vector<KnownTable> known_tables() override { return catalog_.known_tables(); }
  void warn_of_topic(const std::string& topic) override { catalog_.warn_of_topic(topic); }

 private:
  std::shared_ptr<LazyConnection> connection_;
  SourceCatalog catalog_;
  SourceLookup lookup_;
  std::shared_ptr<Definitions> definitions_;
};

}  // namespace

std::unique_ptr<Capture> prepare_capture(const CaptureSetup& setup) {
  return std::make_unique<PostgresCapture>(capture_options(setup), setup.stop);
}

void probe_slot(const std::string& slot_name, const std::string& dsn, const StopFlag& stop, Probes& probes) {
  Connection sql(dsn, Connection::Mode::sql, stop);
  const std::optional<Slot> slot = read_slot(sql, slot_name);
  if (!slot) throw Error(ErrorKind::failed, "the source has no slot " + slot_name);
  if (slot->is_lost) throw Error(ErrorKind::failed, slot->why_lost(slot_name));
  probes.bytes_behind = slot->unconfirmed_bytes;
  probes.retained_wal_bytes = slot->retained_bytes;
}

std::unique_ptr<SourceDatabase> open_database(const std::string& dsn, const DecoderOptions& options,
                                              const StopFlag& stop) {
  return std::make_unique<PostgresDatabase>(dsn, options, stop);
}

}  // namespace detoast::postgres
