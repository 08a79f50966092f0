#include "connectors/kit/tables/change_applier.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <utility>

#include "tests/unit/test_table.h"

namespace detoast {
namespace {

/// Writes down what a database would be asked.
struct RecordingDialect final : TableDialect {
  struct Writer final : TableWriter {
    explicit Writer(RecordingDialect& owner) : dialect(owner) {}

    void upsert(const Event& /*event*/) override { dialect.queued += "upsert; "; }
    void update(const Event& /*event*/, const ColumnChoice& columns, IfMissing if_missing) override {
      constexpr std::array endings{"", " or insert", " or skip"};
      dialect.queued += fmt::format("update {}{}; ", columns, endings.at(static_cast<std::size_t>(if_missing)));
    }
    void remove(const Event& /*event*/) override { dialect.queued += "remove; "; }
    bool has_row(const Event& /*event*/) override { return dialect.has_rows; }
    bool has_too_many_statements() const override { return false; }
    void drop_statements() override {}

    RecordingDialect& dialect;
  };

  Progress read_progress() override { return {}; }
  std::unique_ptr<TableWriter> open(const TableSchema& /*schema*/) override { return std::make_unique<Writer>(*this); }
  void empty_tables(std::span<const std::string> ids) override { queued += fmt::format("empty {}; ", ids.size()); }
  bool has_unsent() const override { return !queued.empty(); }
  void send() override { sent += std::exchange(queued, {}); }
  void settle() override {}
  bool is_in_transaction() const override { return !sent.empty(); }
  void commit(const Notes& /*notes*/, const Checkpoint& position) override {
    committed += fmt::format("{}at {}; ", std::exchange(sent, {}), position ? position->major : 0);
  }

  bool has_rows = true;
  std::string queued, sent, committed;
};

class ChangeApplierTest : public testing::Test {
 protected:
  /// What one change outside a transaction has the database do.
  std::string written_for(const Item& item) {
    applier_.apply(item);
    return std::exchange(database_.sent, {});
  }

  Item filled_update(Fill fill) {
    Item item = docs_.change(Op::update, {"1", "2", "?"});
    item.event.cells[2].fill = fill;
    return item;
  }

  void apply_in_transaction(Op op) {
    Item item = docs_.change(op, {"1", "2", "a"});
    item.within_transaction = true;
    applier_.apply(item);
  }

  bool commit_within_transaction() {
    Changes none;
    return transactions_.commit({Position{9}, none, true, false});
  }

  TestTable docs_;
  RecordingDialect database_;
  SinkTransactions transactions_{database_, nullptr};
  ChangeApplier applier_{database_, transactions_};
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
  EXPECT_THROW(applier_.apply(docs_.change(Op::create, {"1", "2", "?"})), Error);
  database_.has_rows = false;
  Item update = filled_update(Fill::unresolved);
  EXPECT_THROW(applier_.apply(update), Error);
  update.event.capture.is_in_backfill = true;
  EXPECT_EQ(written_for(update), "update 010 or skip; ");
}

TEST_F(ChangeApplierTest, TheTablesOfOneTruncateAreEmptiedTogether) {
  Item truncate{.event = {{.op = Op::truncate}}, .shares_position = true};
  EXPECT_EQ(written_for(truncate), "");
  truncate.shares_position = false;
  EXPECT_EQ(written_for(truncate), "empty 2; ");
}

TEST_F(ChangeApplierTest, ACommitHoldsOnlyWholeSourceTransactions) {
  apply_in_transaction(Op::create);
  transactions_.end_transaction({1});
  apply_in_transaction(Op::remove);
  EXPECT_FALSE(commit_within_transaction());
  EXPECT_EQ(database_.committed, "upsert; at 1; ");
  // A part of the second has been sent now, so nothing commits until it ends.
  apply_in_transaction(Op::create);
  EXPECT_FALSE(commit_within_transaction());
  transactions_.end_transaction({2});
  transactions_.commit_whole_ones();
  EXPECT_EQ(database_.committed, "upsert; at 1; remove; upsert; at 2; ");
}

}  // namespace
}  // namespace detoast
