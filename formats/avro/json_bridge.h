#pragma once

// Between Avro and the JSON that Connect's JsonConverter writes for the same value: bytes in base64, and no trace of
// unions.

#include <string>
#include <string_view>

#include "formats/avro/binary.h"

namespace detoast::avro {

/// Throws ErrorKind::input once `out` is longer than `max_bytes`, since a few bytes can stand for very many nulls.
void append_as_json(std::string& out, Reader& reader, const Node& type, std::size_t max_bytes);

/// `json` must be valid and without whitespace, with a record's members in the order of its fields. Returns false,
/// leaving a part of it in `out`, if it is no value of the type.
bool append_from_json(std::string& out, std::string_view json, const Node& type);

}  // namespace detoast::avro
