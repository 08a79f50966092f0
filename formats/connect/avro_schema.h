#pragma once

#include <string>

#include "formats/connect/connect_schema.h"

namespace detoast {

/// The Avro schema that Connect's Avro converters make of it, with names adjusted as Debezium's mode `avro` does.
/// Throws ErrorKind::input if two fields then have one name.
std::string avro_schema_text(const ConnectSchema& schema);

}  // namespace detoast
