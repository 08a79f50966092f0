#include "processor/stage/state/column_list.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "processor/stage/state/row_record.h"

namespace detoast {
namespace {

constexpr std::size_t unmatched = std::numeric_limits<std::size_t>::max();

bool types_differ(std::uint32_t a, std::uint32_t b) { return a != 0 && b != 0 && a != b; }

/// Names are short, and a call of memcmp for each shows in wide rows.
bool is_same_name(std::string_view a, std::string_view b) {
  return a.size() == b.size() && std::ranges::mismatch(a, b).in1 == a.end();
}

bool contains(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

/// For each new column, the index of the old one that has its name.
std::vector<std::size_t> match_names(const std::vector<ListedColumn>& before, const std::vector<const Cell*>& after) {
  std::unordered_map<std::string_view, std::size_t> indexes;
  for (std::size_t i = 0; i < before.size(); ++i) indexes.emplace(before[i].name, i);
  std::vector<std::size_t> matches;
  for (const Cell* cell : after) {
    auto found = indexes.extract(cell->name);
    matches.push_back(found ? found.mapped() : unmatched);
  }
  return matches;
}

/// Columns never move in Postgres, so names that passed one another were renamed, or dropped and added.
void unmatch_reordered(std::vector<std::size_t>& matches) {
  std::vector<bool> moved(matches.size());
  std::size_t highest = 0;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    if (matches[i] == unmatched) continue;
    moved[i] = matches[i] < highest;
    highest = std::max(highest, matches[i]);
  }
  std::size_t lowest = unmatched;
  for (std::size_t i = matches.size(); i-- > 0;) {
    const std::size_t match = matches[i];
    if (moved[i] || match > lowest) matches[i] = unmatched;
    lowest = std::min(lowest, match);
  }
}

/// Between two surviving names, each new name must be a renamed column, if added ones go last. Vanished columns
/// beyond those may have been renamed onto either survivor.
void find_rivals(const std::vector<ListedColumn>& before, const std::vector<std::size_t>& matches, bool adds_last,
                 std::vector<ColumnInvalidation>& invalidations) {
  std::size_t gap_start = 0;
  std::size_t new_names = 0;
  const auto close_gap = [&](std::size_t gap_end) {
    const bool is_last = gap_end == before.size();
    if (gap_end - gap_start <= (is_last || !adds_last ? 0 : new_names)) return;
    std::vector<ColumnId> renamed_from;
    for (std::size_t i = gap_start; i < gap_end; ++i) renamed_from.push_back(before[i].id);
    if (gap_start > 0) invalidations.push_back({.column = before[gap_start - 1].id, .renamed_from = renamed_from});
    if (!is_last) invalidations.push_back({.column = before[gap_end].id, .renamed_from = renamed_from});
  };
  for (const std::size_t match : matches) {
    if (match == unmatched) {
      ++new_names;
      continue;
    }
    close_gap(match);
    gap_start = match + 1;
    new_names = 0;
  }
  close_gap(before.size());
}

}  // namespace

ColumnList::Fit ColumnList::fit(const Event& event, std::vector<ColumnId>& ids) const {
  const bool streamed = event.op != Op::snapshot;
  Fit result = key_columns == event.key_columns ? Fit::same : Fit::different;
  const auto lower_to = [&](Fit fit) { result = std::max(result, fit); };
  auto next = columns.begin();
  ids.clear();
  for (const Cell& cell : event.cells) {
    if (!streamed && contains(hidden, cell.name)) {
      ids.emplace_back();
      continue;
    }
    for (; streamed && next != columns.end() && next->snapshot_only && next->name != cell.name; ++next) {
      lower_to(Fit::compatible);
    }
    if (next == columns.end() || !is_same_name(next->name, cell.name)) return Fit::different;
    if (types_differ(next->type, cell.type)) return Fit::different;
    if ((streamed && next->snapshot_only) || (next->type == 0 && cell.type != 0)) lower_to(Fit::compatible);
    ids.push_back((next++)->id);
  }
  for (; next != columns.end(); ++next) lower_to(streamed && next->snapshot_only ? Fit::compatible : Fit::different);
  return result;
}

bool ColumnList::adopt(const Event& event, ColumnId& last_id, std::vector<ColumnInvalidation>& invalidations) {
  const bool streamed = event.op != Op::snapshot;
  const bool watched = event.source.reports_schema_changes;
  std::vector<const Cell*> cells;
  for (const Cell& cell : event.cells) {
    if (streamed) std::erase(hidden, cell.name);
    if (!contains(hidden, cell.name)) cells.push_back(&cell);
  }
  const std::size_t listed = columns.size();
  std::erase_if(columns, [&](const ListedColumn& column) {
    const bool hides = streamed && column.snapshot_only &&
                       std::ranges::none_of(cells, [&](const Cell* cell) { return cell->name == column.name; });
    if (hides) hidden.push_back(column.name);
    return hides;
  });

  std::vector<std::size_t> matches = match_names(columns, cells);
  if (!watched) unmatch_reordered(matches);
  // Under other key columns, the same key values name another row.
  if (key_columns != event.key_columns) std::ranges::fill(matches, unmatched);
  if (!watched) find_rivals(columns, matches, !event.source.shares_lsns, invalidations);

  std::vector<ListedColumn> adopted;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    ListedColumn column{std::string(cells[i]->name), {}, cells[i]->type, !streamed && !watched};
    const ListedColumn* old = matches[i] == unmatched ? nullptr : &columns[matches[i]];
    if (old != nullptr && !types_differ(old->type, column.type)) {
      column.id = old->id;
      column.type = std::max(old->type, column.type);
      ++kept;
    } else {
      column.id = last_id = ColumnId{static_cast<std::uint32_t>(last_id) + 1};
    }
    if (old != nullptr && !old->snapshot_only) column.snapshot_only = false;
    adopted.push_back(std::move(column));
  }
  columns = std::move(adopted);
  key_columns = event.key_columns;
  return kept < listed;
}

bool ColumnList::rename(std::span<const ColumnRename> renames) {
  const auto new_name = [&](std::string_view name) {
    const auto found = std::ranges::find(renames, name, &ColumnRename::from);
    return std::string(found == renames.end() ? name : found->to);
  };
  const std::size_t lost = std::erase_if(columns, [&](const ListedColumn& column) {
    return new_name(column.name) == column.name && std::ranges::count(renames, column.name, &ColumnRename::to) > 0;
  });
  for (ListedColumn& column : columns) column.name = new_name(column.name);
  std::string key;
  for (ByteReader reader(key_columns, "a key's columns"); !reader.empty();) put_text(key, new_name(reader.text()));
  key_columns = std::move(key);
  return lost > 0;
}

void ColumnList::read(ByteReader& reader) {
  set_at_us = reader.signed_varint();
  set_at_lsn = Lsn{reader.varint()};
  key_columns = reader.text();
  columns.resize(reader.count());
  for (ListedColumn& column : columns) {
    column = {std::string(reader.text()), ColumnId{reader.varint32()}, reader.varint32(), reader.u8() != 0};
  }
  hidden = reader.texts();
}

void ColumnList::append_to(std::string& out) const {
  put_signed_varint(out, set_at_us);
  put_varint(out, number(set_at_lsn));
  put_text(out, key_columns);
  put_varint(out, columns.size());
  for (const ListedColumn& column : columns) {
    put_text(out, column.name);
    put_varint(out, static_cast<std::uint32_t>(column.id));
    put_varint(out, column.type);
    out.push_back(static_cast<char>(column.snapshot_only));
  }
  put_texts(out, hidden);
}

void apply_invalidation(const ColumnInvalidation& invalidation, RowRecord& record) {
  const StoredValue* value = record.find(invalidation.column);
  if (value == nullptr) return;
  const auto is_harmless = [&](ColumnId rival) {
    const StoredValue* other = record.find(rival);
    return other != nullptr && (!other->has_bytes() || other->same_value(*value));
  };
  const Lsn read_at = value->exact_from.lsn;
  const bool is_spared = invalidation.takes_later_reads
                             ? read_at <= invalidation.spare_read_from
                             : invalidation.spare_read_from != Lsn{} && read_at >= invalidation.spare_read_from;
  const bool stays =
      invalidation.renamed_from.empty() ? is_spared : std::ranges::all_of(invalidation.renamed_from, is_harmless);
  if (!stays) record.values.erase(record.values.begin() + (value - record.values.data()));
}

}  // namespace detoast
