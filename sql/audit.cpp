#include "sql/audit.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "processor/base/log.h"
#include "sql/chunks.h"
#include "sql/repair_source.h"

namespace detoast::sql {
namespace {

constexpr std::int64_t max_counted_rows = 200'000;
// A repair holds the damaged keys of a range in memory.
constexpr std::int64_t max_repaired_rows = 10'000;
constexpr std::size_t batch_rows = 250;
constexpr std::size_t batch_bytes = std::size_t{2} << 20U;

/// Repairs one table's cells.
class Repair {
 public:
  Repair(Dialect& sink, const Table& table, const AuditOptions& options)
      : sink_(sink), table_(table), options_(options) {}

  /// `keys` are those of the current chunk's damaged cells.
  void run(const Column& column, Chunks& chunks, std::span<const Key> keys, ColumnDamage& damage) {
    if (!column.repairable_parts) return repair(column, keys, damage);
    Column narrowed = column;
    narrowed.test_parts = *column.repairable_parts;
    const std::vector<Key> repairable =
        narrowed.can_hold_marker() ? chunks.damaged_keys(narrowed, 2 * max_repaired_rows) : std::vector<Key>();
    if (repairable.size() < keys.size()) {
      log::warn_once(fmt::format(
          "cannot repair {}: {} has hashed markers, and the connector does not hash that column of its source. Give "
          "the --connector that made them",
          table_.label(), column.name));
    }
    repair(narrowed, repairable, damage);
  }

 private:
  /// What the source cannot give is reported, and does not keep other tables and columns from being repaired.
  void repair(const Column& column, std::span<const Key> keys, ColumnDamage& damage) {
    if (std::ranges::count(given_up_, column.name) > 0) return;
    try {
      if (!origin_) origin_ = options_.source->origin_of(table_);
      for (std::size_t at = 0; at < keys.size(); at += batch_rows) {
        options_.stop.check();
        copy(column, keys.subspan(at, std::min(batch_rows, keys.size() - at)), damage);
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      log::warn_once(fmt::format("cannot repair {}: {}", table_.label(), error.what()));
      given_up_.push_back(column.name);
    }
  }

  void copy(const Column& column, std::span<const Key> keys, ColumnDamage& damage) {
    std::vector<Replacement> batch;
    std::size_t bytes = 0;
    const auto take = [&](Replacement cell) {
      ++damage.repairable;
      if (options_.dry_run) return;
      bytes += cell.value ? cell.value->size() : 0;
      batch.push_back(std::move(cell));
      if (bytes < batch_bytes) return;
      write(column, std::exchange(batch, {}), damage);
      bytes = 0;
    };
    for (const Key& key : options_.source->read(*origin_, column, keys, !options_.dry_run, take)) {
      note(damage.not_in_source, key);
    }
    write(column, batch, damage);
  }

  void write(const Column& column, std::span<const Replacement> cells, ColumnDamage& damage) {
    if (cells.empty() || sink_.replace_markers(table_, column, cells)) return;
    if (cells.size() == 1) return note(damage.refused, cells[0].key);
    write(column, cells.first(cells.size() / 2), damage);
    write(column, cells.subspan(cells.size() / 2), damage);
  }

  void note(Cells& cells, const Key& key) const {
    ++cells.count;
    if (cells.samples.size() < options_.samples) cells.samples.push_back(key);
  }

  Dialect& sink_;
  const Table& table_;
  const AuditOptions& options_;
  std::optional<Origin> origin_;
  std::vector<std::string> given_up_;
};

}  // namespace

TableDamage audit(Dialect& sink, Table table, const AuditOptions& options) {
  std::erase_if(table.columns, [](const Column& column) { return !column.can_hold_marker(); });
  TableDamage result{.table = table.label()};
  for (const Column& column : table.key) result.key_columns.push_back(column.name);
  for (const Column& column : table.columns) result.columns.push_back({.column = column.name});
  if (table.columns.empty()) return result;

  Repair repair(sink, table, options);
  for (Chunks chunks(sink, table, options.source != nullptr ? max_repaired_rows : max_counted_rows); chunks.next();) {
    options.stop.check();
    std::vector<std::int64_t> markers = chunks.count_markers();
    result.rows += chunks.rows();
    options.on_progress(chunks.rows());
    bool wrote = false;
    for (std::size_t i = 0; i < markers.size(); ++i) {
      ColumnDamage& damage = result.columns[i];
      std::vector<Key>& samples = damage.damaged.samples;
      damage.damaged.count += markers[i];
      const std::size_t room = options.samples - samples.size();
      if (markers[i] == 0 || (options.source == nullptr && room == 0)) continue;
      const std::vector<Key> keys = chunks.damaged_keys(
          table.columns[i], options.source != nullptr ? 2 * max_repaired_rows : static_cast<std::int64_t>(room));
      std::copy_n(keys.begin(), std::min(room, keys.size()), std::back_inserter(samples));
      if (options.source == nullptr) continue;
      repair.run(table.columns[i], chunks, keys, damage);
      wrote = !options.dry_run;
    }
    if (wrote) markers = chunks.count_markers();
    for (std::size_t i = 0; i < markers.size(); ++i) result.columns[i].left += markers[i];
  }
  return result;
}

}  // namespace detoast::sql
