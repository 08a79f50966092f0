#include <gtest/gtest.h>

#include "formats/connect/inferred_schema.h"
#include "formats/debezium/config/java_regex.h"

namespace detoast {
namespace {

std::string expanded(std::string_view json, const Inference& rules = {}) {
  const std::optional<InferredValue> value = infer_value(json, "payload", rules);
  return value ? value->json : "a string";
}

TEST(PayloadTest, NumbersKeepTheirDigits) {
  EXPECT_EQ(expanded(R"({"a": 12.50, "b": 123456789012345678901234567890, "c": 18446744073709551615})"),
            R"({"a":12.50,"b":123456789012345678901234567890,"c":18446744073709551615})");
}

TEST(PayloadTest, TheLastOfTwoMembersWithOneNameCounts) {
  EXPECT_EQ(expanded(R"({"a": 1, "b": 2, "a": "x"})"), R"({"a":"x","b":2})");
}

TEST(PayloadTest, NullsAndEmptyArraysStayOnlyIfAskedFor) {
  constexpr std::string_view json = R"({"a": null, "b": [], "c": [[], [1]]})";
  EXPECT_EQ(expanded(json), R"({"c":[[],[1]]})");
  EXPECT_EQ(expanded(json, {true, true}), R"({"a":null,"b":[],"c":[[],[1]]})");
}

TEST(PayloadTest, WhatHasNoSchemaStaysAString) {
  for (const char* json : {"1", "{", R"({"a": [1, 2.5]})", R"({"a": [null]})", R"({"a": [{"b": []}, {"b": 1}]})"})
    EXPECT_EQ(expanded(json), "a string") << json;
}

TEST(PayloadTest, DepthAndGrowthAreBounded) {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + '1' + std::string(depth, ']'); };
  EXPECT_EQ(expanded(nested(90)), nested(90));
  EXPECT_EQ(expanded(nested(100'000)), "a string");
  std::string wide = "[{}";
  for (int i = 0; i < 600; ++i) wide += ",{\"field" + std::to_string(i) + "\":1}";
  EXPECT_EQ(expanded(wide + ']'), "a string");
}

TEST(RouteTest, NamedGroupsCountAmongTheOthers) {
  const JavaRegex regex("route", R"((?:x)(\()[(](?<first>a+)(b)(?<last>.*))", false);
  EXPECT_EQ(regex.replace("x((aab1", R"(${last}0.${first}.$3.\${first})"), "10.aa.b.${first}");
}

}  // namespace
}  // namespace detoast
