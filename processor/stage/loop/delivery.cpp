#include "processor/stage/loop/delivery.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "processor/model/flags.h"

namespace detoast {
namespace {

std::string describe_miss(const Event& event, std::string_view columns, const ColumnRules& rules) {
  const ColumnRules::Columns remembered = rules.all({event.table.label, event.topic.source_table});
  const std::vector<std::string> names = split_names(columns);
  const bool is_left_out =
      !remembered.empty() && std::ranges::count(select_columns(remembered, {names.begin(), names.end()}), false) > 0;
  return fmt::format("no value is known for {} of {}{}{}", columns,
                     event.table.label.empty() ? "the row" : event.table.label, event.key ? "" : ", which has no key",
                     is_left_out ? " (--columns names only " + joined(remembered, ", ", &NamePattern::text) + ")" : "");
}

}  // namespace

std::string Delivery::position_of(const Item& item) const {
  if (item.event.capture.log != nullptr) return item.event.capture.log->text();
  return item.event.schema != nullptr ? to_string(item.event.capture.lsn) : parts_.source.locate(item);
}

std::optional<Error> Delivery::deliver(const Item& item) {
  const Event& event = item.event;
  const char* const set_aside = "To set such records aside and go on, use --on-miss dead-letter";
  const char* const go_on = "To go on past such events, use --on-miss keep or --on-miss dead-letter";
  if (!item.unreadable.empty()) return reject(item, {ErrorKind::input, std::string(item.unreadable)}, set_aside);
  committer_.add_output(item.size_bytes);
  bool missed = false;
  for (const Cell& cell : event.cells) {
    if (cell.presence == Presence::withheld) committer_.add_output(cell.bytes.size());
    if (cell.fill != Fill::unresolved) continue;
    missed = true;
    if (options_.on_miss != OnMiss::stop && tally_.is_first_miss(event, cell)) {
      log::warn(fmt::format("{}: {}; {} (said once for each column)", parts_.source.locate(item),
                            describe_miss(event, cell.name, options_.stage.columns),
                            options_.on_miss != OnMiss::keep ? "the event is dead-lettered"
                            : options_.sink_has_rows         ? "the sink keeps the one that it has, if any"
                                                             : "the marker stays"),
                {codes::unknown_value, event.table.label, position_of(item)});
    }
  }
  if (event.capture.notice == nullptr && !event.announces_schema()) tally_.count(event);
  if (event.topic.stray_markers > 0 && !missed) {
    const std::string reason = "the record has a marker, but not in a row of any shape that detoast can fill";
    if (options_.on_miss != OnMiss::keep) return reject(item, {ErrorKind::input, reason}, go_on);
    if (tally_.is_first_miss(event, {}))
      log::warn(fmt::format("{}: {}; the marker stays (said once for each topic)", parts_.source.locate(item), reason));
  }
  if (missed && options_.on_miss != OnMiss::keep) {
    const std::string reason = describe_miss(event, flagged_columns(event, unresolved_flag), options_.stage.columns);
    return reject(item, Error(ErrorKind::input, reason).coded(codes::unknown_value), go_on);
  }
  try {
    parts_.sink.write(item);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return reject(item, error, set_aside);
  }
  if (parts_.tap != nullptr) parts_.tap->add(event, false);
  return std::nullopt;
}

std::optional<Error> Delivery::reject(const Item& item, const Error& reason, const std::string& fix) {
  const std::string cause = fmt::format("{}: {}", parts_.source.locate(item), reason.what());
  Error error = item.is_misuse ? Error(ErrorKind::usage, cause) : reason.reworded(ErrorKind::input, cause, fix);
  error.set_table(item.event.table.label);
  error.set_position(position_of(item));
  if (options_.on_miss != OnMiss::dead_letter || item.is_misuse) return error;
  committer_.add_output(item.size_bytes);
  parts_.sink.dead_letter(item, reason.what());
  if (item.is_remainder) return std::nullopt;
  if (parts_.tap != nullptr) parts_.tap->add(item.event, true);
  constexpr std::uint64_t max_warnings = 100;
  ++tally_.dead_letters;
  const char* consequence = "";
  if (!item.unreadable.empty()) {
    stage_.forget_row(item.event, split_names(item.unchanged_columns));
    consequence = item.event.key ? ", and the values that it may have changed are forgotten"
                                 : ". If it changed a row, run detoast state forget";
  }
  // A miss has had its warning.
  const bool is_miss = std::ranges::count(item.event.cells, Fill::unresolved, &Cell::fill) > 0;
  if (tally_.dead_letters <= max_warnings && !is_miss)
    log::warn(cause + "; it is dead-lettered" + consequence, log::Fields::of(error));
  return std::nullopt;
}

}  // namespace detoast
