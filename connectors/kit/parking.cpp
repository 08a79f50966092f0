#include "connectors/kit/parking.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "processor/base/codes.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "processor/base/problems.h"

namespace detoast {

// Each try may send the table's rows again, so one that fails soon is followed by a longer stay.
bool Parking::park(const Error& error) {
  const std::string table(error.table());
  const auto parked = std::ranges::count_if(stays_, [](const auto& entry) { return entry.second.is_parked; });
  if (table.empty() || has(table) || error.kind() == ErrorKind::transient || error.kind() == ErrorKind::stopped ||
      static_cast<std::size_t>(parked) >= max_tables) {
    return false;
  }
  const std::chrono::milliseconds longest = 64 * retry_after_;
  const bool is_known = stays_.contains(table);
  Stay& stay = stays_[table];
  stay.length = is_known && Clock::now() - stay.ends_at < longest ? std::min(2 * stay.length, longest) : retry_after_;
  stay.ends_at = Clock::now() + stay.length;
  stay.is_parked = true;
  problems::report(codes::table_parked, table,
                   fmt::format("{} is parked, and the other tables go on: {}. Once that is mended, detoast backfill or "
                               "SIGHUP catches it up{}",
                               table, error.what(), retry_after_.count() > 0 ? ", as does the next retry" : ""));
  return true;
}

bool Parking::release(const std::string& table) {
  if (!has(table)) return false;
  stays_[table].is_parked = false;
  stays_[table].ends_at = Clock::now();
  log::info_about(table, fmt::format("trying the parked table {} again", table));
  return true;
}

bool Parking::release_all() {
  bool has_any = false;
  for (const auto& [table, stay] : stays_) has_any |= release(table);
  return has_any;
}

bool Parking::release_due() {
  if (stays_.empty() || retry_after_.count() == 0) return false;
  const Clock::time_point now = Clock::now();
  bool has_any = false;
  for (const auto& [table, stay] : stays_) has_any |= now >= stay.ends_at && release(table);
  return has_any;
}

void Parking::check_empty() const {
  std::vector<std::string> tables;
  for (const auto& [table, stay] : stays_) {
    if (stay.is_parked) tables.push_back(table);
  }
  if (tables.empty()) return;
  throw Error(ErrorKind::failed, "the sink lacks changes of the parked tables " + joined(tables, ", "),
              "Mend what the warnings name. The next run catches them up")
      .coded(codes::table_parked, tables.front());
}

}  // namespace detoast
