// The input is a --connector file. It is refused with an Error, or its rules can be asked about any table.
// For capture, each of its settings gets a verdict.

#include <algorithm>

#include "formats/debezium/config/debezium_config.h"
#include "formats/debezium/settings/capture_settings.h"
#include "tests/fuzz/fuzz.h"

namespace detoast {

void fuzz(std::string_view input) {
  const ConnectorSettings settings = parse_connector_settings(input);
  // A reference would have it read any file.
  if (std::ranges::none_of(settings, [](const auto& entry) { return entry.second.find("${") != std::string::npos; }))
    require(CaptureSettings::read(settings, true).verdicts.size() >= settings.size());
  const DebeziumConfig config = DebeziumConfig::from(settings);
  // Short names keep a pattern that backtracks quick.
  for (const ColumnMask& mask : config.masks_of("s.t", "c")) require(!mask.is_hash() || mask.hashed(input).has_value());
  require(!config.message_key("s.t", {"c"}, {"id"}).empty());
  config.topic("s.t");
  config.captures("s", "t");
  config.sends("s.t", "c");
}

}  // namespace detoast
