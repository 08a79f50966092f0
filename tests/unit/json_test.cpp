#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <random>

#include "detoast/error.h"
#include "formats/debezium/markers.h"
#include "formats/json/json_index.h"
#include "formats/json/json_skeleton.h"
#include "formats/json/json_text.h"
#include "tests/unit/json_outline.h"

namespace detoast {
namespace {

bool is_valid(std::string_view text) {
  static JsonIndex index;
  Arena arena;
  try {
    index.parse(arena.copy(text));
    return true;
  } catch (const Error&) {
    return false;
  }
}

TEST(JsonIndexTest, AgreesWithAnotherParserOnMutatedDocuments) {
  const std::string original = R"({"a":[1,-0.5,{"b":null},[],"x\n"], "c" : {"d":true,"e\\":{}},"f":false})";
  constexpr std::string_view alphabet = "{}[],:\"\\ 0-.tn";
  std::mt19937 random(1);
  int accepted = 0;
  for (int i = 0; i < 20'000; ++i) {
    std::string text = original;
    for (auto edits = random() % 3 + 1; edits > 0; --edits) {
      text.replace(random() % (text.size() + 1), random() % 8 == 0 ? 30 : random() % 2, random() % 2,
                   alphabet[random() % alphabet.size()]);
    }
    ASSERT_EQ(is_valid(text), nlohmann::json::accept(text)) << text;
    accepted += is_valid(text) ? 1 : 0;
  }
  EXPECT_GT(accepted, 1000);
}

TEST(JsonIndexTest, AnEarlierDocumentOfTheSameShapeChangesNothing) {
  const std::string original =
      R"({"a":"long enough é \" \u00e9","b" : {"c":1234567890123,"\n":{}, "d":[1,"x"],"e":-0.5 },"f":null,"g":true})";
  constexpr std::string_view alphabet = "{}[],:\"\\ 019-.eEtnx\t\xC3\xA9";
  std::mt19937 random(2);
  int accepted = 0;
  for (int i = 0; i < 20'000; ++i) {
    std::string text = original;
    for (auto edits = random() % 2 + 1; edits > 0; --edits) {
      text.replace(random() % (text.size() + 1), random() % 8 == 0 ? random() % 20 : random() % 2, random() % 2,
                   alphabet[random() % alphabet.size()]);
    }
    JsonIndex fresh;
    JsonIndex used;
    outline(used, original);
    const std::string wanted = outline(fresh, text);
    ASSERT_EQ(outline(used, text), wanted) << text;
    accepted += wanted.starts_with("not valid") ? 0 : 1;
  }
  EXPECT_GT(accepted, 1000);
}

TEST(JsonSkeletonTest, MatchesOtherScalarsOfAnyTypeButNoOtherNames) {
  Arena arena;
  const std::string_view text = arena.copy(R"({"a":1})");
  JsonSkeleton skeleton;
  skeleton.offer(std::array{JsonNode{{}, text, 2, JsonType::object},
                            JsonNode{text.substr(2, 1), text.substr(5, 1), 1, JsonType::number}});
  for (const std::string scalar : {"22", "-1e5", "null", "false", R"("a \"longer\" text é")"}) {
    const JsonNode* const nodes = skeleton.match(arena.copy(R"({"a":)" + scalar + '}'));
    ASSERT_NE(nodes, nullptr) << scalar;
    EXPECT_EQ(JsonValue(nodes)["a"].raw(), scalar);
  }
  EXPECT_EQ(skeleton.match(arena.copy(R"({"b":1})")), nullptr);
}

TEST(JsonIndexTest, TakesBigNumbersAndNestingUpToTheLimit) {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(is_valid("[123456789012345678901234567890,1e999]"));
  EXPECT_TRUE(is_valid(nested(JsonIndex::max_depth)));
  EXPECT_FALSE(is_valid(nested(JsonIndex::max_depth + 1)));
}

TEST(JsonIndexTest, FindsTheBytesOfEachMember) {
  Arena arena;
  JsonIndex index;
  const JsonValue root = index.parse(arena.copy(R"( { "a" : [ 1, {"x":2} ] , "\u0062": {"c": "é\t" } } )"));
  EXPECT_EQ(root.size(), 2U);
  EXPECT_EQ(root["a"].raw(), R"([ 1, {"x":2} ])");
  EXPECT_EQ(root["b"]["c"].text(arena), "é\t");
  EXPECT_FALSE(root["x"]["y"].exists());
}

TEST(JsonTextTest, EscapesRoundTripAndMapBack) {
  EXPECT_EQ(json_string("a\"\\/\n\x1B é"), R"("a\"\\/\n\u001B é")");
  constexpr std::string_view escaped = R"(a\u00e9\"\uD83C\uDF5E\u6c34z)";
  EXPECT_EQ(unescaped(escaped), "aé\"🍞水z");
  EXPECT_EQ(escaped.substr(escaped_size(escaped, std::string_view("aé\"🍞").size())), R"(\u6c34z)");
}

TEST(MarkersTest, MatchesAFormWhateverItsSpellingAndNothingThatOnlyResemblesIt) {
  const Markers markers;
  EXPECT_EQ(markers.match("[\n  \"\\u005f_debezium_unavailable_value\"\n]"), MarkerForm::text_array);
  EXPECT_EQ(markers.match(R"(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"])"), MarkerForm::uuid_array);
  EXPECT_EQ(markers.match(R"("__debezium_unavailable_value ")"), MarkerForm::none);
  EXPECT_EQ(markers.match(R"(["__debezium_unavailable_value","x"])"), MarkerForm::none);
}

}  // namespace
}  // namespace detoast
