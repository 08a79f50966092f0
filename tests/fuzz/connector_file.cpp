// The input is a --connector file. It is refused with an Error, or its rules can be asked about any table.

#include "formats/debezium/config/debezium_config.h"
#include "tests/fuzz/fuzz.h"

namespace detoast {

void fuzz(std::string_view input) {
  const DebeziumConfig config = DebeziumConfig::from(parse_connector_settings(input));
  // Short names keep a pattern that backtracks quick.
  for (const ColumnMask& mask : config.masks_of("s.t", "c")) require(!mask.is_hash() || mask.hashed(input).has_value());
  require(!config.message_key("s.t", {"c"}, {"id"}).empty());
  config.topic("s.t");
  config.captures("s", "t");
  config.sends("s.t", "c");
}

}  // namespace detoast
