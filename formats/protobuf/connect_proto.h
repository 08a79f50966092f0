#pragma once

#include <cstdint>
#include <string>

#include "formats/connect/connect_schema.h"

namespace detoast::protobuf {

/// What becomes of a field that can be null, unless it is a message or repeated.
enum class Nullables : std::uint8_t {
  plain,     ///< A null reads as zero or as empty.
  optional,  ///< `optional.for.nullables`.
  wrapper,   ///< `wrapper.for.nullables`.
};

/// The .proto text that Confluent's converter makes of a struct. Its fields are numbered from one, in their order.
/// Throws ErrorKind::input for an array of arrays, which Protobuf does not have.
std::string schema_text(const ConnectSchema& schema, Nullables nullables);

}  // namespace detoast::protobuf
