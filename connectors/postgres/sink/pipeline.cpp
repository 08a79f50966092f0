#include "connectors/postgres/sink/pipeline.h"

#include <libpq-fe.h>
#include <poll.h>

#include <cstdlib>
#include <cstring>

namespace detoast::postgres {
namespace {

// Each takes the server's memory. Further statements are parsed each time.
constexpr std::size_t max_prepared = 4096;
constexpr std::size_t flush_bytes = std::size_t{64} << 10U;

}  // namespace

void Pipeline::check(int succeeded) const {
  if (succeeded != 1) connection_.fail();
}

void Pipeline::send(Statement& statement, std::span<const char* const> values, std::size_t serial) {
  for (const char* value : values) unflushed_bytes_ += 16 + (value != nullptr ? std::strlen(value) : 0);
  transmit(statement, values, nullptr, nullptr, serial, 1);
}

void Pipeline::send_binary(Statement& statement, std::span<const std::string> values, std::size_t serial,
                           std::size_t rows) {
  std::vector<const char*> starts;
  std::vector<int> lengths;
  for (const std::string& value : values) {
    starts.push_back(value.data());
    lengths.push_back(static_cast<int>(value.size()));
    unflushed_bytes_ += value.size();
  }
  transmit(statement, starts, lengths.data(), std::vector<int>(values.size(), 1).data(), serial, rows);
}

void Pipeline::transmit(Statement& statement, std::span<const char* const> values, const int* lengths,
                        const int* formats, std::size_t serial, std::size_t rows) {
  PGconn* const to = connection_.get();
  if (sent_.empty()) check(PQsetnonblocking(to, 1) == 0 ? PQenterPipelineMode(to) : 0);
  const int count = static_cast<int>(values.size());
  const auto* const types = reinterpret_cast<const ::Oid*>(statement.types.data());
  // A named statement would outlast the transaction, in a session that the pooler hands on.
  if (statement.name.empty() && names_ < max_prepared && !connection_.is_pooled()) {
    statement.name = "detoast" + std::to_string(++names_);
    check(PQsendPrepare(to, statement.name.c_str(), statement.sql.c_str(), count, types));
    sent_.push_back({&statement, true, 0, serial});
  }
  check(statement.name.empty()
            ? PQsendQueryParams(to, statement.sql.c_str(), count, types, values.data(), lengths, formats, 0)
            : PQsendQueryPrepared(to, statement.name.c_str(), count, values.data(), lengths, formats, 0));
  sent_.push_back({&statement, false, statement.needs_rows ? rows : 0, serial});
  if (unflushed_bytes_ >= flush_bytes) flush();
}

// The server stops reading when nobody takes its results.
void Pipeline::await(bool output) {
  pollfd wanted{PQsocket(connection_.get()), static_cast<short>(POLLIN | (output ? POLLOUT : 0)), 0};
  connection_.watch().expect("the results of writes");
  if (wanted.fd >= 0 && poll(&wanted, 1, 100) <= 0) return stop_.check();
  connection_.watch().heard();
  check(PQconsumeInput(connection_.get()));
}

void Pipeline::flush() {
  int left = 0;
  while ((left = PQflush(connection_.get())) > 0) await(true);
  check(left + 1);
  unflushed_bytes_ = 0;
}

Result Pipeline::next_result() {
  while (PQisBusy(connection_.get()) != 0) await(false);
  Result result(PQgetResult(connection_.get()));
  if (PQstatus(connection_.get()) != CONNECTION_OK) connection_.fail();
  return result;
}

Pipeline::Outcome Pipeline::finish() {
  Outcome outcome;
  if (sent_.empty()) return outcome;
  PGconn* const from = connection_.get();
  check(PQpipelineSync(from));
  flush();
  for (const auto& [statement, is_preparation, needed_rows, serial] : sent_) {
    const Result result = next_result();
    const ExecStatusType status = PQresultStatus(result.get());
    const bool has_run = status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
    if (is_preparation && !has_run) statement->name.clear();
    const bool is_short =
        has_run && needed_rows > 0 && std::strtoull(PQcmdTuples(result.get()), nullptr, 10) < needed_rows;
    if (outcome.culprit == nullptr && (is_short || !has_run)) {
      outcome.culprit = statement;
      outcome.serial = serial;
      if (!has_run) outcome.error = connection_.error_of(result.get());
    }
    // A null result ends each statement's.
    next_result();
  }
  sent_.clear();
  check(PQresultStatus(next_result().get()) == PGRES_PIPELINE_SYNC ? PQexitPipelineMode(from) : 0);
  check(PQsetnonblocking(from, 0) + 1);
  return outcome;
}

}  // namespace detoast::postgres
