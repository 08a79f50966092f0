#include "connectors/iceberg/sink/progress_table.h"

#include <fmt/core.h>

#include "connectors/iceberg/table/expiry.h"
#include "connectors/iceberg/table/position_deletes.h"
#include "connectors/iceberg/table/snapshots.h"

namespace detoast::iceberg {
namespace {

const Fields& progress_fields() {
  static const Fields fields{{1, "pipeline", {Primitive::string}, true},
                             {2, "name", {Primitive::binary}, true},
                             {3, "format", {Primitive::int32}, true},
                             {4, "value", {Primitive::binary}, true}};
  return fields;
}

std::vector<ProgressRow> rows_in(const Table& table) {
  const auto is_alike = [](const Field& one, const Field& other) {
    return one.id == other.id && one.name == other.name && one.type == other.type;
  };
  if (!std::ranges::equal(table.metadata.fields, progress_fields(), is_alike))
    throw Error(ErrorKind::usage, fmt::format("{} in the sink is not a progress table of detoast's", table.label()),
                "Name another with --iceberg-property progress-table=NAMESPACE.TABLE");
  const LiveFiles live(table);
  DeletedRows deleted;
  deleted.read(table, live.deletes, live.data);
  std::vector<ProgressRow> rows;
  for (const ContentFile& file : live.data) {
    visit_live_rows(table, file, deleted, progress_fields(), [&](Row row) {
      rows.push_back({std::string(row[0].value_or("")), std::string(row[1].value_or("")), long_of(row[2].value_or("")),
                      std::string(row[3].value_or(""))});
    });
  }
  return rows;
}

std::optional<Table> replace_rows(Catalog& catalog, const Table& table, const std::vector<ProgressRow>& rows) {
  FileWriter writer(table, progress_fields(), Content::data, {});
  std::string format;
  for (const ProgressRow& row : rows) {
    put_long(format = "", row.format);
    writer.add(table.metadata.default_spec_id, {}, std::array<Stored, 4>{row.pipeline, row.name, format, row.value});
  }
  const SnapshotChange change{writer.finish(), [](const ContentFile& /*file*/) { return true; }};
  std::optional<Table> committed = commit_snapshot(catalog, table, change, TableUpdate(table.metadata));
  if (!committed) table.discard(change.added);
  return committed;
}

}  // namespace

Properties usual_properties() {
  return {{"write.parquet.compression-codec", "zstd"},
          {"write.metadata.delete-after-commit.enabled", "true"},
          {"write.metadata.previous-versions-max", "20"}};
}

const std::vector<ProgressRow>& ProgressTable::read() {
  std::optional<Table> now = catalog_.load(name_);
  const bool is_same = now && table_ && now->metadata.uuid == table_->metadata.uuid &&
                       now->metadata.current_id == table_->metadata.current_id;
  if (!is_same) rows_ = now ? rows_in(*now) : std::vector<ProgressRow>();
  table_ = std::move(now);
  return rows_;
}

// The table is loaded each time, since the keys that a catalog vends expire.
void ProgressTable::change(const Change& change) {
  retry_conflicts(label_of(name_), [&] {
    std::vector<ProgressRow> rows = read();
    change(rows);
    if (!table_) catalog_.create(name_, {.fields = progress_fields(), .properties = usual_properties()});
    std::optional<Table> committed = table_ ? replace_rows(catalog_, *table_, rows) : std::nullopt;
    if (!committed) return false;
    table_ = std::move(committed);
    rows_ = std::move(rows);
    return true;
  });
}

void ProgressTable::tidy() {
  // Another pipeline may be reading one that was current a moment ago.
  constexpr std::int64_t kept = 8;
  const std::int64_t last = table_ ? table_->metadata.last_sequence : 0;
  if (last < tidied_at_ + 2 * kept) return;
  expire_snapshots(catalog_, name_, [&](const Snapshot& snapshot) { return snapshot.sequence <= last - kept; });
  tidied_at_ = last;
}

}  // namespace detoast::iceberg
