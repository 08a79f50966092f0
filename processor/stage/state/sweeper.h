#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "processor/stage/state/rows.h"
#include "processor/stage/state/tables.h"

namespace detoast {

/// Frees what the state no longer needs, a bounded step at a time: the rows of forgotten and truncated tables, the
/// values of invalidated columns, and expired hand-offs and positions. No answer depends on its progress.
class Sweeper {
 public:
  Sweeper(StagedState& state, Tables& tables, Rows& rows) : state_(state), tables_(tables), rows_(rows) {}

  /// Stages one step's changes, and returns false if there was nothing to do. Nothing may be staged in memory before.
  bool step(std::int64_t now_s);
  /// Call it when staged changes have been discarded.
  void restart();

 private:
  /// Hands one step's worth of the records under `prefix` to `visit`, in `row_`. Returns true if they were the last.
  bool walk(const std::string& prefix, const std::function<void()>& visit);
  void free_retired(Table& table);
  void prune(Table& table);
  bool expire(std::int64_t now_s);
  /// Returns false if the step filled up before the scope was done.
  bool expire_in(const std::string& scope, std::int64_t now_s);

  StagedState& state_;
  Tables& tables_;
  Rows& rows_;
  Row row_;
  /// Where the walk under way goes on; empty between walks.
  std::string cursor_;
  bool pruning_ = false;
  /// The revision of the table being pruned when its walk began.
  std::uint64_t walk_revision_ = 0;
  /// By scope: no expiry entry lies below this one.
  StringMap<std::string> expiry_cursors_;
  std::int64_t next_expiry_s_ = 0;
};

}  // namespace detoast
