#pragma once

#include <vector>

#include "connectors/kit/tables/sink_database.h"

namespace detoast {

/// Runs writes as if in order, in transactions that it opens as needed, without waiting for each. It keeps them until
/// they have run, so that it can send them again in their thorough form.
class WriteQueue {
 public:
  explicit WriteQueue(SinkDatabase& database) : database_(database) {}

  /// It copies the write. The table must live until the queue is empty.
  void add(SinkTable& table, const RowWrite& write);

  bool empty() const { return writes_.empty(); }
  bool has_unsent() const { return sent_ < writes_.size(); }
  bool has_unsent_for(const QualifiedName& table) const;
  bool is_in_transaction() const { return is_in_transaction_; }
  std::size_t held_bytes() const;
  /// How many writes it has been given, and how many of them are committed.
  std::size_t added() const { return cleared_ + writes_.size(); }
  std::size_t committed() const { return committed_; }

  /// Sends all that is queued.
  void send();
  /// Waits until what was sent has run. If one is refused, it undoes all that were sent since the last call, drops
  /// them, and throws the Refusal.
  void settle();
  /// Commits what was sent, with these notes. What was not sent stays queued.
  void commit(const Notes& notes);
  /// Undoes the open transaction, and drops what is queued.
  void roll_back();

 private:
  struct Queued {
    SinkTable* table;
    RowWrite write;
    std::size_t first_value, value_count;
  };

  void transmit(std::size_t index);
  std::optional<Refusal> await_sent();
  void clear();

  SinkDatabase& database_;
  std::vector<Queued> writes_;
  /// The writes before `settled_` have run, and those before `sent_` are on their way.
  std::size_t settled_ = 0;
  std::size_t sent_ = 0;
  std::size_t cleared_ = 0;
  std::size_t committed_ = 0;
  std::vector<SqlValue> values_;
  Arena bytes_;
  bool is_in_transaction_ = false;
  /// How many more times writes are sent in their thorough form from the start, since the quick one went wrong.
  int thorough_rounds_ = 0;
};

}  // namespace detoast
