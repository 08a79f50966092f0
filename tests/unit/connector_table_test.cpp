#include <gtest/gtest.h>

#include "connectors/kit/connector.h"
#include "tests/unit/error_text.h"

namespace detoast {
namespace {

class ConnectorTableTest : public testing::Test {
 protected:
  std::string refusal(const std::string& sink, const char* option) const {
    Arguments arguments;
    arguments.set(option, {"x"});
    return error_of([&] { connectors_.check_sink_options(connectors_.sink_for(sink), arguments); });
  }

  const Connectors connectors_{{{.sink = SinkType{.name = "file", .title = "file", .address_form = "a path"}},
                                {.sink = SinkType{.name = "queue",
                                                  .title = "Queue",
                                                  .schemes = {"mq", "mqs"},
                                                  .address_form = "mq://HOST",
                                                  .traits = {.stores_position = true},
                                                  .options = {{"depth", "N", ""}}}},
                                {.sink = SinkType{.name = "lake",
                                                  .title = "Lake",
                                                  .schemes = {"lake"},
                                                  .address_form = "lake://DIR",
                                                  .traits = {.stores_position = true}}}}};
};

TEST_F(ConnectorTableTest, ASinkIsChosenByItsScheme) {
  EXPECT_STREQ(connectors_.sink_for("mqs://host").name, "queue");
  EXPECT_STREQ(connectors_.sink_for("out/mq").name, "file");
  EXPECT_STREQ(connectors_.sink_for("./localhost:9092").name, "file");
}

TEST_F(ConnectorTableTest, AnAddressOfNoSinkIsRefusedWithTheFormsButNotQuoted) {
  EXPECT_EQ(error_of([&] { connectors_.sink_for("other://user:secret@host"); }),
            "--sink is a URL of an unknown kind. Give it a path, mq://HOST or lake://DIR");
  for (const char* address : {"localhost:9092", "host=db password=secret", "lake:dir", "mq:/host"}) {
    EXPECT_EQ(error_of([&] { connectors_.sink_for(address); }),
              "--sink looks like a server's address, but would be taken for a file. Write it as mq://HOST or "
              "lake://DIR. For a file of that name, put ./ before it");
  }
}

TEST_F(ConnectorTableTest, AnOptionNamesTheSinksThatTakeIt) {
  EXPECT_EQ(refusal("mq://host", "depth"), "");
  EXPECT_EQ(refusal("lake://dir", "depth"), "--depth needs a Queue sink. Leave it out, or change --sink");
  EXPECT_EQ(
      refusal("-", "standby"),
      "--standby needs a Queue or Lake sink, with which another process can take over. Leave it out, or change --sink");
}

TEST(ArgumentsTest, SizesAndTimesTakeTheUsualUnits) {
  const auto with = [](const char* text) {
    Arguments arguments;
    arguments.set("x", {text}, "app.conf");
    return arguments;
  };
  for (const char* text : {"1.5MiB", "1.5 mb", "1536K", "1572864"})
    EXPECT_EQ(with(text).size_bytes("x", 0, 1U << 30U), 1'572'864U) << text;
  for (const char* text : {"90", "90s", "1.5m", "90000ms"}) EXPECT_EQ(with(text).duration("x").count(), 90'000) << text;
  for (const char* text : {"-1", "1e3", "2GiB", "1 furlong"}) {
    EXPECT_EQ(error_of([&] { with(text).size_bytes("x", 1024, 1U << 30U); }),
              "--x, from app.conf, must be a size from 1KiB to 1GiB")
        << text;
  }
}

}  // namespace
}  // namespace detoast
