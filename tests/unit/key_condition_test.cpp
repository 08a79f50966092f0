#include "connectors/kit/tables/key_condition.h"

#include <gtest/gtest.h>

#include <vector>

#include "connectors/kit/tables/type_fit.h"
#include "connectors/postgres/client/key_sql.h"

namespace detoast {
namespace {

TEST(KeyConditionTest, RowsAreComparedWholeWhereAnIndexServesThat) {
  const std::vector<KeyPart> key{{"a", "1"}, {"b", "2"}};
  EXPECT_EQ(key_equals(key), "a = 1 AND b = 2");
  EXPECT_EQ(key_in_range(key, KeyRange::above, RowComparison::indexed), "(a, b) > (1, 2)");
  EXPECT_EQ(key_in_range(key, KeyRange::above, RowComparison::not_indexed), "a >= 1 AND (a > 1 OR b > 2)");
  EXPECT_EQ(key_in_range(key, KeyRange::at_most, RowComparison::not_indexed), "a <= 1 AND (a < 1 OR b <= 2)");
}

TEST(KeyConditionTest, ColumnsWithOperatorsOfTheirOwnAreComparedOneByOne) {
  const std::vector<KeyPart> key{{"a", "1", "x"}, {"b", "2", "y"}};
  EXPECT_EQ(key_in_range(key, KeyRange::above, RowComparison::indexed),
            "a OPERATOR(x.>=) 1 AND (a OPERATOR(x.>) 1 OR b OPERATOR(y.>) 2)");
}

TEST(KeyConditionTest, AnEnumIsCastOutOfItsDomain) {
  const ColumnType mood{.labels = "sad,glad", .name = "Mood", .schema = "app", .operator_schema = "pg_catalog"};
  EXPECT_EQ(key_equals(std::vector{postgres::key_part(mood, "m", "$1")}),
            R"(m::"app"."Mood" OPERATOR("pg_catalog".=) $1)");
}

TEST(KeyConditionTest, ManyKeysBecomeOneArrayForEachColumn) {
  const postgres::KeyArrays arrays({{"1", "2"}, {"a\"", "b,"}}, 2);
  EXPECT_EQ(arrays.arguments, "$2::text[], $3::text[]");
  EXPECT_EQ(arrays.parameters, (std::vector<std::string>{R"({"1","2"})", R"({"a\"","b,"})"}));
}

TEST(TypeFitTest, OnlyTypesThatRoundInSilenceLoseDetail) {
  using Kind = ColumnType::Kind;
  const auto sized = [](Kind kind, int bits) { return ColumnType{.kind = kind, .bits = bits}; };
  const auto scaled = [](Kind kind, std::optional<int> scale) { return ColumnType{.kind = kind, .scale = scale}; };
  EXPECT_FALSE(loses_detail(sized(Kind::integer, 32), sized(Kind::floating, 64)));
  EXPECT_TRUE(loses_detail(sized(Kind::integer, 64), sized(Kind::floating, 64)));
  EXPECT_TRUE(loses_detail(sized(Kind::floating, 64), sized(Kind::floating, 32)));
  // Too large a value is refused, not rounded.
  EXPECT_FALSE(loses_detail(sized(Kind::integer, 64), sized(Kind::integer, 16)));
  EXPECT_TRUE(loses_detail(scaled(Kind::numeric, {}), scaled(Kind::numeric, 10)));
  EXPECT_FALSE(loses_detail(scaled(Kind::money, 2), scaled(Kind::numeric, 2)));
  EXPECT_TRUE(loses_detail(scaled(Kind::timestamp, 6), scaled(Kind::timestamptz, 3)));
  EXPECT_TRUE(loses_detail(scaled(Kind::timestamp, 0), scaled(Kind::date, {})));
}

}  // namespace
}  // namespace detoast
