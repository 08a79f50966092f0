#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "connectors/kit/monitoring.h"
#include "connectors/kit/options/table_choice.h"
#include "connectors/kit/parking.h"
#include "connectors/kit/sink_type.h"
#include "formats/debezium/decode/table_rules.h"
#include "formats/debezium/draft/debezium_mapping.h"
#include "processor/model/catalog.h"
#include "processor/model/lookup.h"
#include "processor/model/source.h"

namespace detoast {

class OutboxDatabase;
class SourceRows;

/// What a capture's source is made from.
struct CaptureSetup {
  const Arguments& arguments;
  /// They outlive the capture.
  const CaptureSettings& settings;
  const StopFlag& stop;
  SinkTraits sink;
  /// How much of a table a backfill may read at once.
  std::size_t chunk_bytes = 0;
  /// How many tables a snapshot or a backfill may read at once.
  std::size_t readers = 1;
  RecordCreation record_creation;
  /// True if this pipeline has recorded that entry.
  std::function<bool(const std::string&)> has_made;
  /// Called by each Source::claim(), once the plan is known.
  std::function<void(const CapturePlan&)> on_claim;
  /// For a sink that applies changes to rows.
  ReadSinkKeys read_sink_keys;
  /// Null if no table is to be parked.
  Parking* parking = nullptr;
  /// For Source::reload(). Returns nothing if the tables are to stay as they are.
  std::function<std::optional<TableChoice>()> read_choice;
};

/// The source's side of a capture. Making it checks the options, and does not connect.
class Capture {
 public:
  virtual ~Capture() = default;

  /// What its state folder belongs to. It starts with the prefix of the connector's PipelineType.
  virtual std::string pipeline() const = 0;
  /// Throws if the server or a table is unfit. It disturbs no other reader.
  virtual void check() const = 0;

  virtual Source& source() = 0;
  /// Null for a capture that reads no log, and so has whole rows only.
  virtual BackfillSource* backfills() { return nullptr; }
  virtual Lookup* lookup() { return nullptr; }
  /// Runs a statement of the user's in the source. One that fails is a warning.
  virtual void run_statement(const std::string& /*sql*/) {}
  /// As MonitorOptions::probe.
  virtual void probe(Probes& /*probes*/, const StopFlag& /*stop*/) {}
};

/// The database that Debezium reads, as relay and enrich use it.
class SourceDatabase {
 public:
  virtual ~SourceDatabase() = default;

  virtual Catalog& catalog() = 0;
  virtual Lookup& lookup() = 0;
  virtual std::shared_ptr<SourceDefinitions> definitions() = 0;
  /// All tables, under every name that an option may give them.
  virtual std::vector<KnownTable> known_tables() = 0;
  /// Warns of the columns without a marker in the tables of this topic.
  virtual void warn_of_topic(const std::string& topic) = 0;
};

/// What `detoast check` has found in a source, for the checks of the topics and the sink.
class CheckedSource {
 public:
  virtual ~CheckedSource() = default;

  /// The tables that are fit to be captured.
  virtual const CapturePlan& plan() const = 0;
  /// Fails a message key under which relay would fill nothing. `table` is "schema.table" or a topic, and `is_declared`
  /// says that the key is that of --key. Returns false if it is none of the source's tables.
  virtual bool check_message_key(const std::string& subject, const std::string& table, std::string_view key_columns,
                                 bool is_declared, Findings& findings) const = 0;
};

/// A kind of --source.
struct SourceType {
  /// The schemes of its URLs. The one type that has none takes every other address.
  std::vector<std::string> schemes;
  /// Its own options for capture.
  std::vector<Option> options;
  /// How Debezium's connector for it shows a table.
  const DebeziumMapping* debezium_mapping;
  /// The same for the rows of --poll.
  const DebeziumMapping* polled_mapping;

  std::unique_ptr<Capture> (*prepare_capture)(const CaptureSetup& setup);
  /// Connects. Throws ErrorKind::usage for a database that cannot be the connector's.
  std::unique_ptr<SourceDatabase> (*open_database)(const std::string& address, const DecoderOptions& options,
                                                   const StopFlag& stop);
  /// For `detoast check`. It changes nothing. Null if the source cannot be reached.
  std::unique_ptr<CheckedSource> (*check)(const Arguments& arguments, const DecoderOptions& options,
                                          const CaptureSettings& settings, const StopFlag& stop, Findings& findings);
  /// For `detoast verify`. It connects.
  std::unique_ptr<SourceRows> (*open_rows)(const std::string& address, const StopFlag& stop);
  /// For --poll. It connects, and throws ErrorKind::transient if the server is no primary.
  std::unique_ptr<OutboxDatabase> (*open_outbox)(const std::string& address, const StopFlag& stop);
};

}  // namespace detoast
