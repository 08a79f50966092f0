#pragma once

#include <map>

#include "connectors/kit/tables/table_dialect.h"
#include "connectors/postgres/sink/row_writer.h"

namespace detoast::postgres {

/// Postgres's side of a table sink. A statement that the server refuses throws RowWriter::Refusal.
class SinkDialect final : public TableDialect {
 public:
  /// Returns once no earlier writer can commit, and the plan's tables are there.
  SinkDialect(Connection& connection, const SinkOptions& options, const CapturePlan& plan, const StopFlag& stop);

  Progress read_progress() override { return progress_.read(); }
  std::unique_ptr<TableWriter> open(const TableSchema& schema) override;
  void empty_tables(std::span<const std::string> ids) override;

  bool has_unsent() const override { return writer_.has_unsent(); }
  void send() override { writer_.send(); }
  void settle() override { writer_.settle(); }
  bool is_in_transaction() const override { return writer_.is_in_transaction(); }
  void commit(const Notes& notes, const Checkpoint& position) override;

  std::size_t held_bytes() const { return writer_.held_bytes(); }

 private:
  Connection& connection_;
  ProgressTable progress_;
  WriterLock lock_;
  RowWriter writer_;
  Targets targets_;
  /// By their SQL.
  std::map<std::string, RowStatement> truncations_;
};

}  // namespace detoast::postgres
