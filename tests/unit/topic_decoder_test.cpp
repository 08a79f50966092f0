#include "connectors/postgres/values/topic_decoder.h"

#include <gtest/gtest.h>

#include "formats/debezium/config/debezium_config.h"
#include "formats/debezium/decode/row_schemas.h"

namespace detoast {
namespace {

using SinkKind = ColumnType::Kind;

/// The cell for a topic's JSON, or the cause of its refusal.
std::string decoded(const ColumnHints& hints, std::string_view json) {
  Arena arena;
  try {
    return std::string(postgres::topic_decoder(hints)->decode(arena.copy(json), arena));
  } catch (const Error& error) {
    return error.cause();
  }
}

std::string by_sink(const ColumnType& type, std::string_view json, const DebeziumConfig* connector = nullptr) {
  return decoded({.sink = &type, .connector = connector}, json);
}

std::string by_schema(const std::string& field, std::string_view json, const ColumnType* sink = nullptr) {
  const std::vector<ConnectSchema> fields = row_fields(R"({"type":"struct","fields":[)" + field + "]}", false);
  return decoded({.schema = &fields.at(0), .sink = sink}, json);
}

TEST(TopicDecoder, ASchemasScaleCountsAndNotTheSinks) {
  const std::string decimal =
      R"({"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}})";
  const ColumnType wider{.kind = SinkKind::numeric, .size = 10, .scale = 3};
  EXPECT_EQ(by_schema(decimal, R"("BNI=")", &wider), "12.34");
  EXPECT_EQ(by_schema(decimal, R"("+w==")"), "-0.05");
}

TEST(TopicDecoder, ADecimalLosesItsExponentAndNoDigit) {
  const ColumnType any{.kind = SinkKind::numeric};
  EXPECT_EQ(by_sink(any, "1.25E3"), "1250");
  EXPECT_EQ(by_sink(any, "-1.25E-3"), "-0.00125");
  EXPECT_EQ(by_sink(any, R"({"scale":-2,"value":"DA=="})"), "1200");
  EXPECT_EQ(by_sink({.kind = SinkKind::numeric, .size = 5, .scale = 1}, "1.25"),
            "has more digits after the point than the sink's column");
}

TEST(TopicDecoder, ATextThatCanBeReadInTwoWaysNeedsTheConnector) {
  const ColumnType bytes{.kind = SinkKind::bytea};
  const ColumnType whole{.kind = SinkKind::numeric, .size = 9, .scale = 0};
  EXPECT_EQ(by_sink(bytes, R"("abcd")"), "can be hex or base64");
  EXPECT_EQ(by_sink(whole, R"("1234")"), "can be digits or base64");
  const DebeziumConfig plain;
  const DebeziumConfig texts{.decimal_mode = "string", .binary_mode = "hex"};
  EXPECT_EQ(by_sink(bytes, R"("abcd")", &plain), "\\x69b71d");
  EXPECT_EQ(by_sink(bytes, R"("abcd")", &texts), "\\xabcd");
  EXPECT_EQ(by_sink(whole, R"("1234")", &texts), "1234");
}

TEST(TopicDecoder, ACountThatBeliesTheSinksPrecisionIsRefused) {
  const ColumnType micros{.kind = SinkKind::timestamp, .scale = 6};
  const ColumnType millis{.kind = SinkKind::timestamp, .scale = 3};
  EXPECT_EQ(by_sink(micros, "1704164645678000"), "2024-01-02 03:04:05.678");
  EXPECT_EQ(by_sink(millis, "1704164645678"), "2024-01-02 03:04:05.678");
  EXPECT_EQ(by_sink(micros, "1704164645678"), "can be milliseconds or microseconds");
  EXPECT_EQ(by_sink(millis, "1704164645678000"), "can be milliseconds or microseconds");
}

TEST(TopicDecoder, ADateThatDoesNotExistIsRefused) {
  const ColumnType zoned{.kind = SinkKind::timestamptz, .scale = 6};
  EXPECT_EQ(by_sink(zoned, R"("-0043-03-15T12:00:00.500000Z")"), "0044-03-15 12:00:00.5+00 BC");
  EXPECT_EQ(by_sink(zoned, R"("2023-02-30T12:00:00Z")"), "is not one of the column's type");
  EXPECT_EQ(by_sink(zoned, R"("2023-02-03T12:00:00.1234567Z")"), "is not one of the column's type");
}

TEST(TopicDecoder, AnArrayIsQuotedAsPostgresDoes) {
  EXPECT_EQ(by_schema(R"({"type":"array","items":{"type":"string"}})", R"(["a", null, "null", "", "b c", "\"\\"])"),
            R"({a,NULL,"null","","b c","\"\\"})");
}

TEST(TopicDecoder, AZeroByteCannotCutATextShort) {
  EXPECT_EQ(by_schema(R"({"type":"string"})", R"("a\u0000b")"), "has a zero byte, which no text of Postgres has");
}

}  // namespace
}  // namespace detoast
