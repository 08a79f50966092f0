#include "connectors/postgres/sink/postgres_sink.h"

#include <fmt/core.h>

#include "connectors/kit/tables/change_applier.h"
#include "connectors/postgres/sink/sink_dialect.h"

namespace detoast::postgres {
namespace {

constexpr std::string_view read_only = "25006";

Connection connect(const SinkOptions& options, const StopFlag& stop) {
  Connection connection(options.dsn, Connection::Mode::sql, stop);
  // The sink's triggers expect their own search path. The source is told that a commit is durable.
  const Result row = connection.query(R"(
      RESET search_path; SET default_transaction_read_only = off; SET xmloption = content;
      SELECT pg_is_in_recovery(), current_setting('synchronous_commit') = 'off')");
  if (row.flag(0, 0)) throw Error(ErrorKind::transient, "the sink is a standby", "Point --sink at the primary");
  if (row.flag(0, 1)) connection.query("SET synchronous_commit = local");
  return connection;
}

std::string fix_for(const ServerError& error, const Connection& connection, const Target& target) {
  if (error.is(insufficient_privilege)) {
    return fmt::format("Run GRANT SELECT, INSERT, UPDATE, DELETE ON {} TO {}", target.table.sql(),
                       quote_name(connection.user()));
  }
  if (error.is("42P01") || error.is("3F000")) return "Create the table again, and fill it with detoast backfill";
  if (error.is("42703")) return "Add the column";
  if (error.is("23503")) return "Drop the foreign key, or add ?options=-csession_replication_role%3Dreplica to --sink";
  return "Mend the table or its rows, so that it takes the source's. Nothing is lost: the next start tries again";
}

}  // namespace

struct PostgresSink::Session {
  Session(const SinkOptions& options, const CapturePlan& plan, Sink* dead_letters, const StopFlag& stop)
      : connection(connect(options, stop)),
        dialect(connection, options, plan, stop),
        transactions(dialect, dead_letters),
        applier(dialect, transactions) {}

  Connection connection;
  SinkDialect dialect;
  SinkTransactions transactions;
  ChangeApplier applier;
};

PostgresSink::PostgresSink(SinkOptions options, const CapturePlan& plan, Sink* dead_letters, const StopFlag& stop)
    : options_(std::move(options)), plan_(plan), dead_letters_(dead_letters), stop_(stop) {}
PostgresSink::~PostgresSink() = default;

template <class Call>
auto PostgresSink::explained(const Call& call) const {
  try {
    return call();
  } catch (const RowWriter::Refusal& refusal) {
    const ServerError& error = refusal.error;
    const Target& target = *refusal.target;
    const std::string cause = fmt::format("{} in the sink refuses a change of {}. {}", target.table.label(),
                                          target.source_label, error.what());
    if (error.is(read_only)) throw Error(ErrorKind::transient, cause);
    throw Error(error.is("42") || error.is("3F") ? ErrorKind::usage : ErrorKind::failed, cause,
                fix_for(error, session_->connection, target));
  } catch (const ServerError& error) {
    throw Error(error.is(read_only) ? ErrorKind::transient : error.kind(), fmt::format("the sink: {}", error.what()));
  }
}

void PostgresSink::check() const {
  explained([&] { connect(options_, stop_); });
}

Progress PostgresSink::recover() {
  session_.reset();
  session_ = explained([&] { return std::make_unique<Session>(options_, plan_, dead_letters_, stop_); });
  return session_->transactions.stored();
}

void PostgresSink::write(const Item& item) {
  explained([&] { session_->applier.apply(item); });
}

void PostgresSink::save_note(const Note& note) { session_->transactions.save_note(note); }

void PostgresSink::end_transaction(Position position) {
  explained([&] { session_->transactions.end_transaction(position); });
}

std::size_t PostgresSink::held_bytes() const { return session_->dialect.held_bytes(); }

bool PostgresSink::commit(const Commit& commit) {
  return explained([&] { return session_->transactions.commit(commit); });
}

}  // namespace detoast::postgres
