#pragma once

#include <string_view>
#include <vector>

#include "connectors/postgres/client/catalog.h"
#include "connectors/postgres/client/types.h"
#include "formats/debezium/decode/table_rules.h"

namespace detoast::postgres {

/// False if no value of the type is large enough to be stored out of line.
bool can_be_withheld(const Type& type);

/// True if Debezium sends null, or the column's default, for a withheld value of the type. Without a `connector` it
/// goes by the default settings. A type that Debezium has no mapping for is left out instead.
bool lacks_marker(const Type& type, bool is_domain, const DebeziumConfig* connector);

/// A warning for each column of the table that lacks a marker, unless --null-is-unchanged makes up for that. `label` is
/// the name that its events have.
std::vector<Caveat> unmarked_columns(Connection& connection, Types& types, const CatalogTable& table,
                                     std::string_view label, const DecoderOptions& options);

}  // namespace detoast::postgres
