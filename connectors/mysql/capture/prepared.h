#pragma once

#include "connectors/mysql/capture/place.h"
#include "connectors/mysql/catalog/server.h"

namespace detoast::mysql {

/// The rows of XA transactions, from when they are prepared until they commit. Small ones stay in memory. The others,
/// and those from before a start, are read from the log again.
class PreparedTransactions {
 public:
  /// The session and the server must outlive this.
  PreparedTransactions(Connection& sql, const Server& server, std::string spool_folder, Transactions::Filter wants)
      : sql_(sql), server_(server), spool_folder_(std::move(spool_folder)), wants_(std::move(wants)) {}

  void keep(const std::string& xid, const Spool& rows);
  std::optional<Spool> drop(const std::string& xid);
  /// `place` is right before the commit. Throws MissingLog if the log no longer has the rows.
  Spool take(const Transaction& commit, const Place& place);

 private:
  /// The first that was prepared from there on or, `in_one_file`, the last in that file before the commit.
  std::optional<Spool> find(const Transaction& commit, const Coordinates& from, bool in_one_file) const;

  Connection& sql_;
  const Server& server_;
  std::string spool_folder_;
  Transactions::Filter wants_;
  std::map<std::string, Spool> kept_;
  std::uint64_t kept_bytes_ = 0;
};

}  // namespace detoast::mysql
