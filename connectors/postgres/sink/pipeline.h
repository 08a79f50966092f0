#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/client/connection.h"

namespace detoast::postgres {

/// SQL that is sent many times.
struct Statement {
  std::string sql;
  std::vector<Oid> types;
  /// It is wrong unless it finds every row that it is about.
  bool needs_rows = false;
  /// Its name on the server; empty until it has been sent.
  std::string name;
};

/// Sends statements without waiting for their results, by libpq's pipeline mode. They must run inside BEGIN. The
/// connection takes ordinary queries only after finish().
class Pipeline {
 public:
  struct Outcome {
    /// The first statement that failed or changed too few rows; null if none did.
    const Statement* culprit = nullptr;
    std::optional<ServerError> error;
    /// As it was sent with.
    std::size_t serial = 0;
  };

  Pipeline(Connection& connection, const StopFlag& stop) : connection_(connection), stop_(stop) {}

  /// A null value is NULL. The statement must live until finish().
  void send(Statement& statement, std::span<const char* const> values, std::size_t serial);
  /// The same with values in Postgres's binary form, for a statement that is about this many rows.
  void send_binary(Statement& statement, std::span<const std::string> values, std::size_t serial, std::size_t rows);
  /// Waits for all that was sent.
  Outcome finish();

 private:
  struct Sent {
    Statement* statement;
    bool is_preparation;
    std::size_t needed_rows;
    std::size_t serial;
  };

  /// `lengths` and `formats` are libpq's, and null for texts.
  void transmit(Statement& statement, std::span<const char* const> values, const int* lengths, const int* formats,
                std::size_t serial, std::size_t rows);
  void check(int succeeded) const;
  void flush();
  void await(bool output);
  Result next_result();

  Connection& connection_;
  const StopFlag& stop_;
  std::vector<Sent> sent_;
  std::size_t unflushed_bytes_ = 0;
  std::size_t names_ = 0;
};

}  // namespace detoast::postgres
