#pragma once

#include <string>

#include "connectors/postgres/sink/progress_table.h"

namespace detoast::postgres {

/// Makes a connection the only one that writes a pipeline's changes to the sink. A session of its own holds an advisory
/// lock for as long as it lasts. Through a pooler each transaction takes that lock, and then looks for this writer's
/// token in the progress table, which any later writer replaces or removes.
class WriterLock {
 public:
  /// Returns once the earlier writer can commit nothing more. If the caller has claimed the slot, that writer is
  /// ended. Otherwise it is waited for, unless it is an earlier session of this process.
  WriterLock(Connection& connection, ProgressTable& table, std::string pipeline, bool has_claim, const StopFlag& stop);

  /// Opens a transaction and runs `sql` in it. Throws ErrorKind::transient if another writer has taken over.
  void begin(const std::string& sql);

 private:
  std::string key(std::string_view kind) const;
  bool try_lock();
  bool try_take_over();
  std::string find_unknown_holder();
  void end_earlier_writer();
  /// Returns false if there is none.
  bool end_own_earlier_session();

  Connection& connection_;
  ProgressTable& table_;
  std::string pipeline_;
  /// Empty unless the connection is pooled.
  std::string token_;
};

}  // namespace detoast::postgres
