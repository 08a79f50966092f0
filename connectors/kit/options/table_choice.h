#pragma once

#include <string>
#include <vector>

#include "connectors/kit/options/arguments.h"
#include "formats/debezium/settings/capture_settings.h"

namespace detoast {

/// Which tables a capture is to read. It is the part of the configuration that can be reloaded.
struct TableChoice {
  /// A connector's settings that are a part of it.
  static bool has_setting(std::string_view name) {
    return (name.starts_with("table.") || name.starts_with("schema.") || name.starts_with("database.")) &&
           (name.ends_with("clude.list") || name.ends_with(".whitelist") || name.ends_with(".blacklist"));
  }

  static TableChoice of(const Arguments& arguments, const CaptureSettings& settings) {
    return {arguments.has("table") ? arguments.texts("table") : std::vector<std::string>{"*.*"},
            arguments.texts("exclude-table"), settings.schemas, settings.tables};
  }

  /// As the user wrote them: [SCHEMA.]TABLE, with SQL's quoting, or a pattern.
  std::vector<std::string> tables;
  std::vector<std::string> excluded;
  /// A connector's lists.
  DebeziumConfig::Filter schema_filter, table_filter;
};

}  // namespace detoast
