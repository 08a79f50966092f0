#pragma once

// A source's values as Iceberg's, and back.

#include "connectors/iceberg/sink/iceberg_types.h"

namespace detoast::iceberg {

/// Appends the stored form of a cell's bytes. Throws Refusal if the field would not give the value back.
void append_stored(std::string& out, const Field& field, const ColumnType& source, const ValueReader& values,
                   std::string_view bytes, Arena& arena);
/// The same for a stored value of another type, except that it rounds.
void append_converted(std::string& out, const Field& field, const Type& from, std::string_view stored);

/// As a part of a PlainKey.
std::string plain_text(const Type& type, std::string_view stored);

}  // namespace detoast::iceberg
