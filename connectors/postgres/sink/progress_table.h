#pragma once

#include <string>

#include "connectors/kit/capture_plan.h"
#include "connectors/postgres/client/catalog.h"
#include "processor/model/batch.h"

namespace detoast::postgres {

/// A pipeline's rows in the sink's table detoast.progress, which docs/state-format.md describes.
class ProgressTable {
 public:
  /// Creates the table if need be.
  ProgressTable(Connection& connection, const CapturePlan& plan);

  /// Throws unless the role may use the table, or create it.
  static void check_rights(Connection& connection);

  Progress read();
  bool has(const Note& note);
  /// SQL that stores a note, or the position.
  std::string sql(const Note& note) const;
  std::string sql(Position position) const;

 private:
  void create();

  Connection& connection_;
  /// As an SQL literal.
  std::string pipeline_;
};

}  // namespace detoast::postgres
