#pragma once

#include <vector>

#include "connectors/postgres/sink/write_groups.h"
#include "connectors/postgres/sink/writer_lock.h"
#include "processor/base/arena.h"

namespace detoast::postgres {

/// One change to a row, or to tables.
struct RowWrite {
  RowStatement* statement;
  /// What to run instead if `statement` finds no row; null if there is nothing else to run.
  RowStatement* fallback = nullptr;
};

/// Runs writes as if in order, in transactions that it opens as needed, without waiting for each. An update is first
/// sent without the values that it leaves out. If its row turns out to be missing, the writes since the last check are
/// undone and sent again in their other form.
class RowWriter {
 public:
  RowWriter(Connection& connection, WriterLock& lock, const StopFlag& stop)
      : connection_(connection), lock_(lock), pipeline_(connection, stop) {}

  /// Queues a write. Its statements must live until it is settled.
  void add(const RowWrite& write, std::span<const std::optional<std::string_view>> values);

  bool has_unsent() const { return sent_ < writes_.size(); }
  std::size_t held_bytes() const { return bytes_.used_bytes() + values_.size() * sizeof(char*) + writes_.size() * 64; }

  /// Sends all that is queued.
  void send();
  /// Waits until what was sent has run. The connection then takes queries.
  void settle();
  /// Settles, runs `sql`, and commits. What has not been sent stays queued.
  void commit(const std::string& sql);
  /// Settles, and runs a statement that is wrong if it finds no row. Returns false in that case.
  bool finds(RowStatement& statement, std::span<const std::optional<std::string_view>> values);
  bool is_in_transaction() const { return is_in_transaction_; }

  /// Thrown for a statement that the server refuses, with the transaction rolled back.
  struct Refusal {
    ServerError error;
    const Target* target;
  };

 private:
  struct Queued : RowWrite {
    std::size_t first_value;
  };

  void begin();
  std::size_t store(std::span<const std::optional<std::string_view>> values);
  void transmit(RowStatement& statement, std::size_t first_value);
  void transmit(const Queued& write);
  bool finish();
  void await_sent();

  Connection& connection_;
  WriterLock& lock_;
  Pipeline pipeline_;
  WriteGroups groups_{pipeline_};
  std::vector<Queued> writes_;
  /// The writes before `settled_` have run, and those before `sent_` are on their way.
  std::size_t settled_ = 0;
  std::size_t sent_ = 0;
  std::vector<const char*> values_;
  Arena bytes_;
  std::vector<const char*> parameters_;
  bool is_in_transaction_ = false;
  /// How many more times writes are sent in their other form from the start, since rows were missing.
  int fallback_rounds_ = 0;
};

}  // namespace detoast::postgres
