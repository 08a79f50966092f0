#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "connectors/kit/capture_plan.h"

namespace detoast {

/// A session with a database whose outbox is polled. An outage is an ErrorKind::transient.
class OutboxDatabase {
 public:
  using RowVisitor = std::function<void(std::span<const std::optional<std::string_view>> row)>;

  virtual ~OutboxDatabase() = default;

  /// Tells the server and the database from others.
  virtual std::string identity() = 0;
  /// The table that a --table names; nothing if there is none.
  virtual std::optional<PlannedTable> describe(const std::string& name) = 0;
  /// Of the cells that select() gives.
  virtual Encoding encoding() const = 0;
  virtual bool may_have_bad_bytes() const { return false; }

  virtual std::string quoted(std::string_view name) const = 0;
  /// SQL for the value that select() has given as these bytes.
  virtual std::string literal(const ColumnType& type, std::string_view bytes) const = 0;
  /// SQL that stands for 0 or 1 in an integer, a boolean or a bit.
  virtual std::string flag(bool value) const = 0;

  /// Takes the lock with this name if it is free. It lasts as long as the session, which the server ends if it is
  /// silent for `patience`.
  virtual bool try_lock(const std::string& name, std::chrono::seconds patience) = 0;
  /// Throws if the locks are lost.
  virtual void keep_locks() = 0;
  virtual void select(const std::string& sql, const RowVisitor& visit) = 0;
  /// Commits it, and returns how many rows it has found.
  virtual std::uint64_t execute(const std::string& sql) = 0;
};

}  // namespace detoast
