#pragma once

#include <string>

#include "connectors/postgres/capture/plan.h"
#include "processor/batch.h"

namespace detoast::postgres {

/// A pipeline's rows in the sink's table detoast.progress, which docs/state-format.md describes.
class ProgressTable {
 public:
  /// Creates the table if need be, and ends the session of the pipeline's earlier writer.
  ProgressTable(Connection& connection, const CapturePlan& plan, const StopFlag& stop);

  /// Throws unless the role may use the table, or create it.
  static void check_rights(Connection& connection);

  Progress read();
  /// SQL that stores a note, or the position.
  std::string sql(const Note& note) const;
  std::string sql(Position position) const;

 private:
  void create();
  void shut_out_others(const StopFlag& stop);

  Connection& connection_;
  /// As an SQL literal.
  std::string pipeline_;
};

}  // namespace detoast::postgres
