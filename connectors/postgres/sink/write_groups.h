#pragma once

#include <span>
#include <unordered_set>
#include <vector>

#include "connectors/postgres/sink/row_statements.h"

namespace detoast::postgres {

/// Gathers small writes into one statement for each kind, which costs the server half as much. Writes to different rows
/// change their order by that, so it takes only those whose target cannot tell.
class WriteGroups {
 public:
  explicit WriteGroups(Pipeline& pipeline) : pipeline_(pipeline) {}

  /// Returns false, taking nothing, if the write must go by itself. `values` are its parameters.
  bool add(RowStatement& statement, std::span<const char* const> values);
  /// Sends what it has. Call it before anything else is sent.
  void flush();

 private:
  struct Group {
    RowStatement* statement;
    /// For each parameter, an array without its end.
    std::vector<std::string> arrays;
    std::size_t rows = 0;
  };

  Pipeline& pipeline_;
  std::vector<Group> groups_;
  /// A hash of each row that the groups touch. A collision only ends them early.
  std::unordered_set<std::size_t> rows_;
};

}  // namespace detoast::postgres
