#include "connectors/mysql/capture/prepared.h"

#include <fmt/core.h>

namespace detoast::mysql {

void PreparedTransactions::keep(const std::string& xid, const Spool& rows) {
  constexpr std::uint64_t max_kept_bytes = std::uint64_t{4} << 20U;
  drop(xid);
  if (!rows.is_in_memory() || kept_bytes_ + rows.size_bytes() > max_kept_bytes) return;
  kept_.emplace(xid, rows);
  kept_bytes_ += rows.size_bytes();
}

std::optional<Spool> PreparedTransactions::drop(const std::string& xid) {
  auto kept = kept_.extract(xid);
  if (!kept) return std::nullopt;
  kept_bytes_ -= kept.mapped().size_bytes();
  return std::move(kept.mapped());
}

std::optional<Spool> PreparedTransactions::find(const Transaction& commit, const Coordinates& from,
                                                bool in_one_file) const {
  Transactions log(server_.open_log(from), spool_folder_, wants_);
  std::optional<Spool> found;
  while (const Transaction* const one = log.next({})) {
    server_.stop().check();
    if (one->name() == commit.name() || (in_one_file && one->file != from.file)) break;
    if (one->xid != commit.xid || one->ending != Transaction::End::xa_prepare) continue;
    found = log.spool();
    if (!in_one_file) break;
  }
  return found;
}

Spool PreparedTransactions::take(const Transaction& commit, const Place& place) {
  std::optional<Spool> rows = drop(commit.xid);
  if (const auto known = place.prepared.find(commit.xid); !rows && known != place.prepared.end())
    rows = find(commit, known->second, false);
  // It was prepared before the pipeline began.
  Connection::Rows files = rows ? Connection::Rows() : sql_.query("SHOW BINARY LOGS");
  for (; !rows && !files.empty(); files.pop_back()) {
    const Coordinates start{files.back().at(0), 4};
    if (start.number() < log_number(commit.file, commit.start)) rows = find(commit, start, true);
  }
  if (rows) return std::move(*rows);
  throw MissingLog(fmt::format("the binlog no longer has the rows of the XA transaction that commits at {}:{}",
                               commit.file, commit.start));
}

}  // namespace detoast::mysql
