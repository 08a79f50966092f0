#pragma once

#include <deque>

#include "connectors/mysql/capture/place.h"

namespace detoast::mysql {

/// What has been read since the last known place. A commit can fall after any item of a batch, and needs the place of
/// that item.
class Trail {
 public:
  explicit Trail(Place place) : place_(std::move(place)) {}

  /// The transaction whose rows follow. It is whole at the position {number + 1, 0}.
  void begin(const Transaction& transaction, std::uint64_t number);
  /// A row at this position is its table's `count`th of the transaction. The id must outlive this.
  void add_row(Position position, const std::string& table_id, std::uint64_t count);
  /// Events between transactions.
  void move_on(std::uint64_t number, const std::string& file, std::uint64_t offset);

  /// The place at a position, which is never lower than the last.
  const Place& advance(Position position);
  std::size_t size() const { return steps_.size(); }

 private:
  /// Rows at one position after the other.
  struct Rows {
    Position first;
    const std::string* table_id;
    std::uint64_t count_before, size;
  };
  struct Step {
    /// Where it is whole.
    Position end;
    /// For events between transactions, it has only a file and an end.
    Transaction transaction;
    bool is_transaction = false;
  };

  Place place_;
  std::deque<Step> steps_;
  std::deque<Rows> rows_;
};

}  // namespace detoast::mysql
