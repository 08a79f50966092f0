#include "processor/stage/learning.h"

#include <algorithm>

namespace detoast {
namespace {

// Postgres moves values out of a row above 2 KB, and a value can be four times larger on disk than as text.
constexpr std::size_t small_row_bytes = 480;

bool is_worth_storing(const Event& event, const Cell& cell) {
  if (cell.is_open() || cell.inexact) return false;
  // Only the rules for changed column lists need to know of columns that hold no value.
  return !event.source.reports_schema_changes ||
         (cell.can_be_withheld && (cell.has_value() || event.source.may_withhold_null));
}

// It fills a blank value in place, since copying one for each column shows in wide rows.
void carry(const Event& event, const Cell& cell, ColumnId column, StoredValue& value) {
  if (cell.has_value() && cell.can_be_withheld) {
    value = StoredValue::of(column, cell.bytes, cell.encoding);
  } else {
    value.column = column;
    const bool may_be_withheld = cell.null_is_marker || (event.source.may_withhold_null && cell.can_be_withheld);
    value.kind = may_be_withheld ? StoredValue::Kind::null : StoredValue::Kind::never_withheld;
  }
}

void date(const Event& event, const Cell& cell, const RowRecord& before, StoredValue& value) {
  if (event.op != Op::snapshot) {
    value.lsn = event.lsn;
    // A change with the same LSN may be an earlier one that comes again.
    if (event.source.shares_lsns && event.lsn != Lsn{}) value.exact_from.lsn = Lsn{number(event.lsn) + 1};
    if (cell.fill == Fill::looked_up) value.exact_from = {event.looked_up.read_at, event.looked_up.read_at_us};
  } else if (const StoredValue* stored = before.find(value.column); stored != nullptr && stored->same_value(value)) {
    value = *stored;
  } else {
    value.lsn = before.lsn;
    value.exact_from = event.read_at;
  }
}

}  // namespace

std::optional<StoredValue> carried_value(const Event& event, const Cell& cell, ColumnId column) {
  if (cell.inexact) return std::nullopt;
  StoredValue value;
  carry(event, cell, column, value);
  return value;
}

bool is_small(const Event& event) {
  if (!event.small_means_inline || event.source.may_withhold_null) return false;
  std::size_t size_bytes = 0;
  for (const Cell& cell : event.cells) {
    if (cell.presence == Presence::withheld || cell.null_is_marker) return false;
    if (cell.presence == Presence::present) size_bytes += std::max<std::size_t>(cell.bytes.size(), 2);
    if (size_bytes >= small_row_bytes) return false;
  }
  return true;
}

bool learn(const Event& event, const CellSources& sources, const RowRecord& before, std::vector<StoredValue>& values) {
  values.clear();
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    if (sources.ids[i] == ColumnId{}) continue;
    if (sources.kept[i] != nullptr) {
      values.push_back(*sources.kept[i]);
    } else if (is_worth_storing(event, event.cells[i])) {
      StoredValue& value = values.emplace_back();
      carry(event, event.cells[i], sources.ids[i], value);
      date(event, event.cells[i], before, value);
    }
  }
  if (!std::ranges::is_sorted(values, {}, &StoredValue::column)) std::ranges::sort(values, {}, &StoredValue::column);
  return !std::ranges::equal(values, before.values, [](const StoredValue& a, const StoredValue& b) {
    return a.column == b.column && a.same_value(b) && a.exact_from == b.exact_from;
  });
}

}  // namespace detoast
