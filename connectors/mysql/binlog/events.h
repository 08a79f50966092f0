// The events of a binlog, other than those of rows. Plain functions over their bytes.
//
//   event   time(4) type(1) server(4) size(4) end(4) flags(2) body [crc32(4)]
//   query   thread(4) seconds(4) database-size(1) error(2) status-size(2) status database 0 text
#pragma once

#include "connectors/mysql/binlog/gtids.h"

namespace detoast::mysql {

enum class EventType : std::uint8_t {
  query = 2,
  stop = 3,
  rotate = 4,
  format_description = 15,
  xid = 16,
  load_query = 18,
  table_map = 19,
  write_rows_v1 = 23,
  update_rows_v1 = 24,
  delete_rows_v1 = 25,
  incident = 26,
  heartbeat = 27,
  write_rows = 30,
  update_rows = 31,
  delete_rows = 32,
  gtid = 33,
  anonymous_gtid = 34,
  xa_prepare = 38,
  partial_update_rows = 39,
  payload = 40,
  tagged_gtid = 42,
  annotation = 160,
  mariadb_gtid = 162,
  compressed_query = 165,
  compressed_write_rows = 166,
  compressed_update_rows = 167,
  compressed_delete_rows = 168,
};

struct LogEvent {
  bool is_gtid() const;
  bool is_query() const;
  bool has_rows() const;
  /// False for a type that this program does not know, and that the server does not allow to be skipped.
  bool is_understood() const;

  EventType type{};
  std::uint32_t time_s = 0, server = 0;
  std::uint16_t flags = 0;
  /// Where it starts in its file; for one of a compressed transaction, where that does.
  std::uint64_t offset = 0;
  std::string_view body;
};

struct QueryEvent {
  static QueryEvent parse(const LogEvent& event);

  std::uint32_t thread = 0;
  std::string database;
  /// In the character set of `collation`. It can hold values and passwords.
  std::string text;
  /// Zero if the event does not say.
  unsigned collation = 0;
  bool has_ansi_quotes = false;
  bool has_backslash_escapes = true;
};

/// The first event of a transaction.
struct GtidEvent {
  static GtidEvent parse(const LogEvent& event);

  Gtid gtid;
  /// When it committed on the server where it was first run. MariaDB has only seconds.
  std::int64_t time_us = 0;
  /// It stands for a BEGIN too.
  bool begins = false;
};

}  // namespace detoast::mysql
