#include "sql/chunks.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/joined.h"

namespace detoast::sql {
namespace {

constexpr std::chrono::milliseconds query_target{250};
constexpr std::int64_t min_rows = 100;

}  // namespace

// The key's columns are qualified, or ORDER BY would take the texts that are selected under their names.
std::string Chunks::select_keys(const std::string& condition, std::int64_t limit, std::int64_t offset) const {
  const std::string order = joined(table_.key, ", ", [](const Column& column) { return "t." + column.sql; });
  return fmt::format(
      "SELECT {0} FROM (SELECT {1} FROM {2} t WHERE {3} ORDER BY {1} LIMIT {4} OFFSET {5}) t ORDER BY {1}",
      joined(table_.key, ", ", [&](const Column& column) { return sink_.key_text(column); }), order, table_.from_sql,
      condition, limit, offset);
}

bool Chunks::next() {
  if (!range_.empty() && !last_) return false;
  range_ = last_ ? sink_.key_bound(table_, *last_, KeyRange::above) : "TRUE";
  rows_ = std::min(next_rows_, max_rows_);
  const Rows boundary = sink_.select(table_, select_keys(range_, 1, rows_ - 1));
  // A key that does not print exactly, such as a float, might not move on.
  if (boundary.empty() || boundary[0] == last_) {
    last_.reset();
  } else {
    last_ = boundary[0];
    range_ += " AND " + sink_.key_bound(table_, *last_, KeyRange::at_most);
  }
  return true;
}

std::vector<std::int64_t> Chunks::count_markers() {
  const std::string counts = joined(table_.columns, ", ", [](const Column& column) {
    return fmt::format("count(CASE WHEN {} THEN 1 END)", column.marker_test());
  });
  const auto began = std::chrono::steady_clock::now();
  const Rows rows =
      sink_.select(table_, fmt::format("SELECT count(*), {} FROM {} WHERE {}", counts, table_.from_sql, range_));
  const auto took = std::chrono::steady_clock::now() - began;
  if (took > query_target) next_rows_ = std::max(next_rows_ / 2, min_rows);
  if (took < query_target / 4) next_rows_ = std::min(next_rows_ * 2, max_rows_);

  rows_ = std::stoll(rows.at(0)[0]);
  std::vector<std::int64_t> markers;
  for (std::size_t i = 1; i < rows[0].size(); ++i) markers.push_back(std::stoll(rows[0][i]));
  return markers;
}

std::vector<Key> Chunks::damaged_keys(const Column& column, std::int64_t limit) {
  return sink_.select(table_, select_keys(range_ + " AND " + column.marker_test(), limit, 0));
}

}  // namespace detoast::sql
