#include <algorithm>
#include <array>

#include "formats/debezium/draft/event_router.h"
#include "formats/debezium/settings/setting_groups.h"

namespace detoast {
namespace {

std::vector<EventRouter::Placement> read_placements(JudgedSettings& settings, const std::string& setting) {
  constexpr std::array<std::string_view, 3> places{"header", "envelope", "partition"};
  std::vector<EventRouter::Placement> placements;
  for (const std::string& entry : settings.list(setting)) {
    std::vector<std::string> words = split_setting(entry, ':');
    if (words.size() > 1)
      std::ranges::transform(words[1], words[1].begin(), [](unsigned char c) { return std::tolower(c); });
    const auto* const place =
        words.size() == 2 || words.size() == 3 ? std::ranges::find(places, words[1]) : places.end();
    if (place == places.end()) {
      settings.refuse(
          setting, "each entry must be COLUMN:header, COLUMN:envelope or COLUMN:partition, and may go on with :NAME");
      continue;
    }
    placements.push_back({words[0], static_cast<EventRouter::Placement::Place>(place - places.begin()),
                          words[words.size() == 3 ? 2 : 0]});
  }
  return placements;
}

RegexRouting read_outbox_route(JudgedSettings& settings, const std::string& prefix) {
  const std::string regex = prefix + "regex";
  const std::string replacement = prefix + "replacement";
  RegexRouting routing{JavaRegex(regex, "", false), settings.text(replacement, "outbox.event.${routedByValue}")};
  settings.attempt(regex,
                   [&] { routing.regex = JavaRegex(regex, settings.text(regex, "(?<routedByValue>.*)"), false); });
  settings.attempt(replacement, [&] { routing.regex.replace("a", routing.replacement); });
  return routing;
}

}  // namespace

DraftTransform read_event_router(JudgedSettings& settings, const std::string& name, bool is_connector) {
  const std::string prefix = name + '.';
  EventRouter router{name, read_outbox_route(settings, prefix + "route.topic.")};
  router.id = settings.text(prefix + "table.field.event.id", "id");
  router.key = settings.text(prefix + "table.field.event.key", "aggregateid");
  router.payload = settings.text(prefix + "table.field.event.payload", "payload");
  router.route = settings.text(prefix + "route.by.field", "aggregatetype");
  router.timestamp = settings.text(prefix + "table.field.event.timestamp");
  router.placements = read_placements(settings, prefix + "table.fields.additional.placement");
  router.needs_placed_columns = settings.choice(prefix + "table.field.additional.missing", {"error", "ignore"}) == 0 &&
                                settings.flag(prefix + "table.fields.additional.error.on.missing", true);
  router.stops_at_update = settings.choice(prefix + "table.op.invalid.behavior", {"warn", "error", "fatal"}) == 2;
  router.empty_payload_is_tombstone = settings.flag(prefix + "route.tombstone.on.empty.payload", false);
  router.replaces_nulls = is_connector;
  if (settings.flag(prefix + "table.expand.json.payload", false)) {
    router.expansion = {
        settings.choice(prefix + "table.json.payload.null.behavior", {"ignore", "optional_bytes"}) == 1,
        settings.choice(prefix + "table.json.payload.empty.array.behavior", {"ignore", "optional_string"}) == 1};
  }
  settings.ignore("table.json.payload.*", "the payload is not expanded", prefix);
  settings.ignore("table.field.event.type table.field.event.payload.id", "Debezium's router no longer reads it",
                  prefix);
  settings.ignore("tracing.*", "capture makes no spans", prefix);
  return router;
}

}  // namespace detoast
