#pragma once

// The types that users make: enums, domains, composites, ranges, and those of extensions.

#include <optional>
#include <vector>

#include "connectors/kit/tables/schema_step.h"
#include "connectors/postgres/client/definitions.h"
#include "processor/model/table_pattern.h"

namespace detoast::postgres {

struct TypeDefinition {
  QualifiedName name;
  /// Creates it. A domain gets no constraints, which the source sees to.
  std::string sql;
  /// An enum's labels in order, or a composite's attributes as CREATE TYPE has them.
  Names members;
  bool is_enum = false;
};

/// These types and all within them, each after those that it needs. None if `source` is null.
std::vector<TypeDefinition> read_types(Definitions* source, const std::vector<Oid>& types);
std::optional<TypeDefinition> read_sink_type(Connection& sink, const QualifiedName& name);
/// Gives the sink's type the members that only the source's has. It has no statements if there are none.
SchemaStep step_to_extend(const TypeDefinition& ours, const TypeDefinition& theirs);

}  // namespace detoast::postgres
