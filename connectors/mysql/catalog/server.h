#pragma once

#include "connectors/mysql/binlog/coordinates.h"
#include "connectors/mysql/binlog/packets.h"
#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/values/charsets.h"
#include "processor/model/table_pattern.h"

namespace detoast::mysql {

/// The values of binlog_row_image. Each withholds more than the one before it. The numbers are stored.
enum class RowImage : std::uint8_t { full = 0, noblob = 1, minimal = 2 };

/// A source, as it was when it was first reached.
class Server {
 public:
  /// `sql` is a session that connect_to() has made. The flag must outlive this.
  Server(Address address, Connection& sql, const StopFlag& stop);

  /// A session whose transactions see one snapshot, and that the server does not end while it is idle or slow.
  static Connection connect_to(const Address& address, const StopFlag& stop);
  /// Another. Throws NewPlan if the address now leads to another server.
  Connection connect() const;

  /// Throws ErrorKind::usage unless its binlog has rows.
  void check_log(Connection& sql);
  /// The same for a table that the server leaves out of it.
  void check_logged(const QualifiedName& table) const;
  /// Where the log ends. By its GTIDs it may be a little earlier, since those are of what has committed.
  Coordinates log_end(Connection& sql) const;
  /// By its own clock.
  static std::int64_t now_us(Connection& sql);
  /// The size of the log after that place.
  static std::uint64_t bytes_after(Connection& sql, const Coordinates& place);
  /// The log from a place on. With a number, it goes on for ever, and displaces an earlier reader that has the same.
  Packets::Input open_log(const Coordinates& from, std::optional<std::uint32_t> reader_number = {}) const;
  /// It asks through `sql`, which must outlive it.
  Charsets read_charsets(Connection& sql) const;

  bool is_same_name(std::string_view one, std::string_view other) const;
  /// A global variable; empty if the server has none of that name.
  std::string setting(const std::string& name) const { return settings_.contains(name) ? settings_.at(name) : ""; }
  bool can_ask_by_gtid(const Coordinates& place) const { return has_gtids && place.has_gtids(); }
  const StopFlag& stop() const { return *stop_; }

  bool is_mariadb = false;
  /// Tells it from its replicas.
  std::string identity;
  /// In seconds since 1970, give or take one.
  std::int64_t started_at_s = 0;
  bool has_gtids = false;
  RowImage image = RowImage::full;

 private:
  Connection::Rows log_status(Connection& sql) const;

  Address address_;
  const StopFlag* stop_;
  std::map<std::string, std::string> settings_;
  /// Its --binlog-do-db and --binlog-ignore-db.
  std::vector<std::string> only_logged_, not_logged_;
};

}  // namespace detoast::mysql
