#include "connectors/kit/tables/write_queue.h"

#include <algorithm>

namespace detoast {

void WriteQueue::add(SinkTable& table, const RowWrite& write) {
  Queued& queued = writes_.emplace_back(Queued{&table, write, values_.size(), write.values.size()});
  queued.write.serial = added() - 1;
  if (!write.columns.empty()) queued.write.columns = bytes_.copy(write.columns);
  for (const SqlValue& value : write.values) values_.push_back(value ? SqlValue(bytes_.copy(*value)) : value);
}

bool WriteQueue::has_unsent_for(const QualifiedName& table) const {
  return std::ranges::any_of(std::span(writes_).subspan(sent_),
                             [&](const Queued& queued) { return queued.table->description->name == table; });
}

std::size_t WriteQueue::held_bytes() const {
  return bytes_.used_bytes() + values_.size() * sizeof(SqlValue) + writes_.size() * sizeof(Queued);
}

void WriteQueue::transmit(std::size_t index) {
  Queued& queued = writes_[index];
  queued.write.values = std::span(values_).subspan(queued.first_value, queued.value_count);
  queued.table->transmit(queued.write, thorough_rounds_ > 0 ? WriteForm::thorough : WriteForm::quick);
}

void WriteQueue::send() {
  if (!has_unsent()) return;
  if (!is_in_transaction_) {
    database_.begin();
    is_in_transaction_ = true;
  } else if (sent_ == settled_) {
    database_.set_savepoint();
  }
  for (; has_unsent(); ++sent_) transmit(sent_);
}

std::optional<Refusal> WriteQueue::await_sent() {
  constexpr int rounds_after_a_miss = 32;
  std::optional<Refusal> refusal = database_.finish();
  if (!refusal || refusal->reason == Refusal::Reason::value || refusal->is_final || thorough_rounds_ > 0) {
    thorough_rounds_ = std::max(thorough_rounds_ - 1, 0);
    return refusal;
  }
  thorough_rounds_ = rounds_after_a_miss;
  database_.roll_back_to_savepoint();
  for (std::size_t i = settled_; i < sent_; ++i) transmit(i);
  return database_.finish();
}

void WriteQueue::settle() {
  const std::optional<Refusal> refusal = sent_ > settled_ ? await_sent() : std::nullopt;
  settled_ = sent_;
  if (!has_unsent()) clear();
  if (!refusal) return;
  database_.roll_back_to_savepoint();
  throw Refusal(*refusal);
}

void WriteQueue::clear() {
  cleared_ += writes_.size();
  writes_.clear();
  values_.clear();
  bytes_.clear();
  settled_ = sent_ = 0;
}

void WriteQueue::commit(const Notes& notes) {
  settle();
  database_.commit(notes, is_in_transaction_);
  is_in_transaction_ = false;
  committed_ = cleared_ + sent_;
}

void WriteQueue::roll_back() {
  database_.finish();
  if (is_in_transaction_) database_.roll_back();
  is_in_transaction_ = false;
  clear();
}

}  // namespace detoast
