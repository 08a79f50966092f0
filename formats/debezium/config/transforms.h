#pragma once

#include "formats/debezium/config/debezium_config.h"
#include "formats/debezium/config/setting_reader.h"

namespace detoast {

/// A class without its package, as Connect takes it too. Empty for one that is neither Debezium's nor Kafka's.
std::string_view transform_name(std::string_view type);

/// Reads `transforms`, `predicates` and the settings under them. Throws ErrorKind::usage for a transform that could
/// hide, move or change a value or a marker in a way that detoast does not follow.
Transforms read_transforms(SettingReader& settings);

}  // namespace detoast
