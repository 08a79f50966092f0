#include <fmt/core.h>
#include <gtest/gtest.h>

#include <utility>

#include "connectors/kit/tables/table_sink.h"
#include "processor/model/source.h"
#include "tests/unit/test_table.h"

namespace detoast {
namespace {

/// What a database has been asked, and what it answers.
struct SinkRecording {
  std::string sent, committed;
  std::optional<Refusal::Reason> refuses;
};

SinkRecording& recording() {
  static SinkRecording the_one;
  return the_one;
}

struct RecordingTable final : SinkTable {
  RecordingTable(std::shared_ptr<const TableDescription> table, RowLayout rows, std::optional<Refusal>& outcome)
      : SinkTable(std::move(table), std::move(rows)), refusal(outcome) {}

  std::string_view stored_form(std::size_t /*column*/, std::string_view bytes, Arena& /*arena*/) const override {
    return bytes;
  }
  void transmit(const RowWrite& write, WriteForm /*form*/) override {
    constexpr std::array kinds{"insert", "upsert", "update ", "remove", ""};
    constexpr std::array endings{"", " or insert", " or skip"};
    recording().sent +=
        fmt::format("{}{}{}; ", kinds.at(static_cast<std::size_t>(write.kind)),
                    write.kind == RowWrite::Kind::sql ? write.values[0].value_or("") : write.columns,
                    write.kind == RowWrite::Kind::update ? endings.at(static_cast<std::size_t>(write.if_missing)) : "");
    const std::optional<Refusal::Reason> reason = recording().refuses;
    if (!reason || refusal) return;
    Refusal& made = refusal.emplace("No", *reason);
    made.table = this;
    made.serial = write.serial;
  }
  void evict(const RowWrite& /*write*/, const UniqueIndex& /*index*/) override {}
  KeyPage read_keys(const std::vector<std::string>& /*place*/, std::size_t /*max_keys*/) override { return {}; }
  void read_rows(std::span<const SqlValue> /*keys*/, const RowVisitor& /*visit*/) override {}

  std::optional<Refusal>& refusal;
};

/// It has every table, with the columns of a TestTable.
struct RecordingDatabase final : SinkDatabase {
  using Statements = std::vector<std::string>;

  std::string quoted(std::string_view name) const override { return std::string(name); }
  std::string table_sql(const QualifiedName& table) const override { return table.name; }
  QualifiedName default_name(const QualifiedName& source) const override { return source; }
  QualifiedName read_name(const TablePattern& text) override { return as_written(text, "public"); }
  std::vector<ProgressRow> read_progress() override { return {}; }
  void check_progress_rights() override {}
  void take_over(const CapturePlan& /*plan*/) override {}
  void remove_progress(const std::string& /*pipeline*/) override {}
  std::string progress_table() const override { return "progress"; }
  std::shared_ptr<const TableDescription> describe(const QualifiedName& name) override {
    auto table = std::make_shared<TableDescription>();
    table->name = name;
    for (const ColumnSchema& column : docs.schema.columns) table->columns.push_back({column.name, column.type});
    table->unique_keys = {{"id"}};
    return table;
  }
  void check_writable(const TableDescription& /*table*/) override {}
  SinkColumn column_for(const TableSchema& schema, std::size_t column) override {
    return {schema.columns[column].name, schema.columns[column].type};
  }
  Statements creation_sql(const QualifiedName& /*table*/, const TableSchema& /*schema*/) override { return {}; }
  Statements addition_sql(const TableDescription& /*table*/, const TableSchema& /*schema*/, std::size_t /*column*/,
                          const std::optional<std::string>& /*value*/) override {
    return {};
  }
  Statements alteration_sql(const TableDescription& /*table*/, const SinkColumn& /*own*/,
                            const SinkColumn& /*wanted*/) override {
    return {};
  }
  Statements renaming_sql(const QualifiedName& /*from*/, const QualifiedName& /*to*/) override { return {}; }
  std::string key_index_sql(const TableDescription& /*table*/, const Statements& /*key*/) override { return {}; }
  Statements emptying_sql(std::span<const TableDescription* const> tables) override {
    return {fmt::format("empty {}", tables.size())};
  }
  std::unique_ptr<SinkTable> open(std::shared_ptr<const TableDescription> table, RowLayout layout) override {
    return std::make_unique<RecordingTable>(std::move(table), std::move(layout), refusal);
  }
  void begin() override {}
  void set_savepoint() override {}
  void roll_back_to_savepoint() override {}
  void alter(const std::string& /*sql*/) override {}
  std::optional<Refusal> finish() override { return std::exchange(refusal, std::nullopt); }
  void commit(const Notes& notes, bool /*is_open*/) override {
    if (const auto position = notes.find("position"); position != notes.end())
      recording().committed +=
          fmt::format("{}at {}; ", std::exchange(recording().sent, {}), parse_position(position->second).major);
  }
  void roll_back() override {}

  TestTable docs;
  std::optional<Refusal> refusal;
};

constexpr TableDialect recording_dialect{
    [](const Arguments&, TableDialect::Access, const StopFlag&) -> std::unique_ptr<SinkDatabase> {
      return std::make_unique<RecordingDatabase>();
    },
    [](const Error&) { return std::optional<Error>(); }};

class ChangeApplierTest : public testing::Test {
 protected:
  ChangeApplierTest() {
    recording() = {};
    sink_.recover();
  }

  /// What one change outside a transaction has the database do.
  std::string written_for(const Item& item) {
    sink_.write(item);
    return std::exchange(recording().sent, {});
  }

  Item filled_update(Fill fill) {
    Item item = docs_.change(Op::update, {"1", "2", "?"});
    item.event.cells[2].fill = fill;
    return item;
  }

  void apply_in_transaction(Op op) {
    Item item = docs_.change(op, {"1", "2", "a"});
    item.within_transaction = true;
    sink_.write(item);
  }

  bool commit(std::uint64_t position, bool within_transaction) {
    Changes none;
    return sink_.commit({Position{position}, none, within_transaction, false});
  }

  TestTable docs_;
  const CapturePlan plan_;
  const StopFlag stop_;
  TableSink sink_{recording_dialect, {}, plan_, nullptr, stop_};
};

TEST_F(ChangeApplierTest, AWithheldValueIsLeftAsItIsEvenIfItIsKnown) {
  EXPECT_EQ(written_for(filled_update(Fill::exact)), "update 010 or insert; ");
  EXPECT_EQ(written_for(filled_update(Fill::looked_up)), "update 010 or insert; ");
  EXPECT_EQ(written_for(filled_update(Fill::unresolved)), "update 010; ");
}

TEST_F(ChangeApplierTest, ALookedUpValueReplacesOneThatMayHaveDrifted) {
  docs_.schema.columns[2].has_drifted = true;
  EXPECT_EQ(written_for(filled_update(Fill::looked_up)), "update 011 or insert; ");
  EXPECT_EQ(written_for(filled_update(Fill::exact)), "update 010 or insert; ");
}

TEST_F(ChangeApplierTest, OnlyAKeyChangeWritesTheKey) {
  EXPECT_EQ(written_for(docs_.key_change("1", {"2", "2", "a"})), "update 111 or insert; ");
}

TEST_F(ChangeApplierTest, AnUnknownValueIsNeverStored) {
  EXPECT_THROW(sink_.write(docs_.change(Op::create, {"1", "2", "?"})), Error);
  Item update = filled_update(Fill::unresolved);
  update.event.topic.follows_hole = true;
  EXPECT_THROW(sink_.write(update), Error);
  update.event.topic.follows_hole = false;
  update.event.capture.is_in_backfill = true;
  EXPECT_EQ(written_for(update), "update 010 or skip; ");
}

TEST_F(ChangeApplierTest, ARefusalThatComesLateHasTheChangeReadAgainAndRefusedByItself) {
  recording().refuses = Refusal::Reason::missing_row;
  sink_.write(filled_update(Fill::unresolved));
  EXPECT_THROW(commit(1, false), NewPlan);
  sink_.recover();
  try {
    sink_.write(filled_update(Fill::unresolved));
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::input);
  }
  EXPECT_EQ(recording().committed, "");
}

TEST_F(ChangeApplierTest, TheTablesOfOneTruncateAreEmptiedTogether) {
  Item truncate{.event = {{.op = Op::truncate}}, .shares_position = true};
  docs_.schema.describe(truncate.event);
  EXPECT_EQ(written_for(truncate), "");
  truncate.shares_position = false;
  EXPECT_EQ(written_for(truncate), "empty 2; ");
}

TEST_F(ChangeApplierTest, ACommitHoldsOnlyWholeSourceTransactions) {
  apply_in_transaction(Op::create);
  sink_.end_transaction({1});
  apply_in_transaction(Op::remove);
  EXPECT_FALSE(commit(9, true));
  EXPECT_EQ(recording().committed, "insert; at 1; ");
  // A part of the second has been sent now, so nothing commits until it ends.
  apply_in_transaction(Op::create);
  EXPECT_FALSE(commit(9, true));
  sink_.end_transaction({2});
  EXPECT_TRUE(commit(2, false));
  EXPECT_EQ(recording().committed, "insert; at 1; remove; insert; at 2; ");
}

}  // namespace
}  // namespace detoast
