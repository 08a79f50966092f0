#include "connectors/postgres/capture/landmark.h"

#include <algorithm>

#include "connectors/postgres/capture/replication_stream.h"

namespace detoast::postgres {
namespace {

/// In the middle of a transaction, its commit is behind the position.
Lsn end_of(Position position) { return Lsn{position.major + (position.minor > 0 ? 1 : 0)}; }

bool comes_again(const Landmark& landmark, bool awaits_transaction, ReplicationStream& stream, const StopFlag& stop) {
  for (Arena arena;; arena.clear()) {
    stop.check();
    const std::optional<ReplicationStream::Frame> frame = stream.next(arena, std::chrono::milliseconds(20));
    if (!frame) {
      stream.ping();
      continue;
    }
    if (frame->message.empty()) {
      if (frame->lsn >= landmark.until) return !awaits_transaction;
      continue;
    }
    const pgoutput::Message message = pgoutput::parse(frame->message);
    if (const auto* begin = std::get_if<pgoutput::Begin>(&message)) {
      if (!awaits_transaction) return begin->commit_lsn >= landmark.until;
      if (begin->commit_lsn != landmark.from || begin->xid != landmark.xid ||
          begin->commit_time_us != landmark.commit_time_us) {
        return false;
      }
      if (number(landmark.until) == number(landmark.from) + 1) return true;
      awaits_transaction = false;
    } else if (const auto* commit = std::get_if<pgoutput::Commit>(&message)) {
      if (commit->end_lsn >= landmark.until) return true;
    }
  }
}

}  // namespace

std::optional<Landmark> Landmark::of(const Progress& progress) {
  const auto note = progress.notes.find(note_name);
  if (note == progress.notes.end() || note->second.empty()) return std::nullopt;
  return parse(note->second);
}

Landmark Landmark::parse(std::string_view bytes) {
  ByteReader reader(bytes, "the note of the last transaction");
  Landmark landmark{Lsn{reader.varint()}, Lsn{reader.varint()}, reader.varint32(), reader.signed_varint(),
                    !reader.empty() && reader.u8() != 0};
  landmark.quiet_from =
      Lsn{reader.empty() ? number(landmark.from) + (landmark.has_transaction() ? 1 : 0) : reader.varint()};
  return landmark;
}

std::string Landmark::serialize() const {
  std::string out;
  put_varint(out, number(from));
  put_varint(out, number(until));
  put_varint(out, xid);
  put_signed_varint(out, commit_time_us);
  out += static_cast<char>(has_messages);
  put_varint(out, number(quiet_from));
  return out;
}

bool Landmark::ends_at(Position position) const { return until == end_of(position); }

void LandmarkTrail::add(const pgoutput::Begin& transaction) {
  marks_.push_back({transaction.commit_lsn,
                    {},
                    transaction.xid,
                    transaction.commit_time_us,
                    marks_.front().has_messages,
                    marks_.back().quiet_from});
}

Landmark LandmarkTrail::at(Position position) {
  const Lsn end = end_of(position);
  while (marks_.size() > 1 && marks_[1].from < end) marks_.pop_front();
  Landmark landmark = marks_.front();
  // A start inside a transaction, which has yet to come again.
  if (!landmark.has_transaction() && position.minor > 0) return Landmark::blank(position);
  landmark.until = end;
  return landmark;
}

bool is_in_log(const Landmark& landmark, Lsn confirmed, Connection& sql, const CaptureOptions& options,
               const StopFlag& stop) {
  const Lsn from = std::max(confirmed, landmark.from);
  if (from >= landmark.until) return true;
  // Postgres starts only one logical stream on a connection.
  Connection replication = options.connect(Connection::Mode::replication, stop);
  const std::string process = std::to_string(replication.process());
  std::optional<ReplicationStream> stream(std::in_place, std::move(replication), options.slot, options.publication,
                                          from, landmark.has_messages);
  bool is_found = false;
  std::exception_ptr missing_publication;
  try {
    is_found = comes_again(landmark, landmark.has_transaction() && from == landmark.from, *stream, stop);
  } catch (const MissingPublication&) {
    missing_publication = std::current_exception();
  }
  stream.reset();
  while (sql.query("SELECT FROM pg_replication_slots WHERE active_pid = $1", {process}).rows() > 0)
    stop.sleep(std::chrono::milliseconds(10));
  if (missing_publication) std::rethrow_exception(missing_publication);
  return is_found;
}

}  // namespace detoast::postgres
