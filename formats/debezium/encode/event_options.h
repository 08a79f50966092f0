#pragma once

#include <string>

#include "formats/debezium/encode/debezium_mapping.h"
#include "formats/debezium/markers.h"

namespace detoast {

struct EventOptions {
  /// That of the source. It outlives every encoder.
  const DebeziumMapping* mapping = nullptr;
  /// Starts each topic, and is the events' `source.name`.
  std::string topic_prefix;
  Markers markers;
  ValueModes modes;
};

std::string topic_of(const TableIdentity& table, const std::string& topic_prefix);

/// The same options without schemas, under which every value can be written.
EventOptions without_schemas(EventOptions options);

}  // namespace detoast
