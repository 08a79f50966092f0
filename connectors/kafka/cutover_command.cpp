#include "connectors/kafka/cutover_command.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kafka/client/kafka_options.h"
#include "connectors/kafka/cutover/cutover.h"
#include "connectors/kit/options/pipeline_settings.h"
#include "processor/base/counted.h"
#include "processor/base/log.h"
#include "processor/base/report.h"

namespace detoast::kafka {
namespace {

std::string plan_text(const CutoverPlan& plan) {
  std::vector<std::vector<std::string>> rows{{"TOPIC", "PARTITION", "OFFSET", "NEW TOPIC", "NEW OFFSET", "REPEATS"}};
  for (const auto& [input, output, place, is_done] : plan.moves) {
    const std::size_t repeats = place ? place->possible_repeats : 0;
    rows.push_back({input.partition.topic, std::to_string(output.number), place ? std::to_string(input.next) : "-",
                    output.topic, place ? std::to_string(place->offset) : "-",
                    !place        ? "-"
                    : repeats > 0 ? fmt::format("up to {}", repeats)
                                  : "none"});
  }
  return format_table(std::move(rows));
}

void warn_of_gaps(const CutoverPlan& plan) {
  for (const std::string& topic : plan.unrelayed)
    log::warn(fmt::format("{} is not relayed, so the group must go on reading that topic itself", topic));
  for (const Move& move : plan.moves) {
    if (!move.place || move.place->without_twin == 0) continue;
    log::warn(
        fmt::format("{} has no twin for at least {} that the group has yet to read. Relay drops redelivered "
                    "updates; any others are among its dead letters, or were skipped with --accept-gap",
                    to_string(move.output), counted(move.place->without_twin, "record")));
  }
  const auto unset = std::ranges::count_if(plan.moves, [](const Move& move) { return !move.place; });
  if (unset == 0) return;
  log::warn(
      fmt::format("the group has no offset on {}, and gets none: its auto.offset.reset decides there, as it "
                  "does on the input",
                  counted(unset, "partition")));
}

int run_cutover(const Arguments& arguments) {
  const Error no_brokers(ErrorKind::usage, "--brokers LIST is missing", "See detoast cutover --help");
  const Properties properties = kafka_properties(arguments, arguments.text("brokers"), no_brokers);
  const std::string group = arguments.text("consumer-group");
  const std::string suffix = arguments.text("suffix");
  const TopicNames names(arguments.has("topic") ? arguments.texts("topic") : std::vector<std::string>{"^"},
                         arguments.text("group"), suffix, {});
  Cutover cutover({properties, stop_on_signals()}, names, group);
  const CutoverPlan plan = cutover.plan();
  print(plan_text(plan));
  warn_of_gaps(plan);

  const auto due = std::ranges::count_if(plan.moves, [](const Move& move) { return move.place && !move.is_done; });
  if (due > 0 && !arguments.has("yes")) {
    print("\nNothing was changed. To set these offsets, add --yes.\n");
    return 0;
  }
  cutover.carry_out(plan);
  print(due > 0 ? fmt::format("\nSet {} of the group {}.\n", counted(due, "offset"), group)
                : fmt::format("\nThe group {} has these offsets already.\n", group));
  print(fmt::format("Now start it on the {} topics, with isolation.level=read_committed.\n", suffix));
  if (group.starts_with("connect-"))
    print("For a sink connector, change topics and set consumer.override.isolation.level. Keep its name.\n");
  return 0;
}

}  // namespace

Command cutover_command() {
  using Count = Option::Count;
  return {"cutover",
          "Move a stopped consumer group from Debezium's topics to the same place in their .enriched twins.",
          "--brokers LIST --consumer-group ID [--yes] [OPTION...]",
          "detoast cutover --brokers localhost:9092 --consumer-group connect-warehouse --yes",
          {{"brokers", "LIST", "the Kafka cluster, as HOST:PORT,HOST:PORT"},
           {"consumer-group", "ID", "the group to move; a sink connector's is connect-NAME", nullptr, Count::required},
           {"topic", "NAME|^REGEX", "only these of the topics that it reads", nullptr, Count::repeated},
           {"group", "ID", "the group of relay", "detoast"},
           {"suffix", "TEXT", "as for relay", ".enriched"},
           kafka_property_option,
           kafka_config_option,
           kafka_token_option,
           {"yes", nullptr, "set the offsets, and do not only print them"}},
          nullptr,
          run_cutover};
}

}  // namespace detoast::kafka
