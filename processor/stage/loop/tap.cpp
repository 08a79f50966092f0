#include "processor/stage/loop/tap.h"

#include <algorithm>
#include <thread>

#include "processor/model/value_codec.h"

namespace detoast {
namespace {

constexpr std::size_t max_tapped_columns = 64;

std::string start_of_value(const Event& event, std::size_t index) {
  const std::string_view bytes = event.cells[index].bytes;
  if (event.topic.codec == nullptr) return std::string(bytes.substr(0, Tap::max_value_bytes));
  // Avro and Protobuf can be read only whole.
  if (bytes.size() > Tap::max_value_bytes) return {};
  return event.topic.codec->to_json(index, bytes).value_or("").substr(0, Tap::max_value_bytes);
}

}  // namespace

void Tap::add(const Event& event, bool is_dead_letter) {
  if (event.schema != nullptr && see_schema_) {
    event.schema->attached<bool>(this, [&] {
      see_schema_(*event.schema);
      return true;
    });
  }
  if (event.op == Op::other && !is_dead_letter) return;
  const std::uint64_t number = newest_.fetch_add(1, std::memory_order_relaxed) + 1;
  Slot& slot = slots_[number % size];
  if (slot.is_taken.test_and_set(std::memory_order_acquire)) return;
  slot.entry.number = number;
  slot.entry.is_dead_letter = is_dead_letter;
  fill(slot.entry, event);
  slot.is_taken.clear(std::memory_order_release);
}

void Tap::fill(Entry& entry, const Event& event) const {
  entry.commit_time_us = event.commit_time_us;
  entry.op = event.op;
  entry.has_schema = event.schema != nullptr;
  entry.table = event.table.label;
  entry.key = event.key && event.key->size() <= max_key_bytes ? *event.key : std::string_view();
  entry.key_columns = event.key_columns;
  entry.columns.clear();
  for (std::size_t i = 0; i < event.cells.size() && entry.columns.size() < max_tapped_columns; ++i) {
    const Cell& cell = event.cells[i];
    if (cell.fill == Fill::none && !keeps_values_) continue;
    Column& column = entry.columns.emplace_back(Column{std::string(cell.name), cell.fill, {}, cell.bytes.size()});
    if (keeps_values_ && cell.has_value()) column.value = start_of_value(event, i);
  }
}

std::vector<Tap::Entry> Tap::after(std::uint64_t number) {
  std::vector<Entry> entries;
  const std::uint64_t last = newest_;
  entries.reserve(size);
  for (number = std::max(number, last - std::min<std::uint64_t>(last, size)); number++ < last;) {
    Slot& slot = slots_[number % size];
    while (slot.is_taken.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
    if (slot.entry.number == number) entries.push_back(slot.entry);
    slot.is_taken.clear(std::memory_order_release);
  }
  return entries;
}

}  // namespace detoast
