#include "connectors/kit/publish/message_ids.h"

#include <gtest/gtest.h>

#include <string>

namespace detoast {
namespace {

/// As a run of its own names it.
std::string message_id_of(Op op, bool shares_position, std::string_view table = "docs") {
  Item item;
  item.position = Position{7, 1};
  item.shares_position = shares_position;
  item.event.op = op;
  item.event.table.id = table;
  return std::string(MessageIds().of("shop", item, {}, 0));
}

TEST(MessageIdsTest, AChangeHasOneIdWithAndWithoutABackfillsNoteBehindIt) {
  EXPECT_EQ(message_id_of(Op::create, true), message_id_of(Op::create, false));
  EXPECT_EQ(message_id_of(Op::update, true), message_id_of(Op::update, false));
}

TEST(MessageIdsTest, TheTablesOfATruncateAndRowsThatAreReadAgainHaveTheirOwn) {
  EXPECT_NE(message_id_of(Op::truncate, true, "a"), message_id_of(Op::truncate, true, "b"));
  EXPECT_NE(message_id_of(Op::snapshot, false), message_id_of(Op::snapshot, false));
}

}  // namespace
}  // namespace detoast
