#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "processor/model/column_rules.h"
#include "processor/stage/state/staged_state.h"
#include "processor/stage/state/table_record.h"

namespace detoast {

struct Table : TableRecord {
  std::string scope;
  std::string id;
  /// Starts the key of each of its rows.
  std::string rows_prefix;
  /// False while it is known to have no row record, so that none need be looked for.
  bool may_have_rows = false;
  /// The columns that the user wants remembered; empty for all.
  ColumnRules::Columns remembered;
};

/// The table records, all held in memory. Every change is staged at once. References stay valid until load().
class Tables {
 public:
  Tables(StagedState& state, ColumnRules remembered) : state_(state), remembered_(std::move(remembered)) {}

  /// Reads the committed records of these scopes and of the empty one. Other scopes are left alone from then on.
  void load(std::span<const std::string> scopes);
  const std::vector<std::string>& scopes() const { return scopes_; }

  Table* find(const Event& event);
  Table* find(std::string_view scope, std::string_view id);
  /// Creates the table if it is new.
  Table& open(const Event& event);
  StringMap<Table>& all() { return tables_; }
  /// Each with the columns that it was last seen with.
  std::vector<KnownTable> known() const;

  /// Brings the partition's column list up to date and sets `ids` as ColumnList::fit does. Returns false, and leaves
  /// the list alone, if the event is older than the list and has other columns.
  bool align(Table& table, const Event& event, std::vector<ColumnId>& ids);

  /// Takes away every stored value and position of the table.
  void forget(Table& table);
  void invalidate(Table& table, const Invalidation& stale);
  void rename(Table& table, std::span<const ColumnRename> renames);
  /// Carries out an Op::truncate event.
  void truncate(Table& table, const Event& event);

  /// Takes away, once, the rows that were last changed before a commit time and LSN; all, if `event` has no time.
  void drop_before(Table& table, std::pair<std::int64_t, Lsn> moment, const Event& event);

  void save(const Table& table);

 private:
  Table& create(const Event& event, std::string_view id);
  Table& add(std::string_view key, TableRecord record);
  RowSpace new_space() { return RowSpace{++last_space_}; }

  StagedState& state_;
  ColumnRules remembered_;
  std::vector<std::string> scopes_;
  /// By the key of the table's record.
  StringMap<Table> tables_;
  Table* recent_ = nullptr;
  std::uint64_t last_space_ = 0;
};

}  // namespace detoast
