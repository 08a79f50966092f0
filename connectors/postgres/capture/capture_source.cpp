#include "connectors/postgres/capture/capture_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "connectors/postgres/capture/backfill_requests.h"
#include "connectors/postgres/capture/change_reader.h"
#include "connectors/postgres/capture/lookup_proof.h"
#include "connectors/postgres/capture/parked_changes.h"
#include "connectors/postgres/capture/postgres_chunks.h"
#include "connectors/postgres/capture/preflight.h"
#include "connectors/postgres/capture/publication.h"
#include "connectors/postgres/capture/start.h"
#include "connectors/postgres/capture/table_names.h"
#include "connectors/postgres/client/lazy_connection.h"
#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

constexpr std::chrono::milliseconds backlog_pause{20};
constexpr std::size_t tables_watched_at_once = 20;

/// A place that every transaction committed so far is before, and that the stream is sure to reach. The stream ends
/// where the log is flushed, so an empty transaction is committed to have an unflushed tail written out.
Lsn end_of_log(Connection& sql) {
  if (sql.is_standby()) return parse_lsn(sql.query("SELECT pg_last_wal_replay_lsn()").text(0, 0));
  const Result row = sql.query(R"(
      SELECT lsn, CASE WHEN lsn > pg_current_wal_flush_lsn() THEN pg_current_xact_id() END
        FROM pg_current_wal_insert_lsn() AS lsn)");
  return parse_lsn(row.text(0, 0));
}

}  // namespace

struct CaptureSource::Session {
  // The stream is opened before the snapshot is read, so that the server notices if we hang.
  Session(Connection connection, Connection replication, CaptureSource& source, const Resume& resume,
          const Continuity& continuity)
      : sql(std::move(connection)),
        start(start_capture({sql, replication, source.options_, resume, source.stop_}, continuity, source.found_,
                            tables)),
        new_tables(sql, source.options_, tables),
        chunks(source.options_, sql, copies, source.stop_),
        backfiller(chunks, {source.options_.chunk_bytes, source.options_.exit_at_end, source.options_.read_sink_keys}),
        copies(sql, source.options_, tables, backfiller),
        relations(sql, source.options_.publication, tables, new_tables, copies, source.stop_),
        changes(relations, backfiller, source.options_, start),
        parked_removals(sql, source.options_, tables, Lsn{start.position.major}),
        stream(std::move(replication), source.options_.slot, source.options_.publication, Lsn{start.position.major},
               source.options_.settings->notices.sends_messages) {
    for (CapturedTable& table : tables) backfiller.reconsider(table);
  }

  enum class Phase : std::uint8_t { opening, snapshot, following };

  Connection sql;
  CapturedTables tables;
  CaptureStart start;
  NewTables new_tables;
  PostgresChunks chunks;
  Backfiller backfiller;
  CopyWatch copies;
  Relations relations;
  ChangeReader changes;
  ParkedRemovals parked_removals;
  ReplicationStream stream;
  ReadAhead ahead{stream};
  /// Those that the last batch was made of.
  std::vector<std::string_view> messages;
  Phase phase = Phase::opening;
  Arena request_notes;
  std::string landmark_note;
  /// Why the stream cannot go on; empty while it can.
  std::string gap;
  std::chrono::steady_clock::time_point publication_checked_at = std::chrono::steady_clock::now();
  std::size_t watched = 0;
  /// The last read took all that had come.
  bool ran_dry = false;
  /// A table wants a snapshot, and the loop has been asked to commit the notes that say so.
  bool is_ready_to_start_again = false;
};

CaptureSource::CaptureSource(CaptureOptions options, const StopFlag& stop)
    : options_(std::move(options)), stop_(stop) {}
CaptureSource::~CaptureSource() = default;

void CaptureSource::check() const {
  Connection sql(options_.dsn, Connection::Mode::sql, stop_);
  check_server(sql);
  if (sql.is_standby()) return;
  connect_for_replication(sql, options_, stop_);
  resolve_tables(sql, options_);
}

// This is decided before the sink shuts out its writer, which may be reading the primary.
void CaptureSource::check_standby(Connection& sql) const {
  if (sql.version() < 160000) throw standby_error("and a standby can be read only from Postgres 16 on");
  const std::optional<Slot> slot = read_slot(sql, options_.slot);
  if (slot && slot->is_for_failover) throw standby_error("whose copy of the slot can be read once it is promoted");
  if (options_.has_run ? !options_.reads_standby || !slot : options_.is_standby && !slot)
    throw standby_error("and not the server that has the slot");
}

void CaptureSource::claim() {
  session_.reset();
  replication_.reset();
  has_ended_ = has_failed_ = false;
  new_plan_.clear();
  options_.server_start.clear();
  Connection& sql = sql_.emplace(options_.connect(Connection::Mode::sql, stop_));
  options_.server_start = sql.server_start();
  if (sql.is_standby()) check_standby(sql);
  options_.reads_standby = sql.is_standby();
  check_server(sql);
  const std::uint64_t cuts = ServerWatch::cuts();
  if (std::exchange(cuts_, cuts) != cuts && claim_server_ == sql.server_start())
    end_own_claim(sql, options_.slot, claim_process_);
  try {
    sql.is_standby() ? check_feedback(sql) : check_not_synchronous(sql);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) throw;
    log::warn_once(error.what());
  }
  Connection& replication = replication_.emplace(connect_for_replication(sql, options_, stop_));
  claim_slot(replication, options_.slot, options_.is_standby, stop_);
  claim_process_ = replication.process();
  claim_server_ = sql.server_start();
  const Task reading({TaskState::Kind::setup, "the source's catalog"});
  CapturePlan plan{Origin::identify(replication).system_id + '.' + options_.slot, options_.slot, replication.process()};
  found_ = resolve_tables(sql, options_);
  Types types;
  can_catch_up_.clear();
  for (const PublishedTable& table : found_) {
    plan.tables.push_back(plan_table(sql, types, table));
    plan.tables.back().is_parked = options_.is_parked(table.label());
    if (options_.keeps_copy ||
        (options_.can_scan(table) && !options_.settings->snapshot.queries.contains(table.label())))
      can_catch_up_.insert(table.label());
  }
  if (options_.keeps_copy) {
    plan.definitions = options_.open_definitions(stop_);
    for (const Caveat& caveat : copy_caveats(plan)) log::warn_once(caveat.problem + ". " + caveat.fix);
  }
  options_.on_claim(plan);
}

Checkpoint CaptureSource::rewind(const Resume& resume) {
  const Continuity continuity =
      check_continuity(sql_.value(), replication_.value(), options_, resume, skips_backlog_, stop_);
  session_ = std::make_unique<Session>(std::move(*sql_), std::move(*replication_), *this, resume, continuity);
  // Only now is the slot safe from other programs. If it has moved, Postgres starts later and says nothing.
  const std::optional<Slot> slot = read_slot(session_->sql, options_.slot);
  if (!slot || number(slot->confirmed) > session_->start.position.major) {
    throw Error(ErrorKind::transient, fmt::format("the slot {} moved while capture was starting", options_.slot));
  }
  skips_backlog_ = false;
  found_ = {};
  former_choice_.reset();
  // A standby may take over during an outage, and this process is then its standby.
  options_.is_standby = options_.has_run = true;
  if (options_.exit_at_end && !end_) end_ = end_of_log(session_->sql);
  return session_->start.sink_position;
}

bool CaptureSource::read(Batch& batch, std::chrono::milliseconds wait) {
  using Phase = Session::Phase;
  Session& session = *session_;
  if (!session.gap.empty() && !has_failed_) stop_at_gap(session.gap);
  // A chunk that has begun to go out is finished, or it would be sent twice.
  if (has_failed_ || (has_ended_ && session.backfiller.can_be_changed())) return false;
  session.relations.release();
  session.messages.clear();
  if (session.phase == Phase::opening) {
    session.start.add_opening(session.tables, batch);
    // A snapshot that is cut short must keep its fingerprints.
    batch.wants_commit = true;
    session.phase = Phase::snapshot;
    return true;
  }
  if (session.phase == Phase::snapshot) {
    if (session.parked_removals.read(batch)) return true;
    if (session.start.snapshot && session.start.snapshot->read(batch)) return true;
    session.start.snapshot.reset();
    for (CapturedTable& table : session.tables) session.backfiller.reconsider(table);
    session.copies.find_changed();
    session.phase = Phase::following;
    log::info(
        fmt::format("following the slot {} from {}", options_.slot, to_string(Lsn{session.start.position.major})));
    // The loop first passes on the requests that are waiting.
    return true;
  }
  if (session.backfiller.can_be_changed() && awaits_new_start(batch)) return true;
  if (session.backfiller.can_be_changed()) watch_catalog();
  if (session.backfiller.takes_turn(batch, session.changes.is_in_transaction(), wait)) return true;
  try {
    follow(batch, session.backfiller.patience(wait));
  } catch (const MissingPublication& error) {
    // The changes before it go out first.
    session.gap = error.what();
  }
  return true;
}

void CaptureSource::stop_at_gap(const std::string& cause) {
  if (!options_.accept_gap) throw Gap(gap_error(cause));
  skips_backlog_ = true;
  throw Error(ErrorKind::transient, cause);
}

// Only a start can take the snapshot of a table without a key.
bool CaptureSource::awaits_new_start(Batch& batch) {
  Session& session = *session_;
  if (options_.parking != nullptr && !options_.exit_at_end && options_.parking->release_due())
    new_plan_ = "starting again";
  if (!new_plan_.empty()) throw NewPlan(new_plan_);
  const auto table = options_.keeps_copy ? std::ranges::find(session.tables, false, &CapturedTable::is_snapshot_done)
                                         : session.tables.end();
  if (table == session.tables.end()) return false;
  if (std::exchange(session.is_ready_to_start_again, true))
    throw NewPlan(fmt::format("starting again, for a snapshot of {}", table->identity.label));
  return batch.wants_commit = true;
}

// It checks the publication of a few tables at a time, so that the cost does not grow with their number.
void CaptureSource::watch_catalog() {
  Session& session = *session_;
  const auto now = std::chrono::steady_clock::now();
  if (now - session.publication_checked_at < std::chrono::seconds(5)) return;
  session.publication_checked_at = now;
  session.chunks.streamed().prune();
  if (options_.reads_standby && !session.sql.query("SELECT pg_is_in_recovery()").flag(0, 0))
    throw NewPlan("the source has been promoted");
  std::vector<CapturedTable*> tables(std::min(session.tables.size(), tables_watched_at_once));
  for (CapturedTable*& table : tables) table = &session.tables[session.watched++ % session.tables.size()];
  try {
    watch_publication(session.sql, options_.publication, tables);
    session.new_tables.look();
    session.copies.find_changed();
  } catch (const ServerError& error) {
    // The publication was dropped during the query. The stream reports that as a gap, after the changes before it.
    if (!error.is(serialization_failure)) throw;
  }
}

void CaptureSource::follow(Batch& batch, std::chrono::milliseconds wait) {
  Session& session = *session_;
  ChangeReader& changes = session.changes;
  // A gap in a backlog is no reason to commit, and waking for each message costs more than handling it.
  if (changes.is_late()) wait = std::max(wait, backlog_pause);
  if (std::exchange(session.ran_dry, false) && changes.is_late()) {
    changes.forget_lateness();
    std::this_thread::sleep_for(backlog_pause);
  }
  // Changes of other tables add no item, but they do fill the arena.
  while (!batch.is_full()) {
    const std::optional<Lsn> watermark = session.backfiller.high_watermark();
    if (watermark && changes.has_reached(*watermark)) {
      changes.report_progress(batch, true);
      return session.backfiller.close_window(batch, changes.previous_end());
    }
    if (end_ && changes.has_reached(*end_) && session.backfiller.is_idle()) {
      has_ended_ = std::ranges::all_of(session.tables, &CapturedTable::is_snapshot_done);
      break;
    }
    const auto frame = session.ahead.next(batch.arena(), wait);
    if (!frame) {
      session.ran_dry = true;
      if ((watermark || (end_ && session.backfiller.is_idle())) && batch.empty()) session.stream.ping();
      break;
    }
    changes.add(*frame, static_cast<std::uint32_t>(session.messages.size()), batch);
    if (!frame->message.empty()) session.messages.push_back(frame->message);
    // An empty batch would have the loop commit, just before the watermark comes.
    if (!watermark || !batch.empty()) wait = {};
  }
  changes.report_progress(batch, has_ended_);
}

void CaptureSource::prove(std::span<LookupRequest> requests, Connection& sql) {
  prove_lookups(requests, {sql, options_.publication, session_->relations, session_->ahead, session_->messages});
}

std::vector<Note> CaptureSource::mark(Position checkpoint) {
  if (!session_ || session_->phase == Session::Phase::opening) return {};
  session_->landmark_note = session_->changes.landmark_at(checkpoint).serialize();
  return {{Landmark::note_name, session_->landmark_note}};
}

void CaptureSource::acknowledge(const Checkpoint& checkpoint) {
  if (!session_ || session_->phase == Session::Phase::opening || !checkpoint) return;
  acknowledged_ = checkpoint;
  // In the middle of a transaction, everything before its commit is whole.
  session_->stream.acknowledge(Lsn{checkpoint->major - (checkpoint->minor > 0 ? 1 : 0)});
}

void CaptureSource::stop(const Item* failed) {
  has_ended_ = true;
  has_failed_ |= failed != nullptr;
}

void CaptureSource::reload() {
  if (options_.parking != nullptr && options_.parking->release_all()) new_plan_ = "starting again";
  std::optional<TableChoice> choice = options_.read_choice();
  if (!choice) return;
  std::swap(*choice, options_.choice);
  if (!former_choice_) former_choice_ = std::move(choice);
  new_plan_ = "starting again with the reloaded tables";
}

bool CaptureSource::goes_on_after(const Error& error) {
  if (options_.parking != nullptr && !error.table().empty()) {
    if (can_catch_up_.contains(error.table())) return options_.parking->park(error);
    log::warn(fmt::format("{} is not parked, since no backfill could catch it up", error.table()));
  }
  if (!former_choice_ || !new_plan_.empty() || error.kind() != ErrorKind::usage) return false;
  log::warn(fmt::format("going on with the tables from before the reload, since {}", error.what()),
            log::Fields::of(error));
  options_.choice = *std::exchange(former_choice_, std::nullopt);
  return true;
}

std::string CaptureSource::locate(const Item& item) const {
  return fmt::format("{} at LSN {}", item.event.op == Op::snapshot ? "a row that was read" : "the change",
                     to_string(item.event.capture.lsn));
}

void CaptureSource::report(SourceGauges& gauges) const {
  gauges.is_following = session_ && session_->phase == Session::Phase::following &&
                        !session_->changes.is_in_transaction() && !session_->stream.is_silent();
  if (acknowledged_) gauges.position = to_string(Lsn{acknowledged_->major});
}

bool CaptureSource::takes_backfills_now() const {
  return !has_ended_ && session_->phase == Session::Phase::following && session_->backfiller.can_be_changed();
}

std::vector<Note> CaptureSource::backfill(const BackfillRequest& request) {
  Session& session = *session_;
  session.request_notes.clear();
  std::vector<Note> notes;
  for (CapturedTable* table : take_request(session.sql, options_, session.tables, request)) {
    if (table->is_parked) {
      if (!request.cancels) new_plan_ = "starting again";
      continue;
    }
    session.backfiller.reconsider(*table);
    for (const Note& note : table->take_backfill_notes(session.request_notes)) notes.push_back(note);
  }
  return notes;
}

}  // namespace detoast::postgres
