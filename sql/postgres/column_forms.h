#pragma once

#include <map>
#include <optional>
#include <string>

#include "connectors/postgres/client/types.h"
#include "formats/debezium/markers.h"
#include "sql/dialect/table.h"

namespace detoast::sql {

/// Works out what the marker becomes in each Postgres type, by asking the server to cast it.
class ColumnForms {
 public:
  explicit ColumnForms(postgres::Connection& connection) : connection_(connection) {}

  /// Sets all but the column's name and `type`, which must be set. No transaction may be open. Returns the
  /// text that Debezium's JDBC sink writes into it for an unchanged value; empty if there is none.
  std::string complete(Column& column, postgres::Oid oid, std::int32_t modifier, const Markers& markers);

 private:
  struct TypeName {
    std::string bare;
    /// With its schema, and no length that SQL would add to it.
    std::string sql;
  };

  const TypeName& name_of(postgres::Oid oid);
  /// The value's text once it has been cast to `type` and then to `as`; nothing if the server refuses.
  const std::optional<std::string>& cast(const std::string& value, const std::string& type, const std::string& as);

  postgres::Connection& connection_;
  postgres::Types types_;
  std::map<postgres::Oid, TypeName> names_;
  std::map<std::string, std::optional<std::string>> casts_;
};

}  // namespace detoast::sql
