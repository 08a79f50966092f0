#pragma once

#include <set>
#include <span>
#include <unordered_set>
#include <utility>
#include <vector>

#include "connectors/postgres/sink/row_statements.h"

namespace detoast::postgres {

/// Gathers small writes into one statement for each kind, which costs the server half as much. Writes to different rows
/// change their order by that, so it takes only those whose target cannot tell.
class WriteGroups {
 public:
  explicit WriteGroups(Pipeline& pipeline) : pipeline_(pipeline) {}

  /// `values` are the statement's parameters.
  void send(RowStatement& statement, std::span<const char* const> values, std::size_t serial);
  Pipeline::Outcome finish() {
    flush();
    return pipeline_.finish();
  }
  /// The tables that it has been given writes for since the last call.
  std::set<Oid> take_written() { return std::exchange(written_, {}); }

 private:
  void flush();

  struct Group {
    RowStatement* statement;
    /// For each parameter, an array whose head lacks its size.
    std::vector<std::string> arrays;
    std::size_t rows = 0;
  };

  Pipeline& pipeline_;
  std::vector<Group> groups_;
  std::set<Oid> written_;
  /// That of the first write in the groups.
  std::size_t first_serial_ = 0;
  /// A hash of each row that the groups touch. A collision only ends them early.
  std::unordered_set<std::size_t> rows_;
};

}  // namespace detoast::postgres
