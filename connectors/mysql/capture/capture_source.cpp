#include "connectors/mysql/capture/capture_source.h"

#include <fmt/core.h>

#include <utility>

#include "connectors/mysql/capture/backfill_requests.h"
#include "connectors/mysql/capture/capture_lookup.h"
#include "connectors/mysql/capture/change_reader.h"
#include "connectors/mysql/capture/reading_plan.h"
#include "processor/base/log.h"

namespace detoast::mysql {
namespace {

constexpr std::chrono::milliseconds backlog_pause{20};
// Transactions of other tables add no item, but they do take memory until the batch ends.
constexpr std::size_t max_transactions_in_batch = 4096;

}  // namespace

struct CaptureSource::Found {
  Found(const CaptureOptions& options, const StopFlag& stop)
      : sql(Server::connect_to(options.address, stop)), server(options.address, sql, stop) {
    server.check_log(sql);
    end = server.log_end(sql);
    tables = resolve_tables(sql, server, options);
  }

  Connection sql;
  Server server;
  /// From before the tables were read.
  Coordinates end;
  std::vector<FoundTable> tables;
};

struct CaptureSource::Session {
  Session(std::unique_ptr<Found> its_found, const CaptureSource& source, const Resume& its_resume)
      : found(std::move(its_found)),
        resume(its_resume),
        charsets(found->server.read_charsets(found->sql)),
        past(find_continuity({found->sql, found->server, source.options_, found->end, wants}, resume,
                             source.known_gap_)),
        head(past.place),
        tables(take_up_tables(found->tables, resume, past, head.lsn_of(found->server.log_end(found->sql)),
                              found->server.image, source.options_)),
        index(tables),
        chunks(found->server, source.options_, head),
        backfiller(chunks, {source.options_.chunk_bytes, source.options_.exit_at_end, source.setup_.read_sink_keys}),
        keyless(found->server, source.options_, head, tables, backfiller),
        watch(found->sql, found->server, charsets, head, source.options_.state_folder),
        alterations(watch, backfiller, source.options_),
        layouts(watch, alterations, charsets, found->server.is_mariadb),
        prepared(found->sql, found->server, source.options_.state_folder, wants),
        changes({found->sql, found->server, source.options_, tables, index, head, watch, alterations, layouts, prepared,
                 backfiller, keyless},
                past.position, past.delivered),
        lookup(found->server, head) {}

  std::unique_ptr<Found> found;
  /// Until the opening has been added.
  Resume resume;
  Transactions::Filter wants = [this](std::string_view database, std::string_view table) {
    return index.find(database, table) != nullptr;
  };
  Charsets charsets;
  Continuity past;
  Place head;
  CapturedTables tables;
  TableIndex index;
  MysqlChunks chunks;
  Backfiller backfiller;
  KeylessSnapshots keyless;
  DefinitionWatch watch;
  Alterations alterations;
  Layouts layouts;
  PreparedTransactions prepared;
  ChangeReader changes;
  CaptureLookup lookup;

  bool is_opened = false;
  /// What the next read throws, once the items before it have gone out.
  std::exception_ptr failure;
  Arena request_notes;
  std::string place_note;
  Coordinates marked;
};

CaptureSource::CaptureSource(const CaptureSetup& setup) : setup_(setup), options_(setup.arguments, setup.settings) {
  options_.chunk_bytes = setup.chunk_bytes;
  options_.readers = setup.readers;
  if (setup.parking != nullptr)
    throw Error(ErrorKind::usage, "the tables of a MySQL source cannot be parked",
                "Use --on-miss dead-letter in place of --on-table-error park");
  if (options_.is_standby && !setup.sink.stores_position) {
    throw Error(
        ErrorKind::usage,
        "MySQL keeps no position for its readers, and nor does this sink, so a standby could not tell where to go on",
        "Leave out --standby, and start the next process on the same state folder");
  }
}

CaptureSource::~CaptureSource() = default;

void CaptureSource::check() const {
  on_source([&] { const Found found(options_, setup_.stop); });
}

void CaptureSource::claim() {
  session_.reset();
  claim_.reset();
  has_ended_ = has_failed_ = is_reloaded_ = false;
  on_source([&] {
    claim_.emplace(options_, setup_.stop);
    const Task reading({TaskState::Kind::setup, "the source's catalog"});
    found_ = std::make_unique<Found>(options_, setup_.stop);
  });
  CapturePlan plan = plan_of(found_->tables, found_->server, options_);
  plan.claim = Claim::name_of(options_.pipeline);
  plan.claim_process = claim_.value().session();
  for (const FoundTable& table : found_->tables) {
    for (const Caveat& caveat : caveats_of(table, found_->server)) log::warn_once(caveat.problem + ". " + caveat.fix);
  }
  setup_.on_claim(plan);
}

Checkpoint CaptureSource::rewind(const Resume& resume) {
  on_source([&] {
    session_ = std::make_unique<Session>(std::move(found_), *this, resume);
    if (options_.exit_at_end && (!end_ || session_->past.is_renumbered))
      end_ = session_->head.lsn_of(session_->found->server.log_end(session_->found->sql));
  });
  known_gap_.clear();
  former_choice_.reset();
  options_.has_run = true;
  return session_->past.delivered;
}

// A start is committed whole or not at all.
void CaptureSource::add_opening(Batch& batch) {
  Session& session = *session_;
  const Continuity& past = session.past;
  add_removal_of_stale_notes(std::exchange(session.resume, {}), past, session.tables, batch);
  const std::vector<FoundTable> found = std::move(session.found->tables);
  bool has_looked = false;
  for (std::size_t i = 0; i < found.size(); ++i) {
    CapturedTable& table = session.tables[i];
    if (!table.note.is_whole || !table.note.known.has_layout_of(found[i].definition)) {
      if (!std::exchange(has_looked, true)) session.watch.look_ahead();
      if (session.watch.learn(table, found[i].definition))
        session.alterations.distrust(table, "was altered with no statement in the binlog", batch, false);
    }
    std::optional<Invalidation> stale;
    if (past.reads_are_sure_until) stale = {.spare_read_from = *past.reads_are_sure_until, .takes_later_reads = true};
    if (past.has_gap || past.takes_over) stale.emplace();
    table.add_notes(batch, false, stale);
    session.backfiller.reconsider(table);
  }
  for (Item& item : batch.items()) item.shares_position = true;
  Item& last = batch.add(Control{});
  last.position = past.position;
  if (past.position >= past.delivered)
    last.note = {Place::note_name, batch.arena().copy(session.head.serialize()), true};
  batch.wants_commit = true;
  log::info(fmt::format("following the binlog from {}", session.head.at.text()));
}

bool CaptureSource::read(Batch& batch, std::chrono::milliseconds wait) {
  Session& session = *session_;
  // A chunk that has begun to go out is finished, or it would be sent twice.
  if (has_failed_ || (has_ended_ && session.backfiller.can_be_changed())) return false;
  try {
    on_source([&] { go_on(batch, wait); });
  } catch (const MissingLog& error) {
    stop_at_gap(error.cause());
  }
  return true;
}

void CaptureSource::go_on(Batch& batch, std::chrono::milliseconds wait) {
  Session& session = *session_;
  if (session.failure) std::rethrow_exception(session.failure);
  if (!session.is_opened) {
    add_opening(batch);
    session.is_opened = true;
    return;
  }
  claim_.value().check();
  if (is_reloaded_ && session.backfiller.can_be_changed()) throw NewPlan("starting again with the reloaded tables");
  session.changes.start_batch();
  const bool is_in_transaction = session.changes.is_in_transaction();
  const bool has_turn =
      (!is_in_transaction && session.backfiller.can_be_changed() && session.keyless.takes_turn(batch)) ||
      session.backfiller.takes_turn(batch, is_in_transaction, wait);
  if (has_turn) return session.changes.place_read_rows(batch);
  try {
    follow(batch, session.backfiller.patience(wait));
  } catch (const Error& error) {
    if (batch.empty() || error.kind() == ErrorKind::stopped) throw;
    session.failure = std::current_exception();
  }
}

void CaptureSource::stop_at_gap(const std::string& cause) {
  if (!options_.accept_gap) throw gap_error(cause);
  known_gap_ = cause;
  throw NewPlan("starting again at the end of the binlog");
}

// By GTID, the place that is stored can be beyond transactions that are yet to come, so it goes by the stream's.
bool CaptureSource::has_reached(std::optional<Lsn> place) const {
  Transactions& log = *session_->past.log;
  return place && !log.is_within() && session_->head.lsn_of(log.stream().file(), log.stream().offset()) >= *place;
}

void CaptureSource::follow(Batch& batch, std::chrono::milliseconds wait) {
  Session& session = *session_;
  ChangeReader& changes = session.changes;
  Transactions& log = *session.past.log;
  // A gap in a backlog is no reason to commit.
  if (changes.is_late() || session.keyless.high_watermark()) wait = std::max(wait, backlog_pause);
  if (!session.keyless.high_watermark() && wait > backlog_pause && !session.keyless.is_idle()) wait = backlog_pause;
  bool ran_dry = false;
  for (std::size_t transactions = 0; !batch.is_full() && transactions < max_transactions_in_batch;) {
    if (changes.is_in_transaction()) {
      changes.go_on(batch);
      continue;
    }
    if (has_reached(session.backfiller.high_watermark())) {
      changes.report_progress(batch, true);
      return session.backfiller.close_window(batch, {});
    }
    if (has_reached(session.keyless.high_watermark())) {
      changes.report_progress(batch, true);
      session.keyless.close_window(batch);
      return changes.place_read_rows(batch);
    }
    has_ended_ |= has_reached(end_) && session.backfiller.is_idle() && session.keyless.is_idle();
    if (has_ended_ || ran_dry) break;
    if (const Transaction* const transaction = log.next(wait)) {
      changes.begin(*transaction, log.spool());
      ++transactions;
      // An empty batch would have the loop commit, just before the watermark comes.
      if (!session.backfiller.high_watermark() || !batch.empty()) wait = {};
      continue;
    }
    if (log.stream().has_ended())
      throw Error(ErrorKind::transient, "the source has ended its binlog, as it does when it shuts down");
    if (!log.is_within()) changes.move_on(log.stream().file(), log.stream().offset());
    ran_dry = true;
  }
  changes.report_progress(batch, has_ended_);
}

std::vector<Note> CaptureSource::mark(Position checkpoint) {
  if (!session_ || !session_->is_opened) return {};
  const Place& place = session_->changes.place_at(checkpoint);
  session_->marked = place.at;
  session_->place_note = place.serialize();
  return {{Place::note_name, session_->place_note}};
}

// One commit ends before the next is marked.
void CaptureSource::acknowledge(const Checkpoint& /*checkpoint*/) {
  if (!session_ || !session_->is_opened) return;
  const std::lock_guard lock(committed_mutex_);
  committed_ = session_->marked;
}

std::optional<Coordinates> CaptureSource::committed() const {
  const std::lock_guard lock(committed_mutex_);
  return committed_;
}

void CaptureSource::stop(const Item* failed) {
  has_ended_ = true;
  has_failed_ |= failed != nullptr;
}

void CaptureSource::reload() {
  std::optional<TableChoice> choice = setup_.read_choice();
  if (!choice) return;
  std::swap(*choice, options_.choice);
  if (!former_choice_) former_choice_ = std::move(choice);
  is_reloaded_ = true;
}

bool CaptureSource::goes_on_after(const Error& error) {
  if (!former_choice_ || is_reloaded_ || error.kind() != ErrorKind::usage) return false;
  log::warn(fmt::format("going on with the tables from before the reload, since {}", error.what()),
            log::Fields::of(error));
  options_.choice = *std::exchange(former_choice_, std::nullopt);
  return true;
}

std::string CaptureSource::locate(const Item& item) const {
  const LogPlace* const place = item.event.capture.log;
  return fmt::format("{} at {}", item.event.op == Op::snapshot ? "a row that was read" : "the change",
                     place != nullptr ? place->text() : "the position");
}

void CaptureSource::report(SourceGauges& gauges) const {
  gauges.is_following = session_ && session_->is_opened && !session_->changes.is_in_transaction() &&
                        !session_->past.log->is_within() && !session_->keyless.is_sending();
  // Only this thread writes it.
  if (committed_) gauges.position = committed_->file_text();
}

bool CaptureSource::takes_backfills_now() const {
  return !has_ended_ && session_->is_opened && session_->backfiller.can_be_changed() && !session_->keyless.is_sending();
}

std::vector<Note> CaptureSource::backfill(const BackfillRequest& request) {
  Session& session = *session_;
  Arena& arena = session.request_notes;
  arena.clear();
  std::vector<Note> notes;
  for (CapturedTable* table :
       on_source([&] { return take_request(session.found->sql, options_, session.tables, request); })) {
    session.backfiller.reconsider(*table);
    for (const Note& note : table->take_notes(arena)) notes.push_back(note);
  }
  return notes;
}

void CaptureSource::fetch(std::span<LookupRequest> requests, Arena& arena, std::size_t budget_bytes) {
  session_->lookup.fetch(requests, arena, budget_bytes);
}

}  // namespace detoast::mysql
