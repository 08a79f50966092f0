#include "connectors/postgres/sink/writer_lock.h"

#include <fmt/core.h>

#include <utility>

#include "processor/base/log.h"
#include "processor/base/random_token.h"

namespace detoast::postgres {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view token_name = "writer";
constexpr const char* begin_sql = "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE;";

// The first lock shuts other writers out. It alone does not show who has the session now, since 0.1.0 left it in those
// of poolers. So a writer also takes one of the other two, which say what is ours: the session, or its transaction.
constexpr std::string_view writer_key = "sink";
constexpr std::string_view own_session_key = "sink session";
constexpr std::string_view own_transaction_key = "sink transaction";

/// A third lock tells this process's sessions from those of others.
std::string process_key() {
  static const std::string token = random_token();
  return "sink process " + token;
}

// As long as the session of a killed run may linger.
constexpr std::chrono::seconds patience{4};

}  // namespace

WriterLock::WriterLock(Connection& connection, ProgressTable& table, std::string pipeline, bool has_claim,
                       const StopFlag& stop)
    : connection_(connection),
      table_(table),
      pipeline_(std::move(pipeline)),
      token_(connection.is_pooled() ? random_token() : "") {
  std::optional<Task> waiting;
  for (Clock::time_point deadline = Clock::now() + patience;; stop.sleep(std::chrono::milliseconds(20))) {
    const std::string holder = find_unknown_holder();
    if (holder.empty()) {
      if (try_take_over()) return;
      if (has_claim) {
        end_earlier_writer();
      } else if (!end_own_earlier_session()) {
        await_other_writer(waiting, stop);
      }
      deadline = Clock::now() + patience;
    } else if (Clock::now() > deadline) {
      throw Error(ErrorKind::transient,
                  fmt::format("the sink's server process {} has this pipeline's lock from detoast 0.1.0, and may be "
                              "serving other clients through a pooler",
                              holder),
                  fmt::format("Stop that capture if it runs. Then have the pooler open new server connections "
                              "(PgBouncer's RECONNECT), or run SELECT pg_terminate_backend({})",
                              holder));
    }
  }
}

std::string WriterLock::key(std::string_view kind) const {
  return fmt::format("hashtextextended('detoast {} {}', 0)", kind, pipeline_);
}

bool WriterLock::try_lock() {
  const std::string sql =
      connection_.is_pooled()
          ? fmt::format("SELECT CASE WHEN {0}({1}) THEN {0}({2}) END", "pg_try_advisory_xact_lock", key(writer_key),
                        key(own_transaction_key))
          : fmt::format("SELECT CASE WHEN {0}({1}) THEN {0}({2}) AND {0}({3}) END", "pg_try_advisory_lock",
                        key(writer_key), key(own_session_key), key(process_key()));
  return connection_.query(sql).flag(0, 0);
}

bool WriterLock::try_take_over() {
  connection_.query(begin_sql);
  const bool is_locked = try_lock();
  if (is_locked) connection_.query(table_.sql(Note{token_name, token_}));
  connection_.query("COMMIT");
  return is_locked;
}

std::string WriterLock::find_unknown_holder() {
  const Result rows = connection_.query(fmt::format("{} EXCEPT {} EXCEPT {}", advisory_lock_holders(key(writer_key)),
                                                    advisory_lock_holders(key(own_session_key)),
                                                    advisory_lock_holders(key(own_transaction_key))));
  return rows.rows() > 0 ? rows.string(0, 0) : "";
}

// It may be frozen with rows locked, or dead with a commit still on its way. We hold the slot, so it has no more
// business here. A pooled transaction is ended only once it is stuck: one that moves may be another client's by the
// time the signal comes.
void WriterLock::end_earlier_writer() {
  try {
    connection_.query(fmt::format(R"(
        SELECT pg_terminate_backend(pid) FROM ({} UNION {}
          AND pid IN (SELECT pid FROM pg_stat_activity WHERE (state_change > now() - interval '2 s') IS NOT TRUE)) held)",
                                  advisory_lock_holders(key(own_session_key)),
                                  advisory_lock_holders(key(own_transaction_key))));
  } catch (const ServerError& error) {
    if (!error.is(insufficient_privilege)) throw;
    log::warn_once("waiting for another role's capture to leave the sink; give both the same role");
  }
}

// We have given its connection up, which the server may never learn. A pooled session may be another client's by now.
bool WriterLock::end_own_earlier_session() {
  if (connection_.is_pooled()) return false;
  const std::string sessions = advisory_lock_holders(key(process_key()));
  return connection_.query(fmt::format("SELECT pg_terminate_backend(pid) FROM ({}) held", sessions)).rows() > 0;
}

void WriterLock::begin(const std::string& sql) {
  if (!connection_.is_pooled()) {
    connection_.query(begin_sql + sql);
    return;
  }
  connection_.query(begin_sql);
  // The token is read by a statement of its own, which sees all that was committed before the lock was ours.
  if (!try_lock() || !table_.has({token_name, token_})) {
    connection_.query("ROLLBACK");
    throw Error(ErrorKind::transient, "another process has taken over the sink");
  }
  connection_.query(sql);
}

}  // namespace detoast::postgres
