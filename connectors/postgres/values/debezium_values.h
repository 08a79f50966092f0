#pragma once

#include <string>
#include <string_view>

#include "connectors/postgres/types.h"
#include "processor/event.h"

namespace detoast::postgres {

/// Debezium's `decimal.handling.mode` and `binary.handling.mode`.
enum class DecimalMode : std::uint8_t { precise, floating, string };
enum class BinaryMode : std::uint8_t { bytes, base64, base64_url, hex };

struct ValueModes {
  DecimalMode decimal = DecimalMode::precise;
  BinaryMode binary = BinaryMode::bytes;
  /// Values must fit their type's schema. One that does not throws ErrorKind::input, which says what kind it is.
  bool has_schemas = false;
};

/// Appends a value, given as Postgres's text, as Debezium's JSON. A type with no mapping keeps its text.
void append_debezium_value(std::string& out, const Type& type, std::string_view text, const ValueModes& modes = {});
/// An hstore as a JSON object.
void append_hstore_object(std::string& out, std::string_view text);

/// The marker that fits the type's schema, which is Debezium's where that has one; MarkerForm::none if none fits.
MarkerForm marker_form(const Type& type, const ValueModes& modes = {});

}  // namespace detoast::postgres
