#include "connectors/mysql/capture/trail.h"

#include <algorithm>

namespace detoast::mysql {

void Trail::begin(const Transaction& transaction, std::uint64_t number) {
  steps_.push_back({{number + 1, 0}, transaction, true});
}

void Trail::add_row(Position position, const std::string& table_id, std::uint64_t count) {
  const bool goes_on =
      !rows_.empty() && Position{rows_.back().first.major, rows_.back().first.minor + rows_.back().size} == position;
  goes_on ? void(++rows_.back().size) : rows_.push_back({position, &table_id, count - 1, 1});
}

void Trail::move_on(std::uint64_t number, const std::string& file, std::uint64_t offset) {
  Step& step = steps_.emplace_back();
  step.end = {number, 0};
  step.transaction.file = file;
  step.transaction.end = offset;
}

const Place& Trail::advance(Position position) {
  for (; !steps_.empty() && steps_.front().end <= position; steps_.pop_front()) {
    const Step& step = steps_.front();
    step.is_transaction ? place_.pass(step.transaction, step.end.major == position.major)
                        : place_.at.move_on(step.transaction.file, step.transaction.end);
  }
  for (; !rows_.empty() && rows_.front().first <= position; rows_.pop_front()) {
    Rows& rows = rows_.front();
    if (rows.first.major < position.major) continue;
    const std::uint64_t done = std::min(rows.size, position.minor - rows.first.minor + 1);
    std::uint64_t& count = place_.begun[steps_.front().transaction.name()][*rows.table_id];
    count = std::max(count, rows.count_before + done);
    if (done < rows.size) break;
  }
  return place_;
}

}  // namespace detoast::mysql
