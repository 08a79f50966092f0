#pragma once

#include <string>

#include "connectors/kit/tables/sink_database.h"
#include "connectors/postgres/client/catalog.h"

namespace detoast::postgres {

/// A pipeline's rows in the sink's table detoast.progress, which docs/state-format.md describes.
class ProgressTable {
 public:
  /// Creates the table if need be.
  ProgressTable(Connection& connection, const std::string& pipeline);

  /// Throws unless the role may use the table, or create it.
  static void check_rights(Connection& connection);
  /// The rows of all pipelines.
  static std::vector<ProgressRow> read(Connection& connection);

  bool has(const Note& note);
  /// SQL that stores a note.
  std::string sql(const Note& note) const;

 private:
  void create();

  Connection& connection_;
  /// As an SQL literal.
  std::string pipeline_;
};

}  // namespace detoast::postgres
