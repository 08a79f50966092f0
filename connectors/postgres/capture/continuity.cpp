#include "connectors/postgres/capture/continuity.h"

#include <fmt/core.h>

#include "connectors/postgres/capture/replication_stream.h"
#include "connectors/postgres/client/lazy_connection.h"
#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

/// A position, and the log that it is in.
struct Place {
  /// "state" or "sink".
  const char* keeper;
  Origin origin;
  Position position;
  /// 0.1.0 kept none.
  std::optional<Landmark> landmark;

  Lsn lsn() const { return Lsn{position.major}; }
};

std::optional<Place> place_of(const char* keeper, const Progress& progress) {
  const auto note = progress.notes.find(Origin::note_name);
  if (note == progress.notes.end() || !progress.checkpoint) return std::nullopt;
  return Place{keeper, Origin::parse(note->second), *progress.checkpoint, Landmark::of(progress)};
}

std::string not_in_history(const Place& place) {
  return fmt::format("the {}'s position {} is not in the source's history, as after a restore or a failover",
                     place.keeper, to_string(place.lsn()));
}

// A position also moves with the changes of other tables. If a promoted standby lacks only those, the pipeline goes on
// from where the two histories part.
void follow_timeline(Place& place, Continuity& now, Connection& replication) {
  const Lsn parted_at = now.origin.switch_point(place.origin, replication);
  if (parted_at == Lsn{} || place.lsn() <= parted_at || !place.landmark || !place.landmark->ends_at(place.position))
    return;
  // A slot on a standby has gone along with it, and the landmark tells whether it is the same.
  if (!place.origin.is_standby) {
    Landmark& landmark = *place.landmark;
    if (place.position.minor > 0 || landmark.quiet_from > parted_at) return;
    now.lost_until = std::max(now.lost_until, place.lsn());
    place.position = {number(parted_at), 0};
    if (landmark.from >= parted_at) landmark = Landmark::blank(place.position);
    landmark.until = parted_at;
  }
  place.origin.timeline = now.origin.timeline;
}

// A pipeline that has read the primary does not move to a standby by itself: its slot there would be left behind.
void check_standby(const Continuity& now, const std::optional<Place>& earlier, const CaptureOptions& options) {
  if (!now.origin.is_standby || !earlier || (earlier->origin.is_standby && now.slot)) return;
  if (options.accept_gap && !options.has_run) return;
  throw standby_error("and not the server that this pipeline has read",
                      ". To read from this standby from now on, start once with --accept-gap");
}

/// The source as a start finds it. Each explanation is of changes that are lost, and is empty if none are.
class SourceView {
 public:
  SourceView(const Continuity& now, Connection& sql, Connection& replication, const CaptureOptions& options,
             const StopFlag& stop)
      : now_(now), sql_(sql), replication_(replication), options_(options), stop_(stop) {
    const Result found = sql.query("SELECT oid FROM pg_publication WHERE pubname = $1", {options.publication});
    if (found.rows() > 0) publication_ = found.oid(0, 0);
  }

  bool has_publication() const { return publication_.has_value(); }

  /// The place is not in the source's log.
  std::string explain_break(const Place& place) {
    if (std::string why = now_.origin.explain_break(place.origin, place.lsn(), replication_); !why.empty())
      return now_.origin.system_id == place.origin.system_id ? not_in_history(place) : why;
    // Without the slot and the publication nothing can be sent again, and that is a gap by itself.
    if (!place.landmark || !now_.slot || now_.slot->is_lost || publication_ != place.origin.publication) return {};
    if (place.landmark == found_) return {};
    try {
      if (place.landmark->until > now_.origin.end ||
          !is_in_log(*place.landmark, now_.slot->confirmed, sql_, options_, stop_)) {
        return not_in_history(place);
      }
    } catch (const MissingPublication& error) {
      return error.what();
    }
    found_ = place.landmark;
    return {};
  }

  /// The slot cannot go on from the place, or from its own if there is none.
  std::string explain_gap(const std::optional<Place>& place) {
    const std::string& slot = options_.slot;
    if (now_.slot && now_.slot->is_lost) return now_.slot->why_lost(slot);
    if (!place) return {};
    if (std::string why = explain_break(*place); !why.empty()) return why;
    if (!now_.slot) {
      const bool has_failed_over = now_.origin.timeline != place->origin.timeline;
      return fmt::format("the slot {} no longer exists{}", slot,
                         has_failed_over ? ", since the server that was promoted had no copy of it" : "");
    }
    if (now_.slot->confirmed > place->lsn()) {
      return fmt::format(
          "the slot {0} has advanced to {1}, past the {2}'s position {3}: another program has read it, or the {2} is "
          "an old copy",
          slot, to_string(now_.slot->confirmed), place->keeper, to_string(place->lsn()));
    }
    if (publication_ == place->origin.publication) return {};
    return fmt::format(
        "the publication {} is not the one that the state was read through: it was made again, or --publication "
        "differs",
        options_.publication);
  }

 private:
  const Continuity& now_;
  Connection& sql_;
  Connection& replication_;
  const CaptureOptions& options_;
  const StopFlag& stop_;
  std::optional<Oid> publication_;
  /// The state and the sink mostly have the same, and looking for one takes a pass over the log.
  std::optional<Landmark> found_;
};

/// Also decides whether the sink's position counts.
std::string explain_sink_gap(Continuity& now, SourceView& source, const std::optional<Place>& state, const Place& sink,
                             bool had_gap) {
  // The source may have written past the position since the gap was found, which only a landmark would show.
  std::string why = had_gap && !sink.landmark ? not_in_history(sink) : source.explain_break(sink);
  if (why.empty()) now.sink_position = sink.position;
  if (!why.empty() || !state || sink.position >= state->position) return why;
  return fmt::format(
      "the sink has the changes only up to {}, and those up to {} have been sent: it was restored or failed "
      "over, or capture wrote elsewhere meanwhile",
      to_string(sink.lsn()), to_string(state->lsn()));
}

std::string stored_gap(const Resume& resume) {
  const auto note = resume.notes.find(Gap::note_name);
  return note == resume.notes.end() ? "" : "an earlier run found that " + note->second;
}

/// Decides whether the start goes on from the sink's position.
bool takes_over(const Continuity& now, const std::optional<Place>& state, const std::optional<Place>& sink,
                const CaptureOptions& options) {
  if (!sink || (state && !(now.slot && now.slot->confirmed > state->lsn()))) return false;
  if (options.is_standby) return true;
  if (!state || options.accept_gap || now.slot->confirmed > sink->lsn()) return false;
  throw Error(
      ErrorKind::failed,
      fmt::format(
          "the slot {} and the sink have advanced past the state: it is an old copy, or another capture has run",
          options.slot),
      "Nothing is lost. To forget the stored values and go on from the sink's position, use --standby or, once, "
      "--accept-gap");
}

/// Moves the state's place to the slot's, if another instance has read on. Returns true then.
bool follow_slot(Place& state, const Continuity& now) {
  if (!now.slot || now.slot->is_lost || now.slot->confirmed <= state.lsn() ||
      now.origin.system_id != state.origin.system_id)
    return false;
  state.position = {number(now.slot->confirmed), 0};
  state.origin.timeline = now.origin.timeline;
  state.landmark.reset();
  return true;
}

}  // namespace

Error gap_error(const std::string& cause) {
  return Error(ErrorKind::failed, cause,
               "Changes are lost to this pipeline. To forget the stored values and go on without them, start it once "
               "with "
               "--accept-gap. A table sink then gets all rows again; for any other, run detoast backfill")
      .coded(codes::gap);
}

Continuity check_continuity(Connection& sql, Connection& replication, const CaptureOptions& options,
                            const Resume& resume, bool skip_backlog, const StopFlag& stop) {
  Continuity now{Origin::identify(replication), read_slot(sql, options.slot)};
  std::optional<Place> state = place_of("state", resume);
  std::optional<Place> sink = place_of("sink", resume.sink);
  // The slot's name once served another pipeline.
  if (sink && sink->origin.database != now.origin.database) sink.reset();
  if (state && state->origin.database != now.origin.database) {
    throw Error(ErrorKind::usage,
                fmt::format("the state folder belongs to another pipeline, which reads the database {}, not {}",
                            state->origin.database, now.origin.database),
                "Give each pipeline a folder of its own");
  }
  check_standby(now, state ? state : sink, options);
  if (state) follow_timeline(*state, now, replication);
  if (sink) follow_timeline(*sink, now, replication);
  std::string gap = stored_gap(resume);
  if (!gap.empty() && !options.accept_gap) throw gap_error(gap);
  now.takes_over = state && options.follows_slot ? follow_slot(*state, now) : takes_over(now, state, sink, options);
  const std::optional<Place>& earlier = now.takes_over && sink ? sink : state;
  if (earlier) {
    now.position = earlier->position;
    now.landmark = earlier->landmark;
  }

  SourceView source(now, sql, replication, options, stop);
  // pgoutput cannot decode changes with a publication that is younger than they are.
  now.skips_backlog = skip_backlog || (now.slot && !source.has_publication());
  const std::string sink_gap = sink ? explain_sink_gap(now, source, state, *sink, !gap.empty()) : "";
  if (gap.empty()) gap = source.explain_gap(earlier);
  if (gap.empty()) gap = sink_gap;
  if (gap.empty() && now.skips_backlog) {
    gap = fmt::format("the slot {} is older than the publication {}, so its changes cannot be decoded", options.slot,
                      options.publication);
    // Nothing has gone out yet, and the snapshot will have every row.
    if (!earlier && options.sends_snapshot()) {
      log::warn(gap + "; the snapshot takes their place");
      return now;
    }
  }
  if (gap.empty()) {
    if (sink && !earlier && !now.slot && !options.keeps_copy)
      log::warn("the sink was written through an earlier slot. Rows that were deleted since then stay in it");
    return now;
  }
  if (!options.accept_gap && (state || sink)) throw Gap(gap_error(gap));
  if (!options.accept_gap) throw gap_error(gap);
  now.sink_has_all = sink && sink_gap.empty() && !now.skips_backlog && source.explain_gap(sink).empty();
  log::warn(gap + "; going on without the lost changes and the stored values", {codes::gap});
  now.has_gap = true;
  return now;
}

}  // namespace detoast::postgres
