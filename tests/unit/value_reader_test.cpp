#include "connectors/postgres/values/value_reader.h"

#include <gtest/gtest.h>

#include <cmath>

#include "connectors/postgres/client/types.h"

namespace detoast {
namespace {

class ValueReaderTest : public testing::Test {
 protected:
  using Kind = ColumnType::Kind;

  template <class Form>
  Form read(const ColumnType& type, std::string_view text) {
    return std::get<Form>(postgres::value_reader().read(type, text, arena_).form);
  }
  static ColumnType array_of(Kind kind) {
    return {.kind = Kind::array, .element = std::make_shared<ColumnType>(ColumnType{kind})};
  }

  Arena arena_;
};

TEST_F(ValueReaderTest, NumbersKeepEveryDigit) {
  EXPECT_EQ(read<std::int64_t>({Kind::integer}, "-9223372036854775808"), INT64_MIN);
  EXPECT_EQ(read<double>({Kind::floating, 32}, "0.1"), static_cast<double>(0.1F));
  EXPECT_EQ(read<double>({Kind::floating, 64}, "-Infinity"), -HUGE_VAL);
  EXPECT_TRUE(std::isnan(read<double>({Kind::floating, 64}, "NaN")));
  EXPECT_EQ(read<Value::Decimal>({Kind::numeric}, "-12345678901234567890.10").digits, "-12345678901234567890.10");
  EXPECT_EQ(read<Value::Decimal>({Kind::money}, "-$1,234.50").digits, "-1234.50");
  EXPECT_THROW(read<std::int64_t>({Kind::integer}, "12x"), Error);
}

TEST_F(ValueReaderTest, TimesCountFrom1970) {
  EXPECT_EQ(read<Value::Date>({Kind::date}, "1969-12-31").days_since_1970, -1);
  EXPECT_EQ(read<Value::Date>({Kind::date}, "0001-12-31 BC").days_since_1970, -719'163);
  EXPECT_EQ(read<Value::Time>({Kind::time}, "00:01:00.5").micros_since_midnight, 60'500'000);
  EXPECT_EQ(read<Value::Timestamp>({Kind::timestamptz}, "1970-01-02 00:00:00.000001+00").micros_since_1970,
            86'400'000'001);
}

TEST_F(ValueReaderTest, WhatAFormCannotHoldStaysTheSourcesText) {
  const std::vector<std::pair<ColumnType, std::string_view>> values{{{Kind::numeric}, "NaN"},
                                                                    {{Kind::date}, "infinity"},
                                                                    {{Kind::timestamp}, "294276-12-31 23:59:59.999999"},
                                                                    {{Kind::interval}, "P1M"},
                                                                    {array_of(Kind::integer), "{{1},{2}}"},
                                                                    {array_of(Kind::integer), "[0:0]={1}"}};
  for (const auto& [type, text] : values) EXPECT_EQ(read<Value::SourceText>(type, text).text, text);
}

TEST_F(ValueReaderTest, AnArrayTellsNullFromItsName) {
  const auto list = read<Value::List>(array_of(Kind::text), R"({NULL,"NULL","a\"b",c})");
  ASSERT_EQ(list.size(), 4U);
  EXPECT_TRUE(std::holds_alternative<std::monostate>(list[0].form));
  EXPECT_EQ(std::get<Value::Text>(list[1].form).text, "NULL");
  EXPECT_EQ(std::get<Value::Text>(list[2].form).text, "a\"b");
  EXPECT_TRUE(read<Value::List>(array_of(Kind::text), "{}").empty());
  EXPECT_EQ(std::get<Value::Bytes>(read<Value::List>(array_of(Kind::bytea), R"({"\\x6162"})").at(0).form).bytes, "ab");
}

TEST_F(ValueReaderTest, AModifierGivesTheSizeAndTheScale) {
  ColumnType price{Kind::numeric};
  postgres::set_modifier(price, (10 << 16) + 2 + 4);
  EXPECT_EQ(price.size, 10);
  EXPECT_EQ(price.scale, 2);
  ColumnType moment{Kind::timestamp};
  postgres::set_modifier(moment, -1);
  EXPECT_EQ(moment.scale, 6);
}

}  // namespace
}  // namespace detoast
