// For TSan. tests/e2e/threads_only.py runs it, and gives it TEST_DSN and a free TEST_PORT.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <httplib.h>

#include <thread>

#include "cli/admin/monitor.h"
#include "connectors/postgres/capture/replication_stream.h"
#include "processor/base/log.h"
#include "processor/stage/loop/batch_loop.h"
#include "statestore/write_behind_store.h"
#include "tests/unit/gated_store.h"
#include "tests/unit/scratch_folder.h"
#include "tests/unit/test_events.h"

namespace detoast {
namespace {

using std::chrono::milliseconds;

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr) throw std::runtime_error(fmt::format("{} is not set", name));
  return value;
}

/// A write and a marker in each batch, with a task that comes and goes.
struct EndlessSource final : Source {
  Checkpoint rewind(const Resume& /*resume*/) override { return std::nullopt; }
  bool read(Batch& batch, milliseconds /*wait*/) override {
    if (is_stopped) return false;
    for (const char* row : {"a=A", "a=?"})
      batch.add().event = events.make(Op::update, "1", row, ++count, SourceTraits{});
    if (count % 100 == 2) task.emplace(TaskState{TaskState::Kind::backfill, "table"});
    task->set(static_cast<std::uint64_t>(count % 100), 100);
    log::warn("a warning from the loop");
    return true;
  }
  void acknowledge(const Checkpoint& /*checkpoint*/) override {}
  void stop(const Item* /*failed*/) override { is_stopped = true; }
  std::string locate(const Item& /*item*/) const override { return "here"; }
  void report(SourceGauges& /*gauges*/) const override {}

  TestEvents events;
  std::optional<Task> task;
  std::int64_t count = 0;
  bool is_stopped = false;
};

struct NoSink final : Sink {
  Progress recover() override { return {}; }
  void write(const Item& /*item*/) override {}
  void dead_letter(const Item& /*item*/, std::string_view /*reason*/) override {}
  bool commit(const Commit& /*commit*/) override { return true; }
};

TEST(ThreadsTest, TheMonitorAndItsClientsWatchALoopThatWritesBehind) {
  const ScratchFolder folder;
  const std::string address = "127.0.0.1:" + variable("TEST_PORT");
  Arguments arguments;
  arguments.set("admin", {address});
  arguments.set("state", {folder.path});
  std::atomic<std::uint64_t> probes = 0;
  cli::Monitor monitor(
      arguments, {.probe = [&](Probes& out, const StopFlag&) { out.bytes_behind = ++probes; }, .takes_backfills = true},
      1);

  // cpp-httplib sets up its statics at the first request, behind guards that TSan cannot see in a compiled library.
  EXPECT_EQ(httplib::Client(address).Get("/healthz").value().status, 200);
  StopFlag stop;
  const auto ask = [&](const char* path) {
    httplib::Client client(address);
    EXPECT_EQ(client.Post("/backfills", "{}", "application/json").value().status, 202);
    while (probes < 3) {
      EXPECT_EQ(client.Get(path).value().status, 200);
      log::warn("a warning from a client");
    }
    stop.request();
  };
  const std::array clients{std::jthread(ask, "/metrics"), std::jthread(ask, "/status"),
                           std::jthread(ask, "/backfills")};
  EndlessSource source;
  NoSink sink;
  auto memory = std::make_unique<GatedStore>();
  memory->gate.release(1 << 30);
  WriteBehindStore store(std::move(memory));
  BatchLoop loop({.source = source, .sink = sink, .store = store, .stop = stop, .board = &monitor.board(0)},
                 {.min_batch_age = milliseconds(1), .max_batch_age = milliseconds(1)});
  EXPECT_FALSE(loop.run());
  EXPECT_EQ(monitor.board(0).read().counts.filled, source.count / 2);
}

TEST(ThreadsTest, TheHeartbeatSharesAStreamWithItsReader) {
  using postgres::Connection;
  const StopFlag stop;
  Connection sql(variable("TEST_DSN"), Connection::Mode::sql, stop);
  sql.query("CREATE PUBLICATION p FOR TABLE public.docs");
  sql.query("SELECT pg_create_logical_replication_slot('s', 'pgoutput')");
  postgres::ReplicationStream stream({variable("TEST_DSN"), Connection::Mode::replication, stop}, "s", "p", {}, false);
  Arena arena;
  int inserts = 0;
  for (int keepalives = 0, sent = 0; keepalives < 2000 || inserts < sent;) {
    const auto frame = stream.next(arena, milliseconds(1));
    if (!frame && keepalives < 2000) sql.query(fmt::format("INSERT INTO public.docs (id) VALUES ({})", ++sent));
    if (!frame) continue;
    stream.acknowledge(frame->lsn);
    keepalives += frame->message.empty() ? 1 : 0;
    inserts += frame->message.starts_with('I') ? 1 : 0;
  }
  EXPECT_EQ(inserts, sql.query("SELECT count(*) FROM public.docs").integer(0, 0));
}

}  // namespace
}  // namespace detoast
