#pragma once

#include <memory>
#include <span>
#include <string>

#include "processor/model/batch.h"
#include "processor/model/table_schema.h"

namespace detoast {

/// Which columns an update writes: a character for each.
using ColumnChoice = std::string;
inline constexpr char column_written = '1';
inline constexpr char column_left_out = '0';

/// Writes the events of one TableSchema to their table in the sink. Each finds its row by the event's old key or, if
/// there is none, by its key. A write is only queued, and copies what it needs of the event.
class TableWriter {
 public:
  enum class IfMissing : std::uint8_t { fail, insert, skip };

  virtual ~TableWriter() = default;

  virtual void upsert(const Event& event) = 0;
  virtual void update(const Event& event, const ColumnChoice& columns, IfMissing if_missing) = 0;
  virtual void remove(const Event& event) = 0;
  /// Asks the database. Nothing may be queued.
  virtual bool has_row(const Event& event) = 0;

  /// True if it has prepared so many statements that it wants to drop them, for which nothing may be queued.
  virtual bool has_too_many_statements() const = 0;
  virtual void drop_statements() = 0;
};

/// A session with one kind of SQL database. It runs the queued writes of all of its tables in order, in a transaction
/// that it opens when it needs one. ChangeApplier and SinkTransactions decide what is written, and when.
class TableDialect {
 public:
  virtual ~TableDialect() = default;

  /// What the database has stored of this pipeline.
  virtual Progress read_progress() = 0;
  /// Nothing may be queued. Throws ErrorKind::usage, with the fix, unless the sink's table can take such rows.
  virtual std::unique_ptr<TableWriter> open(const TableSchema& schema) = 0;
  /// Queues the removal of all rows of the tables with these ids, as one step.
  virtual void empty_tables(std::span<const std::string> ids) = 0;

  virtual bool has_unsent() const = 0;
  /// Sends all that is queued, and need not wait for it.
  virtual void send() = 0;
  /// Waits until what was sent has run.
  virtual void settle() = 0;
  virtual bool is_in_transaction() const = 0;
  /// Commits what was sent, with these notes and, if it is given, the position. What was not sent stays queued.
  virtual void commit(const Notes& notes, const Checkpoint& position) = 0;
};

}  // namespace detoast
