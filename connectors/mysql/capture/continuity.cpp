#include "connectors/mysql/capture/continuity.h"

#include <fmt/core.h>

#include <utility>

#include "processor/base/log.h"
#include "processor/base/random_token.h"
#include "processor/stage/state/row_record.h"

namespace detoast::mysql {
namespace {

class Finder : ContinuityParts {
 public:
  explicit Finder(const ContinuityParts& parts) : ContinuityParts(parts) {}

  Continuity find(const Resume& resume, std::string gap) {
    const std::optional<Place> state = Place::of(resume);
    const std::optional<Place> sink = Place::of(resume.sink);
    if (!state && !sink) return begin();
    if (options.start_at) log::warn_once("--start-at has no effect, since the pipeline has a position");

    const bool is_alike = state && sink && state->epoch == sink->epoch;
    const bool is_level = is_alike && resume.checkpoint == resume.sink.checkpoint;
    // Only the same server sends the same events again, by which the items that the sink has are told.
    const bool replays = is_alike && resume.checkpoint < resume.sink.checkpoint && state->server == server.identity &&
                         gap.empty() && explain_break(*sink).empty() && explain_gap(*state).empty();
    now_.takes_over = sink && !is_level && !replays;
    now_.place = now_.takes_over ? sink.value() : state.value();
    now_.position =
        std::max((now_.takes_over ? resume.sink.checkpoint : resume.checkpoint).value(), {now_.place.transactions, 0});
    if (gap.empty() && !replays) gap = explain_gap(now_.place);
    if (!gap.empty()) skip_to_end(gap);

    const Lsn passed = now_.place.lsn_of(now_.place.at);
    const bool has_restarted =
        std::abs(std::exchange(now_.place.server_started_at_s, server.started_at_s) - server.started_at_s) > 2;
    now_.is_renumbered = now_.has_gap || now_.place.server != server.identity;
    if (has_restarted || now_.is_renumbered) now_.reads_are_sure_until = passed;
    if (now_.is_renumbered) renumber(passed, std::max(resume.checkpoint, resume.sink.checkpoint).value());
    if (!now_.is_renumbered) now_.delivered = resume.sink.checkpoint;
    if (now_.takes_over && !now_.has_gap)
      log::info(fmt::format("taking over at the sink's position {}, with no stored values", now_.place.at.text()));
    return std::move(now_);
  }

 private:
  Continuity begin() {
    now_.place = {server.identity, server.started_at_s, random_token(), 0, options.start_at.value_or(first_end)};
    if (options.start_at && options.start_at->has_gtids() && !server.has_gtids)
      throw Error(ErrorKind::usage, "--start-at has GTIDs, and the source has gtid_mode off", "Give it as FILE:OFFSET");
    std::string why = lacks_gtids(now_.place.at) && options.start_at ? "the source lacks some of those transactions"
                                                                     : open(now_.place.at);
    if (why.empty() && server.has_gtids && !now_.place.at.has_all_gtids) find_gtids(now_.place.at);
    if (why.empty()) return std::move(now_);
    throw Error(ErrorKind::usage,
                fmt::format("the source cannot send its binlog from {}: {}", now_.place.at.text(), why),
                options.start_at ? "Check --start-at" : "Start again");
  }

  // Without those, the pipeline could never follow a failover.
  void find_gtids(Coordinates& place) {
    std::string question = fmt::format("BINLOG_GTID_POS({}, {})", quote_text(place.file), place.offset);
    if (!server.is_mariadb) {
      GtidSet later;
      LogStream log(server.open_log(place));
      while (const LogEvent* const event = log.next({})) {
        if (event->is_gtid() && event->type != EventType::anonymous_gtid) later.add(GtidEvent::parse(*event).gtid);
      }
      question = fmt::format("GTID_SUBTRACT({}, {})", quote_text(first_end.gtids.text()), quote_text(later.text()));
    }
    const std::optional<GtidSet> found =
        GtidSet::parse(sql.query(fmt::format("SELECT COALESCE({}, '?')", question)).at(0).at(0));
    place.gtids = found.value_or(GtidSet());
    place.has_all_gtids = found.has_value();
  }

  bool lacks_gtids(const Coordinates& place) {
    return server.can_ask_by_gtid(place) && !server.log_end(sql).gtids.contains(place.gtids);
  }

  /// Returns why it cannot; empty if it can. The first event names the file.
  std::string open(const Coordinates& from) {
    // Far above the numbers that people give their servers.
    const std::uint32_t number = static_cast<std::uint32_t>(ValueHash::of(options.pipeline).low) | 1U << 31U;
    now_.log = std::make_unique<Transactions>(server.open_log(from, number), options.state_folder, wants);
    try {
      if (now_.log->stream().next({}) == nullptr) throw Error(ErrorKind::transient, "the source has ended its binlog");
    } catch (const MissingLog& error) {
      return error.cause();
    }
    return {};
  }

  // A replica may have a transaction of its own first.
  bool has_landmark(const Place& place) const {
    const Place::Landmark& last = place.last.value();
    const bool is_same_server = place.server == server.identity;
    if (!is_same_server && !server.can_ask_by_gtid(last.before)) return true;
    try {
      LogStream log(server.open_log(last.before));
      const LogEvent* event = nullptr;
      while ((event = log.next({})) != nullptr && !event->is_gtid()) {
      }
      if (event == nullptr) return false;
      const GtidEvent first = GtidEvent::parse(*event);
      const Transaction found{.gtid = first.gtid, .file = log.file(), .start = event->offset};
      return found.name() == last.name ? first.time_us == last.time_us : !is_same_server;
    } catch (const MissingLog&) {
      // Its file may have been purged, though not if the position is in it.
      return server.can_ask_by_gtid(last.before) || last.before.file != place.at.file;
    }
  }

  /// Why the source's history does not have the place; empty if it does.
  std::string explain_break(const Place& place) {
    const std::string position = place.at.text();
    const bool is_same_server = place.server == server.identity;
    if (!is_same_server && !server.can_ask_by_gtid(place.at))
      return fmt::format(
          "the source is another server than the one of the position {}, and without GTIDs that is no place in its "
          "binlog",
          position);
    // MySQL sends a transaction before it counts that as executed, and itself refuses too many of its own.
    if ((!is_same_server || server.is_mariadb) && lacks_gtids(place.at))
      return fmt::format(
          "the source lacks transactions that are before the position {}, as a replica does that is behind", position);
    if (!place.last || has_landmark(place)) return {};
    return fmt::format("the position {} is not in the source's binlog, as after a restore, a reset or a purge",
                       position);
  }

  /// Opens the log unless there is something to explain.
  std::string explain_gap(const Place& place) {
    if (std::string why = explain_break(place); !why.empty()) return why;
    const std::string why = open(place.at);
    return why.empty()
               ? ""
               : fmt::format("the source cannot send its binlog from the position {}, as when that is purged: {}",
                             place.at.text(), why);
  }

  void skip_to_end(const std::string& gap) {
    if (!options.accept_gap) {
      throw gap_error(gap,
                      "If a server has the binlog from there on, point --source at it. If the position is of another "
                      "source's pipeline in the same sink, name this one with --pipeline");
    }
    log::warn(gap + "; going on without the lost changes and the stored values", {codes::gap});
    if (const std::string why = open(first_end); !why.empty()) throw Error(ErrorKind::transient, why);
    now_.has_gap = true;
  }

  void renumber(Lsn passed, Position highest) {
    Place& place = now_.place;
    if (now_.has_gap) place = {.server_started_at_s = server.started_at_s, .at = first_end};
    if (!now_.has_gap) log::info("the source is another server now; going on by GTID");
    place.server = server.identity;
    place.epoch = random_token();
    place.at.file = now_.log->stream().file();
    place.at.offset = now_.log->stream().offset();
    place.lsn_shift = number(passed) + 1 - log_number(place.at.file, 0);
    place.transactions = std::max(highest, now_.position).major + 1;
    place.last.reset();
    now_.position = {place.transactions, 0};
  }

  Continuity now_;
};

}  // namespace

Continuity find_continuity(const ContinuityParts& parts, const Resume& resume, const std::string& known_gap) {
  return Finder(parts).find(resume, known_gap);
}

Error gap_error(const std::string& cause, const std::string& remedy) {
  return Error(ErrorKind::failed, cause,
               remedy + (remedy.empty() ? "" : ". ") +
                   "To forget the stored values and go on without those changes, start once with --accept-gap. A table "
                   "sink then gets all rows again; for any other, run detoast backfill")
      .coded(codes::gap);
}

}  // namespace detoast::mysql
