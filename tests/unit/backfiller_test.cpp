#include "connectors/kit/backfill/backfiller.h"

#include <gtest/gtest.h>

#include "tests/unit/test_table.h"

namespace detoast {
namespace {

/// A source whose every chunk is the rows 1 and 2, from a snapshot that saw the transactions up to 10.
struct TwoRowSource final : ChunkSource {
  struct Rows final : Chunk {
    explicit Rows(const TableSchema& of) : table(of) {}
    const TableSchema& schema() const override { return table; }
    bool has_seen(const Event& event) const override { return event.capture.xid <= 10; }

    const TableSchema& table;
  };

  explicit TwoRowSource(const TableSchema& of) : table(of) {}

  void see(const Event& /*event*/) override {}
  std::function<ChunkAnswer()> prepare_read(const BackfilledTable& /*table*/, ChunkOrder /*order*/,
                                            std::size_t /*reader*/) override {
    return [this] {
      auto chunk = std::make_unique<Rows>(table);
      for (const char* id : {"1", "2"})
        chunk->append(
            std::vector<RawValue>{{Presence::present, id}, {Presence::present, "0"}, {Presence::present, "read"}});
      chunk->ends_scan = true;
      chunk->high_watermark = Lsn{100};
      return ChunkAnswer{ChunkAnswer::Kind::read, std::move(chunk)};
    };
  }
  void open_window(const BackfilledTable& /*table*/, Chunk& /*chunk*/) override {}
  bool is_current(const BackfilledTable& /*table*/, Chunk& /*chunk*/) override { return !is_altered; }
  void close_window(BackfilledTable& /*table*/, const Chunk& /*chunk*/, Batch& /*batch*/) override {}

  const TableSchema& table;
  bool is_altered = false;
};

struct StreamedTable final : BackfilledTable {
  using BackfilledTable::BackfilledTable;
  bool is_snapshot_done() const override { return true; }
};

/// Each test starts with the chunk's window open.
class BackfillerTest : public testing::Test {
 protected:
  BackfillerTest() {
    table_.backfill.start_scan(false);
    backfiller_.reconsider(table_);
    while (!backfiller_.high_watermark()) backfiller_.takes_turn(batch_, false, std::chrono::seconds(1));
  }

  /// Passes a change of the stream, and returns its row as it goes on.
  std::string stream(Item change, std::uint32_t xid) {
    batch_.clear();
    change.event.capture.xid = xid;
    batch_.add() = std::move(change);
    backfiller_.see(table_, batch_);
    return TestEvents::show(batch_.items()[0].event);
  }

  std::string rows_at_the_watermark() {
    batch_.clear();
    backfiller_.close_window(batch_, {});
    backfiller_.takes_turn(batch_, false, {});
    std::string rows;
    for (const Item& item : batch_.items()) {
      if (item.event.op == Op::snapshot) rows += TestEvents::show(item.event) + "; ";
    }
    return rows;
  }

  TestTable docs_;
  StreamedTable table_{docs_.identity};
  TwoRowSource source_{docs_.schema};
  Backfiller backfiller_{source_, {.chunk_bytes = 1U << 20U}};
  Batch batch_;
};

TEST_F(BackfillerTest, AChangeThatTheSnapshotMissedIsFilledFromTheChunkAndAppliedToIt) {
  EXPECT_EQ(stream(docs_.change(Op::update, {"1", "5", "?"}), 11), "id=1 n=5 body=read");
  stream(docs_.change(Op::remove, {"2", "-", "-"}), 12);
  EXPECT_EQ(rows_at_the_watermark(), "id=1 n=5 body=read; ");
  EXPECT_FALSE(table_.backfill.is_pending());
}

TEST_F(BackfillerTest, AChangeThatTheSnapshotSawIsOlderThanTheChunk) {
  EXPECT_EQ(stream(docs_.change(Op::update, {"1", "5", "?"}), 10), "id=1 n=5 body=?");
  EXPECT_EQ(rows_at_the_watermark(), "id=1 n=0 body=read; id=2 n=0 body=read; ");
}

TEST_F(BackfillerTest, ARowThatMovesInFromOutsideTheChunkIsReadByItsKey) {
  stream(docs_.key_change("9", {"0", "0", "?"}), 11);
  EXPECT_EQ(table_.backfill.wanted(), Backfill::Keys{std::string(docs_.key("0"))});
}

TEST_F(BackfillerTest, AChunkOfATableThatWasAlteredMeanwhileIsDropped) {
  source_.is_altered = true;
  EXPECT_EQ(rows_at_the_watermark(), "");
  EXPECT_TRUE(table_.backfill.is_pending());
}

}  // namespace
}  // namespace detoast
