#pragma once

// A source's types and values as Iceberg's, and back.

#include "connectors/iceberg/format/types.h"
#include "connectors/kit/tables/sink_table.h"

namespace detoast::iceberg {

/// A string, where Iceberg has nothing that holds the type's values.
Type type_for(const ColumnType& source);
/// As Spark's SQL writes it, such as "decimal(9, 2)" or "array<long>".
std::string type_sql(const Type& type);
Type type_of(const SinkColumn& column);
SinkColumn column_of(const Field& field);

bool holds_every_value(const Type& from, const Type& to);
/// True if Iceberg reads the files of the one type as the other.
bool is_promotion(const Type& from, const Type& to);

/// Appends the stored form of a cell's bytes. Throws Refusal if the field would not give the value back.
void append_stored(std::string& out, const Field& field, const ColumnType& source, const ValueReader& values,
                   std::string_view bytes, Arena& arena);
/// The same for a stored value of another type, except that it rounds.
void append_converted(std::string& out, const Field& field, const Type& from, std::string_view stored);

/// As a part of a PlainKey.
std::string plain_text(const Type& type, std::string_view stored);

}  // namespace detoast::iceberg
