#include "connectors/iceberg/sink/staged_changes.h"

#include <algorithm>

#include "processor/base/bytes.h"

namespace detoast::iceberg {

ChangeDecoder::ChangeDecoder(const Fields& fields) : row_(fields.size()) {
  for (std::size_t i = 0; i < fields.size(); ++i) places_.emplace_back(fields[i].id, i);
  std::ranges::sort(places_);
}

std::span<Stored> ChangeDecoder::row_of(std::string_view change) {
  std::ranges::fill(row_, std::nullopt);
  auto place = places_.begin();
  for (ByteReader reader(change.substr(1), "a row that waits for its commit"); !reader.empty();) {
    const auto id = static_cast<int>(reader.varint());
    const std::string_view value = reader.text();
    if (place == places_.end() || place->first != id)
      place = std::ranges::lower_bound(places_, id, {}, &std::pair<int, std::size_t>::first);
    if (place != places_.end() && place->first == id) row_[(place++)->second] = value;
  }
  return row_;
}

StagedTable& StagedChanges::table(const StagedTable& wanted) {
  const auto [found, is_new] = tables_.try_emplace(wanted.uuid, wanted);
  found->second.name = wanted.name;
  if (is_new) put_ordered(found->second.prefix, static_cast<std::uint32_t>(tables_.size()));
  return found->second;
}

void StagedChanges::add(StagedTable& table, std::string_view key, std::string_view change) {
  (key_ = table.prefix) += key;
  if (key.empty()) put_ordered(key_, next_);
  records_.add({key_, next_++, change});
  table.has_changes = true;
  table.has_removals |= change[0] == row_removed;
}

// Its key comes before those of all rows.
void StagedChanges::truncate(StagedTable& table) {
  records_.add({table.prefix, next_++, {}});
  table.has_changes = true;
}

void StagedChanges::undo_from(std::uint64_t number) {
  undone_.erase(undone_.upper_bound(number), undone_.end());
  if (number < next_) undone_[next_] = number;
}

void StagedChanges::roll_back() {
  undo_from(committed_);
  commit();
  for (auto& [uuid, table] : tables_) table.read_rows = 0;
}

bool StagedChanges::is_undone(std::uint64_t number) const {
  const auto range = undone_.upper_bound(number);
  return range != undone_.end() && range->second <= number;
}

std::uint64_t StagedChanges::last_truncate(const StagedTable& table, std::uint64_t end) {
  std::uint64_t found = 0;
  records_.visit(table.prefix, [&](const SortedRecords::Record& record) {
    if (record.key == table.prefix && record.number < end && !is_undone(record.number)) found = record.number;
    return record.key == table.prefix && found == 0;
  });
  return found;
}

// No unique key is the start of another.
std::optional<std::string> StagedChanges::find(const StagedTable& table, std::string_view key) {
  if (!table.has_changes) return std::nullopt;
  const std::uint64_t truncate = last_truncate(table, next_);
  std::optional<std::string> found;
  records_.visit(table.prefix + std::string(key), [&](const SortedRecords::Record& record) {
    if (record.number > truncate && !is_undone(record.number)) found = record.value;
    return !found;
  });
  return found || truncate == 0 ? found : std::string(1, row_removed);
}

bool StagedChanges::visit_committed(const StagedTable& table,
                                    const std::function<void(std::string_view key, std::string_view change)>& visit) {
  const std::uint64_t truncate = last_truncate(table, committed_);
  records_.visit(table.prefix, [&](const SortedRecords::Record& record) {
    if (record.number > truncate && record.number < committed_ && !is_undone(record.number))
      visit(record.key.substr(table.prefix.size()), record.value);
    return true;
  });
  return truncate != 0;
}

void StagedChanges::forget_committed() {
  SortedRecords open(options_.folder, options_.sorting_bytes);
  if (committed_ < next_) {
    records_.visit({}, [&](const SortedRecords::Record& record) {
      if (record.number >= committed_) open.add(record);
      return true;
    });
  } else {
    undone_.clear();
    for (auto& [uuid, table] : tables_) table.has_changes = table.has_removals = false;
  }
  records_ = std::move(open);
}

}  // namespace detoast::iceberg
