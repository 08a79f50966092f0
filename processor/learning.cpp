#include "processor/learning.h"

#include <algorithm>

namespace detoast {
namespace {

// Postgres moves values out of a row above 2 KB, and a value can be four times larger on disk than as text.
constexpr std::size_t small_row_bytes = 480;

std::optional<StoredValue> taught_value(const Event& event, const Cell& cell, ColumnId id, const RowRecord& before) {
  if (cell.is_open()) return std::nullopt;
  // Only the rules for changed column lists need to know of columns that hold no value.
  if (event.stream == Stream::watched && (!cell.has_value() || !cell.can_be_withheld)) return std::nullopt;
  std::optional<StoredValue> value = carried_value(cell, id);
  if (!value) return value;
  if (event.op == Op::snapshot) {
    const StoredValue* stored = before.find(id);
    if (stored != nullptr && stored->same_value(*value)) return *stored;
    value->lsn = before.lsn;
    value->exact_from = event.read_at;
    return value;
  }
  value->lsn = event.lsn;
  if (cell.fill == Fill::looked_up) value->exact_from.lsn = event.looked_up.read_at;
  return value;
}

}  // namespace

std::optional<StoredValue> carried_value(const Cell& cell, ColumnId column) {
  if (cell.inexact) return std::nullopt;
  if (cell.has_value() && cell.can_be_withheld) return StoredValue::of(column, cell.bytes, cell.encoding);
  return StoredValue{.column = column,
                     .kind = cell.null_is_marker ? StoredValue::Kind::null : StoredValue::Kind::never_withheld};
}

bool is_small(const Event& event) {
  if (!event.small_means_inline) return false;
  std::size_t size_bytes = 0;
  for (const Cell& cell : event.cells) {
    if (cell.presence == Presence::withheld || cell.null_is_marker) return false;
    if (cell.presence == Presence::present) size_bytes += std::max<std::size_t>(cell.bytes.size(), 2);
  }
  return size_bytes < small_row_bytes;
}

bool learn(const Event& event, const Lesson& lesson, const RowRecord& before, std::vector<StoredValue>& values) {
  values.clear();
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    if (lesson.ids[i] == ColumnId{}) continue;
    if (lesson.kept[i] != nullptr) {
      values.push_back(*lesson.kept[i]);
    } else if (const auto value = taught_value(event, event.cells[i], lesson.ids[i], before)) {
      values.push_back(*value);
    }
  }
  if (!std::ranges::is_sorted(values, {}, &StoredValue::column)) std::ranges::sort(values, {}, &StoredValue::column);
  return !std::ranges::equal(values, before.values, [](const StoredValue& a, const StoredValue& b) {
    return a.column == b.column && a.same_value(b) && a.exact_from == b.exact_from;
  });
}

}  // namespace detoast
