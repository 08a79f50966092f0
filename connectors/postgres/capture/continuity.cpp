#include "connectors/postgres/capture/continuity.h"

#include <fmt/core.h>

#include "processor/log.h"

namespace detoast::postgres {
namespace {

/// A position, and the log that it is in.
struct Place {
  Origin origin;
  Position position;

  Lsn lsn() const { return Lsn{position.major}; }
};

std::optional<Place> place_of(const Progress& progress) {
  const auto note = progress.notes.find(Origin::note_name);
  if (note == progress.notes.end() || !progress.checkpoint) return std::nullopt;
  return Place{Origin::parse(note->second), *progress.checkpoint};
}

std::string explain_gap(const Continuity& now, const std::optional<Place>& earlier, const std::string& slot,
                        Connection& replication) {
  if (now.slot && now.slot->is_lost)
    return fmt::format("the slot {} is lost: the source has removed WAL that it needed", slot);
  if (!earlier) return {};
  if (std::string why = now.origin.explain_break(earlier->origin, earlier->lsn(), replication); !why.empty())
    return why;
  if (!now.slot) return fmt::format("the slot {} no longer exists", slot);
  if (now.slot->confirmed <= earlier->lsn()) return {};
  return fmt::format(
      "the slot {} has advanced to {}, past the {}'s position {}: another program has read it, or the {} is an old "
      "copy",
      slot, to_string(now.slot->confirmed), now.takes_over ? "sink" : "state", to_string(earlier->lsn()),
      now.takes_over ? "sink" : "state");
}

/// Also decides whether the sink's position counts.
std::string explain_sink_gap(Continuity& now, const std::optional<Place>& state, const Place& sink,
                             Connection& replication) {
  now.honours_sink_position = now.origin.explain_break(sink.origin, sink.lsn(), replication).empty();
  if (!now.honours_sink_position) {
    return fmt::format("the sink's position {} is not in the source's history, as after a restore or a failover",
                       to_string(sink.lsn()));
  }
  if (!state || sink.position >= state->position) return {};
  return fmt::format(
      "the sink has the changes only up to {}, and those up to {} have been sent: it was restored or failed "
      "over, or capture wrote elsewhere meanwhile",
      to_string(sink.lsn()), to_string(state->lsn()));
}

}  // namespace

Error gap_error(const std::string& cause) {
  return {ErrorKind::failed, cause,
          "Changes are lost to this pipeline. To forget the stored values and go on without them, start it once with "
          "--accept-gap; detoast backfill then reads the rows again"};
}

Continuity check_continuity(Connection& sql, Connection& replication, const CaptureOptions& options,
                            const Resume& resume, bool skip_backlog) {
  Continuity now{Origin::identify(replication), read_slot(sql, options.slot)};
  const std::optional<Place> state = place_of(resume);
  std::optional<Place> sink = place_of(resume.sink);
  // The slot's name once served another pipeline.
  if (sink && sink->origin.database != now.origin.database) sink.reset();
  if (state && state->origin.database != now.origin.database) {
    throw Error(ErrorKind::usage,
                fmt::format("the state folder belongs to another pipeline, which reads the database {}, not {}",
                            state->origin.database, now.origin.database),
                "Give each pipeline a folder of its own");
  }
  const bool is_left_behind = sink && (!state || (now.slot && now.slot->confirmed > state->lsn()));
  now.takes_over = is_left_behind && options.is_standby;
  if (is_left_behind && state && !now.takes_over && !options.accept_gap && now.slot->confirmed <= sink->lsn()) {
    throw Error(
        ErrorKind::failed,
        fmt::format(
            "the slot {} and the sink have advanced past the state: it is an old copy, or another capture has run",
            options.slot),
        "Nothing is lost. To forget the stored values and go on from the sink's position, use --standby or, once, "
        "--accept-gap");
  }
  const std::optional<Place>& earlier = now.takes_over ? sink : state;
  if (earlier) now.position = earlier->position;

  const Result publication = sql.query("SELECT oid FROM pg_publication WHERE pubname = $1", {options.publication});
  const bool is_missing = publication.rows() == 0;
  // pgoutput cannot decode changes with a publication that is younger than they are.
  now.skips_backlog = skip_backlog || (now.slot && is_missing);
  const std::string sink_gap = sink ? explain_sink_gap(now, state, *sink, replication) : "";
  std::string gap = explain_gap(now, earlier, options.slot, replication);
  if (gap.empty()) gap = sink_gap;
  if (gap.empty() && earlier && (is_missing || publication.oid(0, 0) != earlier->origin.publication)) {
    gap = fmt::format(
        "the publication {} is not the one that the state was read through: it was made again, or --publication "
        "differs",
        options.publication);
  }
  if (gap.empty() && now.skips_backlog) {
    gap = fmt::format("the slot {} is older than the publication {}, so its changes cannot be decoded", options.slot,
                      options.publication);
    // Nothing has gone out yet, and the snapshot will have every row.
    if (!earlier && options.snapshot) {
      log::warn(gap + "; the snapshot takes their place");
      return now;
    }
  }
  if (gap.empty()) {
    if (sink && !earlier && !now.slot)
      log::warn("the sink was written through an earlier slot. Rows that were deleted since then stay in it");
    return now;
  }
  if (!options.accept_gap) throw gap_error(gap);
  now.sink_has_all = sink && sink_gap.empty() && !now.skips_backlog && !is_missing &&
                     publication.oid(0, 0) == sink->origin.publication &&
                     explain_gap(now, sink, options.slot, replication).empty();
  log::warn(gap + "; going on without the lost changes and the stored values");
  now.has_gap = true;
  return now;
}

}  // namespace detoast::postgres
