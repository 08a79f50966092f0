#include "connectors/postgres/capture/replication_stream.h"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "connectors/postgres/capture/pgoutput.h"

namespace detoast::postgres {
namespace {

using std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;
using CopyData = std::unique_ptr<char, decltype(&PQfreemem)>;

constexpr std::string_view not_in_prerequisite_state = "55000";

/// Returns the size of the next message, zero if there is none yet, or a negative number at the end of the stream.
int take_copy_data(PGconn* connection, CopyData& data) {
  char* bytes = nullptr;
  const int size = PQgetCopyData(connection, &bytes, 1);
  data.reset(bytes);
  return size;
}

// The WAL sender writes each message by itself, and on narrow rows most of its time goes to the TCP segments that this
// makes. Behind a window that is full they are joined. Across a network so small a window would limit the rate.
void narrow_window_if_local(PGconn* connection) {
  const std::string_view address = PQhostaddr(connection);
  if (!address.starts_with("127.") && address != "::1") return;
  constexpr int window_bytes = 64 << 10;
  setsockopt(PQsocket(connection), SOL_SOCKET, SO_RCVBUF, &window_bytes, sizeof window_bytes);
}

}  // namespace

MissingPublication::MissingPublication(const std::string& slot, const std::string& publication, const ServerError& said)
    : Error(ErrorKind::failed, fmt::format("the slot {} holds changes from before the publication {} existed. {}", slot,
                                           publication, said.what())) {}

ReplicationStream::ReplicationStream(Connection connection, const std::string& slot, const std::string& publication,
                                     Lsn from, bool with_messages)
    : slot_(slot), publication_(publication), connection_(std::move(connection)) {
  connection_.on_warning([this](const ServerError& warning, std::string_view origin) {
    // A standby that the stream has to wait for is warned of with the same code.
    if (warning.is(not_in_prerequisite_state) && origin != "slot.c" && origin != "walsender.c") skip_warning_ = warning;
  });
  const milliseconds timeout(
      connection_.query("SELECT setting FROM pg_settings WHERE name = 'wal_sender_timeout'").integer(0, 0));
  narrow_window_if_local(connection_.get());
  std::string names;
  for (const char c : quote_name(publication)) names.append(c == '\'' ? 2 : 1, c);
  connection_.query(fmt::format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names '{}'{})",
                                quote_name(slot), to_string(from), names, with_messages ? ", messages 'true'" : ""));
  connection_.watch().become_stream();
  const milliseconds longest(1000);
  const milliseconds interval = timeout.count() > 0 ? std::clamp(timeout / 5, milliseconds(10), longest) : longest;
  heartbeat_ = std::jthread([this, interval](const std::stop_token& stop) { beat(stop, interval); });
}

ReplicationStream::~ReplicationStream() {
  heartbeat_ = {};
  connection_.watch().heard();
  PGconn* connection = connection_.get();
  if (!is_open_ || PQputCopyEnd(connection, nullptr) != 1 || PQflush(connection) != 0) return;
  // In the middle of a large transaction the server sends the rest of it first, which is not worth waiting for.
  const Clock::time_point deadline = Clock::now() + milliseconds(1000);
  CopyData data(nullptr, PQfreemem);
  bool copying = true;
  while (Clock::now() < deadline) {
    const int size = copying ? take_copy_data(connection, data) : 0;
    if (size > 0) continue;
    copying = copying && size == 0;
    if (!copying && PQisBusy(connection) == 0) return;
    pollfd input{PQsocket(connection), POLLIN, 0};
    poll(&input, 1, 20);
    if (PQconsumeInput(connection) == 0) return;
  }
}

// Asking for a reply each time also tells us how far the server has read while none of our tables changes.
void ReplicationStream::beat(const std::stop_token& stop, milliseconds interval) {
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (!never.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) send_status(true);
}

// A failure here shows in the next read.
void ReplicationStream::send_status(bool wants_reply) {
  if (!is_open_) return;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  std::string status = "r";
  // Written, flushed and applied.
  for (int i = 0; i < 3; ++i) put_u64(status, number(acknowledged_));
  put_u64(status, static_cast<std::uint64_t>(now / std::chrono::microseconds(1) - pgoutput::epoch_us));
  status.push_back(static_cast<char>(wants_reply));
  if (PQputCopyData(connection_.get(), status.data(), static_cast<int>(status.size())) == 1) PQflush(connection_.get());
}

void ReplicationStream::acknowledge(Lsn lsn) {
  const std::lock_guard lock(mutex_);
  if (lsn <= acknowledged_) return;
  acknowledged_ = lsn;
  send_status(false);
}

void ReplicationStream::ping() {
  const std::lock_guard lock(mutex_);
  send_status(true);
}

std::optional<ReplicationStream::Frame> ReplicationStream::next(Arena& arena, milliseconds wait) {
  std::unique_lock lock(mutex_);
  CopyData data(nullptr, PQfreemem);
  int size = 0;
  while ((size = take_copy_data(connection_.get(), data)) == 0 && !skip_warning_) {
    lock.unlock();
    const bool readable = connection_.wait_for_input(wait, "the replication stream");
    lock.lock();
    if (!readable) return std::nullopt;
    if (PQconsumeInput(connection_.get()) == 0) break;
    heard_at_ = Clock::now();
  }
  // libpq hands a warning over before any frame that follows it.
  if (skip_warning_) throw MissingPublication(slot_, publication_, *skip_warning_);
  if (size <= 0) {
    is_open_ = false;
    connection_.watch().expect("the end of the replication stream");
    const ServerError error = connection_.error_of(size == -1 ? Result(PQgetResult(connection_.get())).get() : nullptr);
    connection_.watch().heard();
    if (error.is(undefined_object)) throw MissingPublication(slot_, publication_, error);
    throw ServerError(error);
  }

  ByteReader reader({data.get(), static_cast<std::size_t>(size)}, "a frame of Postgres's replication stream");
  const bool is_keepalive = reader.u8() == 'k';
  Frame frame{Lsn{reader.u64()}};
  if (!is_keepalive) reader.u64();
  frame.sent_at_us = static_cast<std::int64_t>(reader.u64() + pgoutput::epoch_us);
  if (is_keepalive) {
    frame.is_urgent = reader.u8() != 0;
  } else if (const CodePage* const page = connection_.code_page()) {
    frame.message = arena.copy(pgoutput::converted(reader.rest(), *page));
  } else if (reader.rest().size() >= large_value_bytes) {
    frame.message = reader.rest();
    arena.keep(std::move(data), frame.message.size());
  } else {
    frame.message = arena.copy(reader.rest());
  }
  return frame;
}

}  // namespace detoast::postgres
