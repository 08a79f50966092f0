#include "formats/debezium/config/debezium_config.h"

#include <gtest/gtest.h>

#include "tests/unit/error_text.h"

namespace detoast {
namespace {

DebeziumConfig config_with(const std::string& lines) {
  return DebeziumConfig::from(parse_connector_settings(
      "connector.class=io.debezium.connector.postgresql.PostgresConnector\ntopic.prefix=shop\n" + lines));
}

TEST(DebeziumConfigTest, EachShapeOfTheFileGivesTheSameSettings) {
  const ConnectorSettings expected{{"connector.class", "x y"}, {"n", "1"}};
  for (const char* text :
       {R"({"connector.class": "x y", "n": 1})", "# note\r\nconnector.class = x \\\r\n  y\r\n\r\nn:1"})
    EXPECT_EQ(parse_connector_settings(text), expected) << text;
}

TEST(DebeziumConfigTest, ListsMatchWholeNamesInAnyCase) {
  const DebeziumConfig config =
      config_with("table.include.list=public.DOC.*, app.x\ncolumn.exclude.list=public.docs.secret");
  EXPECT_TRUE(config.captures("public", "docs"));
  EXPECT_FALSE(config.captures("app", "xy"));
  EXPECT_FALSE(config.sends("public.docs", "secret"));
  EXPECT_TRUE(config.sends("public.docs", "secrets"));
}

TEST(DebeziumConfigTest, AMessageKeyReplacesThePrimaryKeyOfItsTablesOnly) {
  const DebeziumConfig config = config_with("message.key.columns=public.reviews:product_id");
  const std::vector<std::string> columns{"id", "product_id"};
  EXPECT_EQ(config.message_key("public.reviews", columns, {"id"}), std::vector<std::string>{"product_id"});
  EXPECT_EQ(config.message_key("public.docs", columns, {"id"}), std::vector<std::string>{"id"});
}

TEST(DebeziumConfigTest, ARouterRenamesTheTopicsThatItMatches) {
  const DebeziumConfig config = config_with(
      "transforms=r\ntransforms.r.type=org.apache.kafka.connect.transforms.RegexRouter\ntransforms.r.regex=shop.public."
      "(.*)\ntransforms.r.replacement=cdc.$1");
  EXPECT_EQ(config.topic("public.my docs"), "cdc.my_docs");
  EXPECT_EQ(config.topic("app.docs"), "shop.app.docs");
}

TEST(DebeziumConfigTest, AnUnknownTransformIsRefusedByName) {
  EXPECT_NE(error_of([] { config_with("transforms=t\ntransforms.t.type=com.example.Mystery"); }).find("transforms.t"),
            std::string::npos);
}

TEST(DebeziumConfigTest, ACutNeverSplitsACharacter) {
  EXPECT_EQ(first_java_chars("aé😀b", 4), "aé😀");
  EXPECT_EQ(first_java_chars("aé😀b", 3), std::nullopt);
}

}  // namespace
}  // namespace detoast
