#include "connectors/kit/verify/verifier.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kit/tables/sink_transactions.h"
#include "connectors/kit/verify/row_repair.h"
#include "processor/base/counted.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"

namespace detoast {
namespace {

// They are kept in memory, and looked at again together.
constexpr std::size_t max_suspects = 100'000;
constexpr int max_looks = 5;
constexpr int max_repairs = 3;

class Verifier {
 public:
  Verifier(SourceRows& source, SinkDatabase& sink, const VerifiedTable& table, const VerifyOptions& options,
           const StopFlag& stop)
      : source_(source),
        sink_(sink),
        table_(table),
        options_(options),
        stop_(stop),
        verdict_{label_of(table.source), label_of(table.target)} {}

  TableVerdict run() {
    rows_ = source_.open(table_.source, table_.is_captured ? &table_.pipeline.value() : nullptr);
    const std::shared_ptr<const TableDescription> copy = sink_.describe(table_.target);
    if (!rows_ && !table_.is_captured) warn("the source has no such table, so it is not compared");
    if (!rows_ && table_.is_captured)
      verdict_.problem = "the source no longer has the table. Start capture again, which sees to that";
    if (rows_ && !copy)
      verdict_.problem =
          "the sink has no such table. Name another with --map, or run the pipeline with --create-tables";
    if (copy && copy->is_history)
      verdict_.problem = "the sink has a history of it, which cannot be compared. Leave it out with --exclude-table";
    if (!rows_ || !copy || copy->is_history) return verdict_;
    try {
      open_.emplace(sink_, copy, rows_->schema(), compared_columns(*copy));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::usage) throw;
      verdict_.problem = error.what();
      return verdict_;
    }
    if (table_.is_being_read) warn("capture is still reading its rows, so some may be missing or outdated");
    pair_.emplace(*rows_, *open_);
    rows_->schema().has_unique_key() ? compare_by_key() : compare_as_a_whole();
    return verdict_;
  }

 private:
  void warn(std::string warning) {
    if (std::ranges::count(verdict_.warnings, warning) == 0) verdict_.warnings.push_back(std::move(warning));
  }

  SinkNames compared_columns(const TableDescription& copy) {
    const TableSchema& schema = rows_->schema();
    SinkNames names;
    std::vector<std::string> left_out;
    for (const ColumnSchema& column : schema.columns) {
      const KnownColumn* const known = find_named(table_.columns, column.name);
      has_masks_ |= known != nullptr && known->is_masked;
      const bool is_copied = table_.columns.empty() || (known != nullptr && !known->is_masked);
      names.push_back(is_copied && copy.column(column.name) != nullptr ? std::optional(column.name) : std::nullopt);
      if (!names.back()) left_out.push_back(column.name);
      if (is_copied && !names.back())
        verdict_.problem = fmt::format("the sink's table has no column {}. Add it", column.name);
    }
    if (std::ranges::any_of(schema.key, [&](std::size_t column) { return !names[column]; }))
      throw Error(ErrorKind::usage, "its key is masked or not in the sink, so no row can be compared",
                  "Leave it out with --exclude-table");
    if (!left_out.empty()) warn(fmt::format("not compared, being masked or not copied: {}", joined(left_out, ", ")));
    return names;
  }

  /// Returns once the sink has all that the source has shown so far, as far as that can be known.
  void await_sink() {
    using Delivery = SourceRows::Delivery;
    if (!table_.is_captured) return stop_.sleep(options_.lag);
    const std::string& name = table_.pipeline.value().name;
    const Lsn mark = source_.mark();
    const auto warn_at = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    Delivery delivery = Delivery::under_way;
    while ((delivery = source_.delivery({name, progress_of(sink_.read_progress(), name)}, mark)) ==
           Delivery::under_way) {
      if (std::chrono::steady_clock::now() > warn_at) log::warn_once("waiting for capture to catch up with the source");
      stop_.sleep(std::chrono::milliseconds(50));
    }
    if (delivery == Delivery::stopped)
      warn("capture is not running, so changes that it has yet to deliver count as differences");
  }

  // A row is different only if the source had one version of it from before the sink caught up until after the sink was
  // read. A row that is absent has no version, and may come and go in between, so that must happen twice.
  RowStates settle(RowStates suspects, std::uint64_t& unsettled) {
    RowStates settled;
    std::set<std::string, std::less<>> seen_extra;
    for (int look = 0; look < max_looks && !suspects.empty(); ++look) {
      await_sink();
      RowStates now = pair_->compare(suspects);
      auto versions = pair_->versions(now);
      for (auto row = now.begin(); row != now.end();) {
        auto& [key, state] = *row;
        const bool is_still = state.version == suspects.at(key).version && state.version == versions[key];
        if (!is_still) seen_extra.erase(key);
        if (is_still && (state.kind != RowState::Kind::extra || !seen_extra.insert(key).second)) {
          settled.insert(now.extract(row++));
        } else {
          state.version = versions[key];
          ++row;
        }
      }
      suspects = std::move(now);
    }
    unsettled += suspects.size();
    return settled;
  }

  /// Returns the rows that still differ.
  RowStates repair(RowStates rows) {
    RowRepair repair(*rows_, sink_, *open_, *pair_, !has_masks_);
    for (int round = 0; round < max_repairs && !rows.empty(); ++round) {
      repair.mend(rows);
      std::uint64_t unsettled = 0;
      RowStates left = settle(pair_->compare(rows), unsettled);
      if (std::exchange(rows, left) == left) break;
    }
    if (!repair.refusal.empty()) warn("the sink refuses a repair. " + repair.refusal);
    if (!rows.empty() && has_masks_) warn("a missing row needs its masks, so only detoast backfill can bring it");
    return rows;
  }

  void judge(RowStates suspects) {
    const RowStates found = settle(std::move(suspects), verdict_.unsettled);
    const RowStates left = options_.repairs ? repair(found) : found;
    const TableSchema& schema = rows_->schema();
    for (const auto& [key, state] : found) {
      using Kind = RowState::Kind;
      ++(state.kind == Kind::different ? verdict_.different
         : state.kind == Kind::missing ? verdict_.missing
                                       : verdict_.extra);
      verdict_.repaired += left.contains(key) ? 0 : 1;
      if (std::cmp_greater_equal(std::ranges::count(verdict_.samples, state.kind, &TableVerdict::Row::kind),
                                 options_.samples))
        continue;
      TableVerdict::Row& sample =
          verdict_.samples.emplace_back(TableVerdict::Row{.kind = state.kind, .is_repaired = !left.contains(key)});
      ByteReader reader(key, "a row's key");
      for (const std::size_t column : schema.key) sample.key.emplace_back(schema.columns[column].name, reader.text());
      for (const std::size_t column : state.columns)
        sample.columns.push_back(schema.columns[open_->cells[column]].name);
    }
  }

  // Extra rows go first, since they can be in the way of the others.
  void compare_by_key() {
    const auto go_through = [&](const auto& step) {
      RowStates suspects;
      std::vector<std::string> place;
      while (step(place, suspects)) {
        stop_.check();
        if (suspects.size() >= max_suspects) judge(std::exchange(suspects, {}));
      }
      judge(std::move(suspects));
    };
    if (table_.is_shared) warn("another source's rows are in the table too, so extra rows are not looked for");
    if (!table_.is_shared && !options_.keeps_extra_rows)
      go_through([&](auto& place, RowStates& found) { return pair_->find_extra(place, found); });
    const TablePair::OnRows watch = options_.watch(verdict_.source, rows_->estimated_rows());
    const auto count = [&](std::size_t rows) {
      verdict_.rows += rows;
      watch(rows);
    };
    go_through([&](auto& place, RowStates& found) { return pair_->find_different(place, found, count); });
  }

  void compare_as_a_whole() {
    RowsDigest before = pair_->source_digest();
    verdict_.rows = before.rows;
    if (table_.is_shared || options_.keeps_extra_rows)
      return warn("it has no key and may have extra rows, so it is not compared");
    if (before == pair_->sink_digest()) return;
    for (int look = 0; look < max_looks; ++look) {
      await_sink();
      const RowsDigest copy = pair_->sink_digest();
      const RowsDigest after = pair_->source_digest();
      if (copy == before || copy == after) return;
      if (std::exchange(before, after) != after) continue;
      verdict_.problem = fmt::format(
          "its {} differ from the sink's {}, and it has no key to tell which. To have it copied again, run detoast "
          "backfill --prune",
          counted(after.rows, "row"), copy.rows);
      return;
    }
    warn("it has no key and kept changing, so it could not be compared");
  }

  SourceRows& source_;
  SinkDatabase& sink_;
  const VerifiedTable& table_;
  const VerifyOptions& options_;
  const StopFlag& stop_;
  TableVerdict verdict_;
  std::unique_ptr<SourceTable> rows_;
  std::optional<OpenTable> open_;
  std::optional<TablePair> pair_;
  bool has_masks_ = false;
};

}  // namespace

TableVerdict verify_table(SourceRows& source, SinkDatabase& sink, const VerifiedTable& table,
                          const VerifyOptions& options, const StopFlag& stop) {
  return Verifier(source, sink, table, options, stop).run();
}

}  // namespace detoast
