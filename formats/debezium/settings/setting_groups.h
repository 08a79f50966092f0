#pragma once

// The parts of CaptureSettings::read().

#include "formats/debezium/settings/capture_settings.h"

namespace detoast {

/// Before 2.0, a connector had another name for its prefix, and other defaults.
inline bool is_from_version_1(const JudgedSettings& settings) {
  return settings.has("database.server.name") && !settings.has("topic.prefix");
}

inline NameMode read_name_mode(JudgedSettings& settings, const std::string& name, bool is_avro_by_default) {
  return static_cast<NameMode>(settings.choice(name, {"none", "avro", "avro_unicode"}, is_avro_by_default ? 1 : 0));
}

/// In place of those that say how to reach Postgres.
void read_mysql_settings(JudgedSettings& settings, CaptureSettings& capture);
void read_column_settings(JudgedSettings& settings, ColumnShaping& columns);
void read_converter_settings(JudgedSettings& settings, CaptureSettings& capture);
/// `name` starts its settings, such as "transforms.outbox".
DraftTransform read_event_router(JudgedSettings& settings, const std::string& name, bool is_connector);
void read_transform_settings(JudgedSettings& settings, EventOptions& events);

}  // namespace detoast
