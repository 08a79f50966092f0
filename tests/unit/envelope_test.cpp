#include <gtest/gtest.h>

#include "connectors/postgres/values/postgres_mapping.h"
#include "formats/debezium/encode/envelope_encoder.h"
#include "tests/unit/test_table.h"

namespace detoast {
namespace {

class EnvelopeTest : public testing::Test {
 protected:
  /// Each record's key, headers and rows.
  std::vector<std::string> encode(const Item& item) {
    std::vector<std::string> shown;
    for (const Record& record : encoder_.encode(item)) {
      EXPECT_EQ(record.topic, "shop_1.public.docs");
      std::string& text = shown.emplace_back(record.key.value_or("no key"));
      for (const Record::Header& header : record.headers)
        text.append(" ").append(header.name).append("=").append(header.value.value_or("null"));
      const std::string_view value = record.value.value_or("tombstone");
      text.append(" ").append(value.substr(0, value.find(R"(,"source")")));
    }
    return shown;
  }

  TestTable docs_;
  EnvelopeEncoder encoder_{{.mapping = &postgres::debezium_mapping(), .topic_prefix = "shop 1", .markers = Markers()}};
};

using Records = std::vector<std::string>;

TEST_F(EnvelopeTest, AKeyChangeIsADeleteATombstoneAndACreate) {
  EXPECT_EQ(encode(docs_.key_change("1", {"2", "5", "text"})),
            (Records{R"({"id":1} __debezium.newkey={"id":2} {"before":{"id":1,"n":null,"body":null},"after":null)",
                     R"({"id":1} __debezium.newkey={"id":2} tombstone)",
                     R"({"id":2} __debezium.oldkey={"id":1} {"before":null,"after":{"id":2,"n":5,"body":"text"})"}));
}

TEST_F(EnvelopeTest, AValueThatIsNotExactIsFlagged) {
  Item item = docs_.change(Op::update, {"1", "-", "?"});
  Cell& body = item.event.cells[2];
  body.fill = Fill::unresolved;
  EXPECT_EQ(
      encode(item),
      Records{
          R"({"id":1} detoast.unresolved=body {"before":null,"after":{"id":1,"n":null,"body":"__debezium_unavailable_value"})"});
  body.fill = Fill::looked_up;
  body.bytes = "newer";
  EXPECT_EQ(encode(item),
            Records{R"({"id":1} detoast.looked-up=body {"before":null,"after":{"id":1,"n":null,"body":"newer"})"});
}

TEST_F(EnvelopeTest, AnUpdateHasItsOldRowOnlyIfThatIsWhole) {
  Item item = docs_.change(Op::update, {"1", "2", "b"});
  item.event.old_cells = docs_.change(Op::create, {"1", "-", "a"}).event.cells;
  EXPECT_EQ(encode(item), Records{R"({"id":1} {"before":null,"after":{"id":1,"n":2,"body":"b"})"});
  item.event.capture.old_row_is_whole = true;
  EXPECT_EQ(encode(item),
            Records{R"({"id":1} {"before":{"id":1,"n":null,"body":"a"},"after":{"id":1,"n":2,"body":"b"})"});
}

TEST_F(EnvelopeTest, ADeleteGivesANotNullColumnItsDefault) {
  docs_.schema.columns[1].is_nullable = false;
  docs_.schema.columns[1].default_sql = "7";
  EXPECT_EQ(encode(docs_.change(Op::remove, {"1", "-", "-"})),
            (Records{R"({"id":1} {"before":{"id":1,"n":7,"body":null},"after":null)", R"({"id":1} tombstone)"}));
}

}  // namespace
}  // namespace detoast
