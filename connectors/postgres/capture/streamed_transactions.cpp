#include "connectors/postgres/capture/streamed_transactions.h"

#include "connectors/postgres/client/visibility.h"

namespace detoast::postgres {

// Only a wait for a synchronous standby outlasts a restart of ours. Where the role may not see what other sessions are
// doing, any open transaction may be in one.
StreamedTransactions::StreamedTransactions(Connection& sql) : sql_(sql) {
  const Result rows = sql_.query(R"(
      SELECT backend_xid FROM pg_stat_activity
       WHERE datname = current_database() AND backend_xid IS NOT NULL AND (wait_event = 'SyncRep'
             OR state IS NULL AND current_setting('synchronous_standby_names') <> ''))");
  for (int i = 0; i < rows.rows(); ++i) xids_.push_back(static_cast<std::uint32_t>(rows.integer(i, 0)));
}

void StreamedTransactions::add(std::uint32_t xid) {
  constexpr std::size_t prune_interval = 16'384;
  if (!xids_.empty() && xids_.back() == xid) return;
  if (xids_.size() % prune_interval == prune_interval - 1) prune();
  xids_.push_back(xid);
}

void StreamedTransactions::prune() {
  if (xids_.empty()) return;
  const Result row = sql_.query("SELECT pg_current_snapshot()");
  std::erase_if(xids_, [&](std::uint32_t xid) { return is_visible(xid, row.text(0, 0)); });
}

}  // namespace detoast::postgres
