#include <gtest/gtest.h>

#include "connectors/postgres/capture/pgoutput.h"
#include "connectors/postgres/capture/table_watch.h"
#include "connectors/postgres/client/visibility.h"
#include "connectors/postgres/values/debezium_values.h"
#include "connectors/postgres/values/topic_values.h"

namespace detoast::postgres {
namespace {

using namespace std::string_literals;

std::string json(Type::Kind kind, std::string_view text) {
  std::string out;
  append_debezium_value(out, {.kind = kind}, text);
  return out;
}

TEST(PostgresTextTest, FloatsAreSpelledAsJavaSpellsThem) {
  EXPECT_EQ(json(Type::Kind::vector, "[100,0.001,1e+07,0.0001,-0,1.5e-300]"),
            "[100.0,0.001,1.0E7,1.0E-4,-0.0,1.5E-300]");
}

TEST(PostgresTextTest, TimesBeyondSixtyFourBitsKeepTheirValue) {
  EXPECT_EQ(json(Type::Kind::timestamp, "294276-12-31 23:59:59.999999"), "9224318015999999999");
  EXPECT_EQ(json(Type::Kind::interval, "PT-0.5S"), "-500000");
}

TEST(PostgresTextTest, AKeyWithTwoReadingsHasNone) {
  const Type whole_number{.kind = Type::Kind::numeric, .modifier = (10 << 16) + 4};
  EXPECT_EQ(key_text(whole_number, R"("123")"), "123");
  EXPECT_EQ(key_text(whole_number, R"("1234")"), std::nullopt);
  EXPECT_EQ(key_text({.kind = Type::Kind::bytea}, R"("00ff")"), std::nullopt);
}

TEST(VisibilityTest, FollowsTheSnapshotAcrossAWraparound) {
  constexpr std::string_view snapshot = "4294967290:4294967300:4294967290,4294967299";
  EXPECT_TRUE(is_visible(4294967289U, snapshot));
  EXPECT_FALSE(is_visible(4294967290U, snapshot));
  EXPECT_FALSE(is_visible(3, snapshot));
  EXPECT_FALSE(is_visible(4, snapshot));
  EXPECT_TRUE(is_visible(9, "10:10:"));
}

TEST(PgoutputTest, EveryTruncatedUpdateIsRefused) {
  const std::string update = "U\0\0\0\7K\0\2t\0\0\0\1"s + "1nN\0\2t\0\0\0\1"s + "2u";
  std::vector<pgoutput::TupleValue> values;
  const auto read = [&](std::size_t size) {
    const std::string bytes = update.substr(0, size);
    pgoutput::read_tuple(std::get<pgoutput::Change>(pgoutput::parse(bytes)).new_tuple, 2, values);
  };
  read(update.size());
  EXPECT_EQ(values[1].presence, Presence::withheld);
  for (std::size_t size = 0; size < update.size(); ++size) EXPECT_THROW(read(size), Error) << size;
}

TEST(TableNoteTest, ANoteMayEndAfterItsLeaves) {
  // Done, not suspect, OID 7, LSN 0, no suspects, the column "a", evidence "e", last column 1, that column, no leaves.
  const TableNote note = TableNote::parse("\1\0\7\0\0\1\1a\1e\2\1\1a\2\31\1x\0"s);
  EXPECT_TRUE(note.snapshot_is_done);
  EXPECT_TRUE(note.drifted.empty());
  EXPECT_EQ(note.fingerprint.columns.at("a").xmin, "x");
}

}  // namespace
}  // namespace detoast::postgres
