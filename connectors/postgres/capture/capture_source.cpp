#include "connectors/postgres/capture/capture_source.h"

#include <fmt/core.h>

#include <utility>

#include "connectors/postgres/capture/change_reader.h"
#include "connectors/postgres/capture/publication.h"
#include "connectors/postgres/capture/start.h"
#include "processor/log.h"

namespace detoast::postgres {
namespace {

/// A place that every transaction committed so far is before, and that the stream is sure to reach. The stream ends
/// where the log is flushed, so an empty transaction is committed to have an unflushed tail written out.
Lsn end_of_log(Connection& sql) {
  const Result row = sql.query(R"(
      SELECT lsn, CASE WHEN lsn > pg_current_wal_flush_lsn() THEN pg_current_xact_id() END
        FROM pg_current_wal_insert_lsn() AS lsn)");
  return parse_lsn(row.text(0, 0));
}

}  // namespace

struct CaptureSource::Session {
  Session(const CaptureOptions& options, const Resume& resume, bool skip_backlog, const StopFlag& stop)
      : sql(options.dsn, Connection::Mode::sql, stop),
        start(start_capture(sql, options, resume, skip_backlog, tables, stop)),
        relations(sql, options.publication, tables, stop),
        changes(relations, start.position) {}

  Connection sql;
  CapturedTables tables;
  CaptureStart start;
  Relations relations;
  ChangeReader changes;
  std::optional<ReplicationStream> stream;
  /// Those of the current batch.
  std::deque<RowChange> details;
  bool is_opened = false;
  bool has_paused = false;
  /// The slot may discard what commits before this.
  Lsn acknowledged{};
  std::chrono::steady_clock::time_point watched_at = std::chrono::steady_clock::now();
  std::size_t watched = 0;
};

CaptureSource::CaptureSource(CaptureOptions options, const StopFlag& stop)
    : options_(std::move(options)), stop_(stop) {}
CaptureSource::~CaptureSource() = default;

void CaptureSource::rewind(const Resume& resume) {
  session_.reset();
  has_ended_ = false;
  session_ = std::make_unique<Session>(options_, resume, skips_backlog_, stop_);
  skips_backlog_ = false;
  if (options_.exit_at_end && !end_) end_ = end_of_log(session_->sql);
}

bool CaptureSource::read(Batch& batch, std::chrono::milliseconds wait) {
  if (has_ended_) return false;
  Session& session = *session_;
  session.details.clear();
  session.relations.release();
  if (!std::exchange(session.is_opened, true)) {
    add_opening(batch);
    return true;
  }
  // An empty batch has the loop commit the opening, so that a snapshot that is cut short keeps its fingerprints.
  if (!std::exchange(session.has_paused, true)) return true;
  if (session.start.snapshot && session.start.snapshot->read(batch, session.details)) return true;
  session.start.snapshot.reset();
  if (!session.stream) open_stream();
  watch_publication();
  try {
    follow(batch, wait);
  } catch (const ServerError& error) {
    if (!error.is("42704")) throw;
    const std::string cause = fmt::format("the slot {} holds changes from before the publication {} existed. {}",
                                          options_.slot, options_.publication, error.what());
    if (!options_.accept_gap) throw gap_error(cause);
    skips_backlog_ = true;
    throw Error(ErrorKind::transient, cause);
  }
  return true;
}

// The last item carries the position and the origin, so a batch that closes in between commits no new start.
void CaptureSource::add_opening(Batch& batch) {
  const CaptureStart& start = session_->start;
  for (const CapturedTable& table : session_->tables) table.add_note(batch, {{.all = start.has_gap}}, false);
  for (const std::string& id : start.dropped_tables) {
    Item& item = batch.add();
    item.event.op = Op::invalidate;
    item.event.table.id = id;
    item.note = {batch.arena().copy(std::string(table_note_prefix) + id), {}};
  }
  Item& item = batch.add();
  item.event.op = Op::progress;
  item.position = start.position;
  item.note = {Origin::note_name, batch.arena().copy(start.origin.serialize())};
}

void CaptureSource::open_stream() {
  Session& session = *session_;
  const Lsn from{session.start.position.major};
  session.stream.emplace(Connection(options_.dsn, Connection::Mode::replication, stop_), options_.slot,
                         options_.publication, from);
  // Only now is the slot ours. If it has moved, Postgres starts later and says nothing.
  const std::optional<Slot> slot = read_slot(session.sql, options_.slot);
  if (!slot || slot->confirmed > from) {
    throw Error(ErrorKind::transient, fmt::format("the slot {} moved while capture was starting", options_.slot));
  }
  session.stream->acknowledge(session.acknowledged);
  log::info(fmt::format("following the slot {} from {}", options_.slot, to_string(from)));
}

// One table at a time, so that the cost does not grow with their number.
void CaptureSource::watch_publication() {
  Session& session = *session_;
  const auto now = std::chrono::steady_clock::now();
  if (now - session.watched_at < std::chrono::seconds(5)) return;
  session.watched_at = now;
  const TableIdentity& table = session.tables[session.watched++ % session.tables.size()].identity;
  warn_unless_published(session.sql, options_.publication, table.schema, table.name);
}

void CaptureSource::follow(Batch& batch, std::chrono::milliseconds wait) {
  Session& session = *session_;
  // Changes of other tables add no item, but they do fill the arena.
  while (!batch.is_full()) {
    if (end_ && session.changes.has_reached(*end_)) {
      has_ended_ = true;
      break;
    }
    const auto frame = session.stream->next(batch.arena(), std::exchange(wait, {}));
    if (!frame) {
      if (end_ && batch.empty()) session.stream->ping();
      break;
    }
    session.changes.add(*frame, batch, session.details);
  }
  session.changes.report_progress(batch, has_ended_);
}

void CaptureSource::acknowledge(const Checkpoint& checkpoint) {
  if (!session_ || !session_->is_opened || !checkpoint) return;
  // In the middle of a transaction, everything before its commit is whole.
  const Position position = *checkpoint;
  session_->acknowledged = Lsn{position.major - (position.minor > 0 ? 1 : 0)};
  if (session_->stream) session_->stream->acknowledge(session_->acknowledged);
}

std::string CaptureSource::locate(const Item& item) const {
  return fmt::format("the change at LSN {}", to_string(RowChange::of(item).lsn));
}

}  // namespace detoast::postgres
