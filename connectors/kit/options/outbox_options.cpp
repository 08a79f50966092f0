#include "connectors/kit/options/outbox_options.h"

#include <fmt/core.h>

namespace detoast {
namespace {

// An id has 48 bits for it.
constexpr std::size_t max_outbox_id = (std::size_t{1} << 48U) - 1;

void refuse_given(const Arguments& arguments, const std::vector<const char*>& names, std::string_view why) {
  for (const char* name : names) {
    if (arguments.is_given(name))
      throw Error(ErrorKind::usage, fmt::format("{} {}", arguments.shown(name), why), "Leave it out");
  }
}

void choose_eventuate(const Arguments& arguments, const std::vector<Option>& event_options, CaptureSettings& settings) {
  std::vector<const char*> names{"connector", "setting", "offload"};
  for (const Option& option : event_options) names.push_back(option.name);
  refuse_given(arguments, names, "does not apply to Eventuate's messages");
  EventuateSettings& eventuate = settings.eventuate.emplace();
  if (outbox_layout(arguments) == OutboxLayout::local) eventuate.table = EventuateSettings::Table::local;
  if (arguments.has("outbox-id")) eventuate.outbox_id = arguments.count("outbox-id", 0, max_outbox_id);
  // Whoever reads the log marks no row, so the table's rows may all have gone out before.
  if (!arguments.is_given("snapshot")) settings.snapshot.mode = SnapshotSettings::Mode::never;
}

}  // namespace

std::vector<Option> outbox_options() {
  return {
      {"outbox", "debezium|tram|local",
       "the tables are outboxes of this kind: send each new row as the message that it holds"},
      {"outbox-setting", "NAME=VALUE", "a setting of Debezium's outbox router, such as route.by.field=topic", nullptr,
       Option::Count::repeated},
      {"outbox-id", "N", "Eventuate's eventuate.outbox.id, if the database makes the messages' ids"},
      {"poll", nullptr, "query the outbox for unpublished rows, in place of reading the log"},
      {"poll-interval", "TIME", "how long it waits after it has found all of them", "500ms"},
      {"poll-order", "COL,...", "the columns by which they are sent, in place of the primary key"},
      {"after-publish", "mark|delete", "set a sent row's column published, or delete the row", "mark"},
  };
}

OutboxLayout outbox_layout(const Arguments& arguments) {
  return arguments.has("outbox") ? static_cast<OutboxLayout>(arguments.choice("outbox", {"debezium", "tram", "local"}))
                                 : OutboxLayout::none;
}

void choose_outbox(const Arguments& arguments, const std::vector<Option>& event_options, CaptureSettings& settings) {
  const OutboxLayout layout = outbox_layout(arguments);
  if (layout == OutboxLayout::debezium) {
    refuse_given(arguments, {"route"}, "does not route an outbox; --outbox-setting route.topic.replacement=... does");
    refuse_given(arguments, {"flatten", "message-key", "skip-operations", "no-tombstones"},
                 "does not apply to an outbox's messages");
  } else {
    refuse_given(arguments, {"outbox-setting"},
                 "needs --outbox debezium; a connector's router takes --setting transforms.NAME.SETTING=...");
  }
  if (layout == OutboxLayout::tram || layout == OutboxLayout::local) {
    choose_eventuate(arguments, event_options, settings);
  } else {
    refuse_given(arguments, {"outbox-id"}, "needs --outbox tram or --outbox local");
  }
  const bool names_converter = arguments.is_given("format") || arguments.has("schemas") || arguments.has("connector") ||
                               settings.events.key.format != ConverterOptions::Format::json ||
                               settings.events.value.format != ConverterOptions::Format::json ||
                               settings.events.value.has_schemas;
  settings.prefers_raw_values = layout == OutboxLayout::debezium && !names_converter;
  const bool has_outbox = settings.eventuate || settings.events.has_outbox_router;
  if (has_outbox && arguments.text("on-table-error") == "park") {
    throw Error(ErrorKind::usage, "an outbox cannot be parked, since its rows may be gone before it is caught up",
                "Use --on-miss dead-letter in place of --on-table-error park");
  }
  if (!arguments.has("poll"))
    return refuse_given(arguments, {"poll-interval", "poll-order", "after-publish"}, "needs --poll");
  if (!has_outbox) throw Error(ErrorKind::usage, "--poll reads only an outbox", "Give --outbox too");
  refuse_given(arguments,
               {"slot", "publication", "failover-slot", "snapshot", "snapshot-query", "exclude-table",
                "topic-per-partition", "threads", "transaction-metadata", "logical-messages", "heartbeat-query"},
               "has no effect with --poll");
  if (settings.events.skipped_operations.find('c') != std::string::npos)
    throw Error(ErrorKind::usage, "skipped.operations has c, so --poll would mark every row and send none",
                "Leave it out");
  settings.notices.marks_transactions = false;
  settings.notices.heartbeat_query.clear();
}

std::string default_outbox_table(const Arguments& arguments) {
  const OutboxLayout layout = outbox_layout(arguments);
  return layout == OutboxLayout::tram ? "eventuate.message" : layout == OutboxLayout::local ? "eventuate.events" : "";
}

}  // namespace detoast
