#pragma once

#include <string>
#include <string_view>

#include "connectors/postgres/client/types.h"
#include "formats/debezium/value_modes.h"
#include "processor/model/event.h"

namespace detoast::postgres {

/// Appends a value, given as Postgres's text, as Debezium's JSON. A type with no mapping keeps its text.
void append_debezium_value(std::string& out, const Type& type, std::string_view text, const ValueModes& modes = {});
/// True for a type that Debezium leaves out, unless it is told to send its text as bytes.
bool is_unknown(const Type& type);
/// Debezium leaves some arrays out even where it includes unknown types.
bool is_left_out(const Type& type, UnknownTypes unknown);
/// True for a PostGIS value or a sparse vector that goes out as a struct.
bool is_extension_struct(const Type& type, const ValueModes& modes);
/// An hstore as a JSON object.
void append_hstore_object(std::string& out, std::string_view text);

/// The marker that fits the type's schema, which is Debezium's where that has one; MarkerForm::none if none fits.
MarkerForm marker_form(const Type& type, const ValueModes& modes = {});

}  // namespace detoast::postgres
