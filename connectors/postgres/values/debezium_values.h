#pragma once

#include <string>
#include <string_view>

#include "connectors/postgres/types.h"
#include "processor/event.h"

namespace detoast::postgres {

/// Appends a value, given as Postgres's text, as Debezium's default JSON. A type with no mapping keeps its text.
void append_debezium_value(std::string& out, const Type& type, std::string_view text);
/// An hstore as a JSON object.
void append_hstore_object(std::string& out, std::string_view text);

/// The marker that Debezium writes for the type by default, or MarkerForm::text if it has none.
MarkerForm default_marker_form(const Type& type);

}  // namespace detoast::postgres
