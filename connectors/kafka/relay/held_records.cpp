#include "connectors/kafka/relay/held_records.h"

#include <utility>

#include "processor/base/bytes.h"

namespace detoast::kafka {
namespace {

std::string columns_of(const Event& event) {
  std::string columns;
  put_text(columns, event.table.id);
  put_text(columns, event.key_columns);
  for (const Cell& cell : event.cells) {
    put_text(columns, cell.name);
    put_varint(columns, cell.type);
  }
  return columns;
}

}  // namespace

std::unique_ptr<HeldRecords::Entry> HeldRecords::copy(const Item& item) {
  auto entry = std::make_unique<Entry>(Entry{.record = std::move(InputRecord::of(item))});
  InputRecord& record = entry->record;
  record.is_held = true;
  const std::string_view key = record.key.value_or("");
  const std::string_view value = record.value.value_or("");
  entry->bytes.reserve(key.size() + value.size() + 2 + json_padding_bytes);
  entry->bytes.append(key).append(1, '\0').append(value).append(1 + json_padding_bytes, '\0');
  if (record.key) record.key = std::string_view(entry->bytes).substr(0, key.size());
  if (record.value) record.value = std::string_view(entry->bytes).substr(key.size() + 1, value.size());
  if (item.event.key) {
    put_text(entry->row, item.event.table.id);
    entry->row += *item.event.key;
  }
  return entry;
}

void HeldRecords::count(const Entry& entry) {
  size_bytes_ += entry.record.size_bytes() + 2 * entry.row.size();
  barriers_ += entry.is_barrier ? 1 : 0;
  if (!entry.row.empty()) ++rows_[entry.row];
}

bool HeldRecords::push_back(const Item& item) {
  const Event& event = item.event;
  Entry& entry = *entries_.emplace_back(copy(item));
  const bool can_hand_over = event.op == Op::remove && event.topic.key_change == KeyChange::yes && barriers_ == 0 &&
                             !rows_.contains(entry.row);
  entry.is_barrier = event.op == Op::truncate || item.is(Control::Kind::compacted) || !item.unreadable.empty();
  if (!event.cells.empty()) {
    const std::string before = std::exchange(columns_, columns_of(event));
    entry.is_barrier = before != columns_;
  }
  count(entry);
  return can_hand_over;
}

void HeldRecords::push_front(const Item& item) {
  if (empty()) columns_ = columns_of(item.event);
  Entry& entry = *entries_.emplace_front(InputRecord::of(item).is_held ? std::move(taken_) : copy(item));
  // The stage has seen its columns.
  entry.is_barrier = false;
  count(entry);
}

void HeldRecords::take_front() {
  taken_ = std::move(entries_.front());
  entries_.pop_front();
  size_bytes_ -= taken_->record.size_bytes() + 2 * taken_->row.size();
  barriers_ -= taken_->is_barrier ? 1 : 0;
  if (const auto row = rows_.find(taken_->row); row != rows_.end() && --row->second == 0) rows_.erase(row);
}

}  // namespace detoast::kafka
