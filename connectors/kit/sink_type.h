#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "connectors/kit/capture_plan.h"
#include "connectors/kit/findings.h"
#include "connectors/kit/record_creation.h"
#include "connectors/kit/sink_keys.h"
#include "connectors/kit/teardown.h"
#include "formats/debezium/settings/capture_settings.h"
#include "processor/model/record.h"
#include "processor/model/sink.h"

namespace detoast {

struct TableDialect;

/// What the rest of the program needs to know of a kind of sink.
struct SinkTraits {
  /// It commits the source's position with the events, so nothing comes twice, and a standby can take over from it.
  bool stores_position = false;
  /// It has no position, but gives a message the same id each time, so a standby can go on from the source's own.
  bool names_messages = false;
  /// It applies changes to rows, so a row that is read must not be followed by older changes.
  bool applies_to_rows = false;
  /// It sends Debezium's records, as SinkSetup::encoder makes them, and may take binary ones too.
  bool takes_records = false;
  bool takes_binary = false;
  /// Its transactions time out, so it wants a commit while a lookup takes long.
  bool has_timed_transactions = false;
  /// It sends its output as that comes, and holds at most SinkSetup::queue_bytes, so output does not close a batch.
  bool streams = false;
  /// It sizes its own buffers and caches by half of --memory.
  bool needs_half_the_memory = false;
};

/// What a sink is made from. All that it refers to outlives the sink.
struct SinkSetup {
  const Arguments& arguments;
  const StopFlag& stop;
  /// It is filled before each Sink::recover().
  const CapturePlan& plan;
  RecordEncoder& encoder;
  /// Writes JSON that can hold any value.
  RecordEncoder& dead_letter_encoder;
  /// For a sink with no place of its own for dead letters: opens the --dead-letter file. Null without that option.
  std::function<Sink*()> open_dead_letter_file;
  RecordCreation record_creation;
  /// For a sink that streams: how much output may be on its way.
  std::size_t queue_bytes = 0;
  /// A sink that applies changes to rows sets this.
  ReadSinkKeys& read_keys;
  /// True if this pipeline has recorded that entry.
  std::function<bool(const std::string&)> has_made;
};

/// A kind of --sink for capture.
struct SinkType {
  /// As a state's ledger has it, such as "kafka", and as messages do, such as "Kafka".
  const char* name;
  const char* title;
  /// The schemes of its URLs. The one type that has none takes every address that is no URL.
  std::vector<std::string> schemes;
  /// For help and errors, such as "kafka://LIST".
  const char* address_form;
  SinkTraits traits;
  /// Its own options: those that reach its server, which teardown takes too, and the others.
  std::vector<Option> access_options;
  std::vector<Option> options;

  std::function<std::unique_ptr<Sink>(const SinkSetup& setup)> open;
  /// For `detoast check`. It changes nothing. The plan is null if there is no source, or that cannot be reached.
  std::function<void(const Arguments& arguments, const CapturePlan* plan, const StopFlag& stop, Findings& findings)>
      check;
  /// Only for a sink that stores the position. `pipeline` is that of the plan.
  std::function<void(const std::string& pipeline, Teardown& teardown)> find_removals;
  /// Only for a table sink.
  const TableDialect* dialect = nullptr;
};

}  // namespace detoast
