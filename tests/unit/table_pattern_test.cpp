#include "processor/model/table_pattern.h"

#include <gtest/gtest.h>

#include "detoast/error.h"
#include "processor/base/joined.h"

namespace detoast {
namespace {

const std::vector<QualifiedName> known_tables{{"public", "orders"}, {"public", "Orders"}, {"public", "Tmp_a"},
                                              {"public", "log_1"},  {"shop", "orders"},   {"shop", "my items"},
                                              {"a.b", "c"}};

std::string labels_of(const std::vector<std::size_t>& indexes) {
  return joined(indexes, " ", [](std::size_t i) { return known_tables[i].schema + '.' + known_tables[i].name; });
}
std::string selected(std::string_view text) { return labels_of(TablePattern(text).select(known_tables, "public")); }
std::string found(std::string_view text) { return labels_of(TablePattern(text).find(known_tables)); }
std::string created(std::string_view text) {
  const QualifiedName name = TablePattern(text).readings("public").front();
  return name.schema + '|' + name.name;
}

TEST(TablePatternTest, ANewTableIsNamedAsSqlReadsIt) {
  EXPECT_EQ(created("Orders"), "public|orders");
  EXPECT_EQ(created(R"( Shop . "My ""Items""" )"), R"(shop|My "Items")");
  EXPECT_EQ(created("My-Items"), "public|My-Items");
  EXPECT_EQ(created("a.b.c"), "a|b.c");
}

TEST(TablePatternTest, APatternWithoutASchemaStaysAtHome) {
  EXPECT_EQ(selected("*rders"), "public.orders public.Orders");
  EXPECT_EQ(selected("*.orders"), "public.orders shop.orders");
  EXPECT_EQ(selected(R"(shop."my *")"), "shop.my items");
}

TEST(TablePatternTest, APatternIsTakenInLowerCaseOnlyIfNothingMatchesAsTyped) {
  EXPECT_EQ(selected("Ord*"), "public.Orders");
  EXPECT_EQ(selected("LOG_*"), "public.log_1");
  EXPECT_EQ(selected(R"("LOG_*")"), "");
  EXPECT_EQ(selected("tmp_*"), "");
}

TEST(TablePatternTest, ASinksTableIsFoundAsTypedFirstAndInAnySchema) {
  EXPECT_EQ(found("Orders"), "public.Orders");
  EXPECT_EQ(found("ORDERS"), "public.orders shop.orders");
  EXPECT_EQ(found("`shop`.`my items`"), "shop.my items");
  EXPECT_EQ(found("a.b.c"), "a.b.c");
  EXPECT_EQ(found("log_*"), "");
}

TEST(TablePatternTest, ALabelIsNamedByItsLastParts) {
  for (const char* text : {"orders", "public.*", "shop.public.orders", "Public.ORDERS"})
    EXPECT_TRUE(TablePattern(text).names_label("shop.public.orders")) << text;
  for (const char* text : {"ders", "public", R"("ORDERS")"})
    EXPECT_FALSE(TablePattern(text).names_label("shop.public.orders")) << text;
}

TEST(TablePatternTest, ForgettingErrsTowardsMoreTables) {
  EXPECT_TRUE(TablePattern("orders").may_name_label("public.Orders"));
  EXPECT_TRUE(TablePattern("").may_name_label("public.Orders"));
  EXPECT_FALSE(TablePattern("items").may_name_label("public.Orders"));
}

TEST(TablePatternTest, AMappingSplitsAtTheFirstEqualsSignOutsideQuotes) {
  EXPECT_EQ(split_mapping(R"("a=b"=c=d)"), std::pair(std::string(R"("a=b")"), std::string("c=d")));
  for (const char* text : {"a", "=b", "a="}) EXPECT_THROW(split_mapping(text), Error) << text;
}

}  // namespace
}  // namespace detoast
