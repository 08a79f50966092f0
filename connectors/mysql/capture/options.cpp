#include "connectors/mysql/capture/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "processor/base/log.h"

namespace detoast::mysql {
namespace {

Coordinates parse_start(const std::string& text) {
  if (const std::optional<GtidSet> gtids = GtidSet::parse(text)) return {.gtids = *gtids, .has_all_gtids = true};
  const std::size_t colon = text.rfind(':');
  Coordinates place{text.substr(0, colon)};
  const char* const end = text.data() + text.size();
  if (colon != std::string::npos && log_number(place.file, 0) > 0 &&
      std::from_chars(text.data() + colon + 1, end, place.offset).ptr == end)
    return place;
  throw Error(ErrorKind::usage, "--start-at is neither a set of GTIDs nor a place in a file",
              "Write it as the server prints its gtid_executed or gtid_binlog_pos, or like binlog.000012:4");
}

}  // namespace

std::vector<Option> source_options() {
  return {
      {"pipeline", "NAME", "for MySQL: tells this capture from others of the same server or into the same sink",
       "detoast"},
      {"start-at", "GTIDS|FILE:OFFSET", "for MySQL: where in the binlog a first start begins, in place of its end"}};
}

CaptureOptions::CaptureOptions(const Arguments& arguments, const CaptureSettings& its_settings)
    : settings(&its_settings),
      address(arguments.text("source")),
      choice(TableChoice::of(arguments, its_settings)),
      pipeline(arguments.is_given("pipeline") || !its_settings.events.follows_connector
                   ? arguments.text("pipeline")
                   : its_settings.events.topic_prefix),
      state_folder(arguments.text("state")),
      accept_gap(arguments.has("accept-gap")),
      exit_at_end(arguments.has("exit-at-end") || its_settings.snapshot.is_all),
      is_standby(arguments.has("standby")) {
  constexpr std::size_t max_name_size = 63;
  if (pipeline.empty() || pipeline.size() > max_name_size || topic_name(pipeline) != pipeline)
    throw Error(ErrorKind::usage, "--pipeline must be 1 to 63 letters, digits, dots, dashes and underscores");
  if (arguments.has("start-at")) start_at = parse_start(arguments.text("start-at"));
  for (const char* option :
       {"topic-per-partition", "interval-mode", "hstore-mode", "extension-structs", "logical-messages"}) {
    if (arguments.is_given(option)) log::warn_once(fmt::format("--{} has no effect with this kind of source", option));
  }
  if (!its_settings.snapshot.queries.empty()) {
    throw Error(ErrorKind::usage, "a snapshot of MySQL is read in chunks, so it cannot come from a query of yours",
                "Leave out --snapshot-query and snapshot.select.statement.overrides");
  }
}

}  // namespace detoast::mysql
