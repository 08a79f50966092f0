#pragma once

#include "connectors/mysql/catalog/server.h"
#include "processor/model/event.h"

namespace detoast::mysql {

/// A snapshot, and where it lies in the log. A server sends a transaction before that is visible, and only MariaDB says
/// exactly what a snapshot has seen. For MySQL, the transactions between two readings of the log's end are in doubt.
class View {
 public:
  /// Starts a transaction in the session that sees all up to `passed`. Returns nothing, and starts none, if some of
  /// that is not visible yet.
  static std::optional<View> open(Connection& sql, const Server& server, const Coordinates& passed);

  /// The same, but it waits, and throws ErrorKind::transient after some seconds.
  static void open_once_visible(Connection& sql, const Server& server, const Coordinates& passed);

  bool has_seen(const LogPlace& place) const;
  bool is_exact() const { return is_exact_; }

 private:
  std::optional<GtidSet> seen_gtids_;
  /// As log_number() gives it.
  std::uint64_t seen_until_ = 0;
  bool is_exact_ = false;
};

}  // namespace detoast::mysql
