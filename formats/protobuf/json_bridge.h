#pragma once

// Between Protobuf and the JSON that Connect's JsonConverter writes for the same value.

#include <string>
#include <string_view>

#include "formats/protobuf/wire.h"

namespace detoast::protobuf {

/// Appends a field's value, as wire.h defines it. Throws ErrorKind::input once `out` is longer than `max_bytes`, since
/// a few bytes can stand for very many defaults.
void append_as_json(std::string& out, std::string_view value, const Field& field, std::size_t max_bytes);
/// The same for a whole message, without the fields whose values have more than `max_field_bytes`.
void append_as_json(std::string& out, std::string_view payload, const Message& message, std::size_t max_bytes,
                    std::size_t max_field_bytes = SIZE_MAX);

/// Appends the entries of a field; none for a null. `json` must be valid and without whitespace, with a struct's
/// members in the order of its fields. Returns false, leaving a part of it in `out`, if it is no value of the field.
bool append_from_json(std::string& out, std::string_view json, const Field& field);
/// The same for a field of a plain integer, and of a string or bytes. It may be in a wrapper.
void append_integer(std::string& out, std::int64_t value, const Field& field);
void append_bytes(std::string& out, std::string_view value, const Field& field);

}  // namespace detoast::protobuf
