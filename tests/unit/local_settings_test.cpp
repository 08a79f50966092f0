#include "connectors/postgres/client/local_settings.h"

#include <gtest/gtest.h>

namespace detoast::postgres {
namespace {

using Statements = std::vector<std::string_view>;

TEST(SplitStatementsTest, SkipsWhatIsBetweenStatements) {
  EXPECT_EQ(split_statements(" BEGIN;; -- a; b\n /* c; */ SELECT $1, $2;\n"), (Statements{"BEGIN", "SELECT $1, $2"}));
}

TEST(SplitStatementsTest, KeepsQuotedSemicolons) {
  for (const std::string_view first : {R"(SELECT 'a;''b\')", R"(SELECT E'a\';'';')", R"(SELECT "a;""b")",
                                       "SELECT $$;$$", "SELECT $a$ $$; $a$", "SELECT a$b$", R"(SELECT date'\')"}) {
    const std::string sql = std::string(first) + "; END";
    EXPECT_EQ(split_statements(sql), (Statements{first, "END"}));
  }
}

TEST(LocalSettingsTest, KeepsTheLastOfEachSetting) {
  LocalSettings settings;
  EXPECT_EQ(settings.take("SET search_path = ''"), "SET LOCAL search_path = ''");
  settings.take("reset Search_Path");
  settings.take("SET SESSION default_transaction_read_only TO on");
  EXPECT_EQ(settings.sql(), "SET LOCAL search_path TO DEFAULT\n;SET LOCAL transaction_read_only TO on\n;");
}

TEST(LocalSettingsTest, LeavesWhatEndsWithTheTransaction) {
  LocalSettings settings;
  for (const char* statement :
       {"SET LOCAL jit = on", "SET TRANSACTION SNAPSHOT 'x'", "SET CONSTRAINTS ALL DEFERRED", "UPDATE t SET a = 1"}) {
    EXPECT_EQ(settings.take(statement), std::nullopt);
  }
  EXPECT_EQ(settings.sql(), "");
}

}  // namespace
}  // namespace detoast::postgres
