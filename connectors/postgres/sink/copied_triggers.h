#pragma once

#include <set>

#include "connectors/postgres/client/definitions.h"
#include "connectors/postgres/sink/table_lists.h"

namespace detoast::postgres {

/// A sink that was made from the source's schema has the source's triggers, rules and foreign keys. Their effects are
/// in the events already, so they must not act again. Postgres silences them all for a session that is a replica,
/// except those that are enabled ALWAYS, which the sink's own then have to be. This works out what to do; it changes
/// nothing.
struct CopiedTriggers {
  /// `source` may be null. With `has_no_order`, changes of different tables come in any order, which no foreign key
  /// could take.
  CopiedTriggers(Connection& sink, Definitions* source, const TableLists& tables, const Notes& notes,
                 bool has_no_order);

  /// The session is to be a replica, after these statements.
  bool is_replica = false;
  Names sql;
  /// It is one by the user's settings, who then wants the sink's own triggers silent too.
  bool was_replica = false;
  /// Copies that will act all the same, with the fix.
  std::vector<Error> problems;
  /// SQL of a trigger or a rule will run.
  bool runs_other_sql = false;
  /// What a later start has to know: a copy stays one when the source drops its own.
  Notes changed_notes;
};

}  // namespace detoast::postgres
