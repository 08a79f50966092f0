#pragma once

#include <string>
#include <vector>

#include "formats/debezium/config/shown_part.h"
#include "sql/postgres/postgres_dialect.h"

namespace detoast::sql {

/// The names by which a connector's settings can speak of a source table's rows. A row of a partitioned table goes by
/// its partition's name or by a table's above it, as the publication says.
class ConnectorNames {
 public:
  /// With no `connector`, everything is shown.
  ConnectorNames(PostgresDialect& source, const Table& table, const DebeziumConfig* connector);

  const std::vector<std::string>& all() const { return captured_; }

  /// Shows nothing if the connector does not read the table, or treats the column differently under these names.
  ShownPart shown_part(const Column& column) const;

 private:
  const DebeziumConfig* connector_;
  std::vector<std::string> captured_;
  /// Those of `captured_` that are in the connector's publication, or all of them if none is.
  std::vector<std::string> published_;
};

}  // namespace detoast::sql
