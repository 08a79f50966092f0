#include "connectors/mysql/catalog/view.h"

#include "connectors/mysql/binlog/log_stream.h"

namespace detoast::mysql {
namespace {

constexpr const char* begin_sql = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY";

// MySQL counts a transaction without a GTID from when it is logged until it has committed.
std::uint64_t count_committing(Connection& sql) {
  const Connection::Rows rows = sql.query("SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'");
  return rows.empty() ? 0 : std::stoull(rows[0].at(1));
}

// A busy server always has some. But they commit in the log's order, so they are its latest.
bool has_committed_up_to(Connection& sql, const Server& server, const Coordinates& place) {
  constexpr int tries = 20;
  for (int i = 0; i < tries; ++i) {
    if (count_committing(sql) == 0) return true;
  }
  if (server.setting("binlog_order_commits") != "ON") return false;
  LogStream log(server.open_log(place));
  std::uint64_t later = 0;
  constexpr std::uint64_t enough = 100'000;
  for (const LogEvent* event = nullptr; later < enough && (event = log.next({})) != nullptr;)
    later += event->type == EventType::anonymous_gtid ? 1 : 0;
  return count_committing(sql) <= later;
}

}  // namespace

std::optional<View> View::open(Connection& sql, const Server& server, const Coordinates& passed) {
  View view;
  if (server.is_mariadb) {
    std::map<std::string, std::string> status;
    for (const auto& row : sql.query(std::string(begin_sql) + "; SHOW STATUS LIKE 'Binlog\\_snapshot\\_%'"))
      status[row.at(0)] = row.at(1);
    view.seen_until_ = log_number(status["Binlog_snapshot_file"], std::stoull(status["Binlog_snapshot_position"]));
    view.is_exact_ = true;
    if (view.seen_until_ >= passed.number()) return view;
    sql.query("ROLLBACK");
    return std::nullopt;
  }
  const Coordinates end = server.log_end(sql);
  if (server.has_gtids) {
    view.seen_gtids_ = end.gtids;
    if (!end.gtids.contains(passed.gtids)) return std::nullopt;
  } else {
    view.seen_until_ = end.number();
    if (!has_committed_up_to(sql, server, end)) return std::nullopt;
  }
  sql.query(begin_sql);
  return view;
}

void View::open_once_visible(Connection& sql, const Server& server, const Coordinates& passed) {
  for (std::chrono::milliseconds pause{1}; !open(sql, server, passed); pause *= 2) {
    if (pause > std::chrono::seconds(2))
      throw Error(
          ErrorKind::transient,
          "a query is waiting for a commit that is not visible yet, as while a semi-synchronous replica is away");
    server.stop().sleep(pause);
  }
}

// With GTIDs on, a transaction without one is from before they were turned on.
bool View::has_seen(const LogPlace& place) const {
  if (!seen_gtids_) return log_number(place.file, place.transaction_offset) < seen_until_;
  return seen_gtids_->contains(GtidSet::parse(place.gtid).value());
}

}  // namespace detoast::mysql
