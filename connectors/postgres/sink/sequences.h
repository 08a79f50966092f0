#pragma once

#include <chrono>
#include <optional>

#include "connectors/postgres/client/definitions.h"
#include "connectors/postgres/sink/table_lists.h"

namespace detoast::postgres {

/// Moves the sink's sequences forward to where the source's are, so that the application can take its next numbers from
/// the copy. The log has no events for sequences, so it asks the source.
class Sequences {
 public:
  Sequences(Connection& sink, Definitions& source, TableLists tables)
      : sink_(sink), source_(source), tables_(std::move(tables)) {}

  /// Call it outside a transaction. Unless it is `urgent`, it does so at most once a second.
  void catch_up(bool is_urgent);

 private:
  struct Pair {
    Oid source, sink;
    std::string sink_name;
    /// What the source's was at, when the sink's was last moved.
    std::string value;
  };

  std::vector<Pair> find_pairs();
  void move_forward();

  Connection& sink_;
  Definitions& source_;
  TableLists tables_;
  std::optional<std::vector<Pair>> pairs_;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace detoast::postgres
