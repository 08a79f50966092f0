#include "processor/stage/state/table_record.h"

#include <algorithm>
#include <tuple>

namespace detoast {

bool TableRecord::prune(RowRecord& row) const {
  if (row.revision >= revision || swept_revision == revision) return false;
  const std::size_t before = row.values.size();
  for (const ColumnInvalidation& invalidation : invalidations) {
    if (invalidation.revision > row.revision) apply_invalidation(invalidation, row);
  }
  std::erase_if(row.values, [&](const StoredValue& value) {
    return std::ranges::none_of(lists, [&](const auto& entry) {
      return std::ranges::find(entry.second.columns, value.column, &ListedColumn::id) != entry.second.columns.end();
    });
  });
  return row.values.size() != before;
}

bool TableRecord::is_truncated(const RowRecord& row) const {
  if (row.revision >= truncation.revision) return false;
  // A snapshot row has no commit time, but is known to have existed when it was read.
  std::int64_t seen_us = row.commit_time_us;
  for (const StoredValue& value : row.values) seen_us = std::max(seen_us, value.exact_from.commit_time_us);
  return std::tie(seen_us, row.lsn) <= std::tie(truncation.commit_time_us, truncation.lsn);
}

void TableRecord::read(ByteReader& reader) {
  label = reader.text();
  space = RowSpace{reader.varint()};
  retired.resize(reader.count());
  for (RowSpace& old : retired) old = RowSpace{reader.varint()};
  revision = reader.varint();
  swept_revision = reader.varint();
  last_column = ColumnId{reader.varint32()};
  keeps_small_rows = reader.u8() != 0;
  truncation = {reader.varint(), reader.signed_varint(), Lsn{reader.varint()}};
  for (std::size_t left = reader.count(); left > 0; --left) {
    ColumnList& list = lists[static_cast<std::int32_t>(reader.signed_varint())];
    list.read(reader);
  }
  invalidations.resize(reader.count());
  for (ColumnInvalidation& invalidation : invalidations) {
    invalidation.revision = reader.varint();
    invalidation.column = ColumnId{reader.varint32()};
    invalidation.spare_read_from = Lsn{reader.varint()};
    invalidation.renamed_from.resize(reader.count());
    for (ColumnId& rival : invalidation.renamed_from) rival = ColumnId{reader.varint32()};
    invalidation.takes_later_reads = std::erase(invalidation.renamed_from, ColumnId{}) > 0;
  }
  topic.read(reader);
}

void TableRecord::append_to(std::string& out) const {
  put_text(out, label);
  put_varint(out, static_cast<std::uint64_t>(space));
  put_varint(out, retired.size());
  for (const RowSpace old : retired) put_varint(out, static_cast<std::uint64_t>(old));
  put_varint(out, revision);
  put_varint(out, swept_revision);
  put_varint(out, static_cast<std::uint32_t>(last_column));
  out.push_back(static_cast<char>(keeps_small_rows));
  put_varint(out, truncation.revision);
  put_signed_varint(out, truncation.commit_time_us);
  put_varint(out, number(truncation.lsn));
  put_varint(out, lists.size());
  for (const auto& [partition, list] : lists) {
    put_signed_varint(out, partition);
    list.append_to(out);
  }
  put_varint(out, invalidations.size());
  for (const ColumnInvalidation& invalidation : invalidations) {
    put_varint(out, invalidation.revision);
    put_varint(out, static_cast<std::uint32_t>(invalidation.column));
    put_varint(out, number(invalidation.spare_read_from));
    // No column has the id zero, so a reader that takes it for a rival drops the value.
    put_varint(out, invalidation.renamed_from.size() + (invalidation.takes_later_reads ? 1 : 0));
    if (invalidation.takes_later_reads) put_varint(out, 0);
    for (const ColumnId rival : invalidation.renamed_from) put_varint(out, static_cast<std::uint32_t>(rival));
  }
  topic.append_to(out);
}

}  // namespace detoast
