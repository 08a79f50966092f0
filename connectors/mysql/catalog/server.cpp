#include "connectors/mysql/catalog/server.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "connectors/mysql/binlog/sql_tokens.h"
#include "formats/debezium/config/java_regex.h"
#include "processor/base/joined.h"
#include "processor/model/source.h"

namespace detoast::mysql {
namespace {

constexpr const char* rights = "Run GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO the user";

std::string identity_of(Connection& sql) {
  return sql.query(sql.is_mariadb() ? "SELECT @@server_id" : "SELECT @@server_uuid").at(0).at(0);
}

}  // namespace

Server::Server(Address address, Connection& sql, const StopFlag& stop)
    : is_mariadb(sql.is_mariadb()), identity(identity_of(sql)), address_(std::move(address)), stop_(&stop) {
  for (const auto& row : sql.query(R"(
      SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'log_bin', 'binlog_format', 'binlog_row_image',
        'binlog_row_metadata', 'binlog_row_value_options', 'binlog_order_commits', 'gtid_mode', 'lower_case_table_names',
        'log_slave_updates', 'log_replica_updates', 'read_only', 'sync_binlog', 'binlog_annotate_row_events', 'binlog_expire_logs_seconds'))")) {
    settings_[row.at(0)] = row.at(1);
  }
  has_gtids = is_mariadb || setting("gtid_mode") == "ON";
  const std::string its_image = setting("binlog_row_image");
  image = its_image == "MINIMAL" ? RowImage::minimal : its_image == "NOBLOB" ? RowImage::noblob : RowImage::full;
  for (const auto& row : sql.query("SHOW GLOBAL STATUS LIKE 'Uptime'"))
    started_at_s = std::time(nullptr) - std::stoll(row.at(1));
}

Connection Server::connect_to(const Address& address, const StopFlag& stop) {
  Connection sql(address, &stop);
  sql.query(
      "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; "
      "SET wait_timeout = 2000000, net_write_timeout = 2000000, sql_quote_show_create = 1");
  return sql;
}

Connection Server::connect() const {
  Connection sql = connect_to(address_, *stop_);
  if (identity_of(sql) != identity)
    throw NewPlan("starting again, since the address of the source leads to another server now");
  return sql;
}

Connection::Rows Server::log_status(Connection& sql) const {
  const bool has_new_name = !is_mariadb && strverscmp(setting("version").c_str(), "8.2") >= 0;
  try {
    Connection::Rows rows = sql.query(has_new_name ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");
    if (!rows.empty()) return rows;
  } catch (const ServerError& error) {
    if (!error.is_access_denied()) throw;
    throw Error(ErrorKind::usage, error.cause(), rights);
  }
  throw Error(ErrorKind::usage, "the source writes no binlog", "Start it with log_bin=binlog and a server_id");
}

void Server::check_log(Connection& sql) {
  const std::vector<std::string> status = log_status(sql)[0];
  only_logged_ = split_setting(status.at(2));
  not_logged_ = split_setting(status.at(3));
  if (image != RowImage::full && setting("binlog_annotate_row_events") == "OFF") {
    throw Error(
        ErrorKind::usage,
        "the source's binlog does not tell a REPLACE, which resets the columns that it leaves out, from an UPDATE",
        "Set binlog_annotate_row_events=ON, or binlog_row_image=FULL");
  }
  if (setting("binlog_format") == "ROW") return;
  throw Error(
      ErrorKind::usage,
      fmt::format("the source has binlog_format={}, which logs statements in place of rows", setting("binlog_format")),
      "Set binlog_format=ROW, and have the applications connect again");
}

void Server::check_logged(const QualifiedName& table) const {
  const auto is_its = [&](const std::string& database) { return is_same_name(database, table.schema); };
  if (only_logged_.empty() ? std::ranges::none_of(not_logged_, is_its) : std::ranges::any_of(only_logged_, is_its))
    return;
  throw Error(ErrorKind::usage, fmt::format("the source leaves the database {} out of its binlog", table.schema),
              "Change its binlog_do_db or binlog_ignore_db");
}

Coordinates Server::log_end(Connection& sql) const {
  const std::string committed = is_mariadb ? sql.query("SELECT @@global.gtid_binlog_pos").at(0).at(0) : "";
  const std::vector<std::string> status = log_status(sql)[0];
  const std::optional<GtidSet> gtids = GtidSet::parse(is_mariadb ? committed : status.at(4));
  if (!gtids) throw Error(ErrorKind::failed, "the source gives its GTIDs in an unknown form");
  return {status.at(0), std::stoull(status.at(1)), *gtids, true, !has_gtids};
}

std::int64_t Server::now_us(Connection& sql) {
  return std::stoll(sql.query("SELECT ROUND(UNIX_TIMESTAMP(NOW(6)) * 1000000)").at(0).at(0));
}

std::uint64_t Server::bytes_after(Connection& sql, const Coordinates& place) {
  std::uint64_t bytes = 0;
  for (const auto& row : sql.query("SHOW BINARY LOGS")) {
    const std::uint64_t size = std::stoull(row.at(1));
    if (log_number(row[0], size) > place.number()) bytes += size - (row[0] == place.file ? place.offset : 0);
  }
  return bytes;
}

// A reader has to say that it knows of checksums. With NONE, the first event has none, and each file says for itself.
Packets::Input Server::open_log(const Coordinates& from, std::optional<std::uint32_t> reader_number) const {
  constexpr std::uint8_t by_position = 18;
  constexpr std::uint8_t by_gtid_set = 30;
  const auto sql = std::make_shared<Connection>(connect());
  const auto heartbeat = std::min<std::chrono::nanoseconds>(ServerWatch::timeout() / 8, std::chrono::seconds(1));
  sql->query(
      fmt::format("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', "
                  "@master_heartbeat_period = {0}, @source_heartbeat_period = {0}, @mariadb_slave_capability = 4",
                  heartbeat.count()));
  const bool by_gtid = can_ask_by_gtid(from);
  if (by_gtid && is_mariadb)
    sql->query("SET @slave_gtid_strict_mode = 1, @slave_connect_state = " + quote_text(from.gtids.text()));

  const bool sends_set = by_gtid && !is_mariadb;
  constexpr unsigned ends_at_end = 1;
  constexpr unsigned with_annotations = 2;
  constexpr unsigned has_set = 4;
  constexpr std::uint64_t first_offset = 4;
  std::string request;
  if (!sends_set) put_little_endian(request, static_cast<std::uint32_t>(by_gtid ? first_offset : from.offset));
  put_little_endian(request, static_cast<std::uint16_t>((reader_number ? 0 : ends_at_end) | (sends_set ? has_set : 0) |
                                                        (is_mariadb ? with_annotations : 0)));
  put_little_endian(request, reader_number.value_or(0));
  if (sends_set) {
    const std::string set = from.gtids.encoded();
    put_little_endian(request, std::uint32_t{0});
    put_little_endian(request, first_offset);
    put_little_endian(request, static_cast<std::uint32_t>(set.size()));
    request += set;
  } else if (!by_gtid) {
    if (from.offset > UINT32_MAX)
      throw Error(ErrorKind::failed, "no server sends a binlog from beyond 4 GiB of a file", "Turn GTIDs on");
    request += from.file;
  }
  sql->start_stream(sends_set ? by_gtid_set : by_position, request);
  return std::bind_front(&Connection::receive, sql);
}

Charsets Server::read_charsets(Connection& sql) const {
  const Charset::Ask ask = [&sql](const std::string& charset, std::span<const std::string> characters) {
    const auto conversion = [&](const std::string& character) {
      std::string hex;
      append_hex(hex, character);
      return fmt::format("CONVERT(COALESCE(CONVERT(x'{}' USING {}), '?') USING utf8mb4)", hex, quote_name(charset));
    };
    return sql.query("SELECT " + joined(characters, ", ", conversion)).at(0);
  };
  // From 10.10 on, MariaDB has collations that only this table gives a number.
  const bool has_more = is_mariadb && strverscmp(setting("version").c_str(), "10.10") >= 0;
  Charsets charsets;
  for (const auto& row : sql.query(fmt::format(
           "SELECT ID, CHARACTER_SET_NAME, MAXLEN FROM information_schema.{} JOIN information_schema.CHARACTER_SETS "
           "USING (CHARACTER_SET_NAME) WHERE ID IS NOT NULL",
           has_more ? "COLLATION_CHARACTER_SET_APPLICABILITY" : "COLLATIONS"))) {
    charsets.add(static_cast<unsigned>(std::stoul(row.at(0))), row.at(1), static_cast<unsigned>(std::stoul(row.at(2))),
                 ask);
  }
  return charsets;
}

bool Server::is_same_name(std::string_view one, std::string_view other) const {
  return one == other || (setting("lower_case_table_names") != "0" && folded(one) == folded(other));
}

}  // namespace detoast::mysql
