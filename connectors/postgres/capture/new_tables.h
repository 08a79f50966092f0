#pragma once

#include <map>

#include "connectors/postgres/capture/captured_table.h"
#include "connectors/postgres/capture/options.h"
#include "connectors/postgres/capture/user_tables.h"

namespace detoast::postgres {

/// Watches for tables that come to match the options while a capture runs.
class NewTables {
 public:
  /// All three must outlive this.
  NewTables(Connection& sql, const CaptureOptions& options, const CapturedTables& captured);

  /// Throws NewPlan if there is one that can be captured. Of one that cannot, it warns.
  void look();
  /// The same, if the stream has brought a table that it has not seen yet.
  void look_for(Oid table);

 private:
  std::set<Oid> find_captured(const UserTables& tables) const;
  void look_for_vanished(const UserTables& tables);

  Connection& sql_;
  const CaptureOptions& options_;
  const CapturedTables& captured_;
  bool can_appear_;
  /// Each table of the last look, with its name and its fitness.
  std::map<Oid, std::string> seen_;
};

}  // namespace detoast::postgres
