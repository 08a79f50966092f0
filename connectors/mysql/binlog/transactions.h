#pragma once

#include <vector>

#include "connectors/mysql/binlog/log_stream.h"
#include "connectors/mysql/binlog/spool.h"

namespace detoast::mysql {

/// What the log has under one GTID. An XA transaction is two of these.
struct Transaction {
  enum class End : std::uint8_t { commit, xa_prepare, xa_commit, xa_rollback };

  /// Tells it from all others: its GTID or, without one, its place.
  std::string name() const { return gtid.origin.empty() ? file + ':' + std::to_string(start) : gtid.text(); }

  Gtid gtid;
  std::int64_t time_us = 0;
  std::uint32_t server = 0, thread = 0;
  std::string file;
  std::uint64_t start = 0, end = 0;
  End ending = End::commit;
  /// Only for XA.
  std::string xid;
};

/// Gathers events into whole transactions. MariaDB logs rows that it then rolls back, and XA logs them before their
/// fate is known, so no row can be sent before its transaction's end has come.
class Transactions {
 public:
  /// True for a table whose rows are to be kept.
  using Filter = std::function<bool(std::string_view database, std::string_view table)>;

  Transactions(Packets::Input input, std::string spool_folder, Filter wants)
      : stream_(std::move(input)), wants_(std::move(wants)), spool_(std::move(spool_folder)) {}

  /// Null if none was complete in time, or if the log has ended. It lives until the next call, as spool() does.
  const Transaction* next(std::optional<std::chrono::milliseconds> wait);
  /// The last one's statements, and its table maps and rows that are wanted.
  Spool& spool() { return spool_; }
  /// A transaction has begun to come.
  bool is_within() const { return is_open_; }
  LogStream& stream() { return stream_; }

 private:
  /// Both return true if the event ends the transaction.
  bool add(const LogEvent& event);
  bool add_query(const LogEvent& event);
  void open(const LogEvent& event);

  LogStream stream_;
  Filter wants_;
  Spool spool_;
  Transaction transaction_;
  bool is_open_ = false;
  /// Otherwise it ends with its first statement.
  bool has_begun_ = false;
  std::uint32_t ordinal_ = 0;
  std::vector<std::uint64_t> wanted_tables_;
  /// As replaced_table() gives it for the statement whose rows are coming, and that table's id once it is known.
  std::string replaced_table_;
  std::optional<std::uint64_t> replaced_id_;
  /// The size of the spool at each, in their order.
  std::vector<std::pair<std::string, std::uint64_t>> savepoints_;
};

}  // namespace detoast::mysql
