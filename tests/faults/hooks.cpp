// Stands between the program and its libraries, and carries out the orders that come as lines on stdin:
//
//   before-sink, before-state, after-state, after-ack   kill -9 at that step of the next commit
//   power-loss                                          lose what is not synced, and die
//   full-disk                                           fail the state's writes from now on
//   state-first                                         write the next state before its file sink, and die between
//
// FAULTS_SINK names the file sink, if there is one, and FAULTS_SEED seeds what a power loss keeps.

#include <dlfcn.h>
#include <libpq-fe.h>
#include <librdkafka/rdkafka.h>
#include <rocksdb/utilities/stackable_db.h>
#include <rocksdb/version.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <thread>

#include "tests/faults/lossy_disk.h"

namespace detoast::faults {
namespace {

std::string variable(const char* name) { return std::getenv(name) != nullptr ? std::getenv(name) : ""; }

struct Orders {
  Orders() {
    if (!sink.empty()) disk->note_sync(sink);
    std::thread([this] {
      for (std::string line; std::getline(std::cin, line);) take(line);
    }).detach();
  }

  void take(const std::string& order) {
    if (order == "full-disk") disk->is_full = true;
    const std::lock_guard lock(mutex);
    pending = order;
    if (order != "power-loss") return;
    std::mt19937 random(static_cast<unsigned>(std::stoul(variable("FAULTS_SEED"))));
    disk->cut_power(random);
    std::raise(SIGKILL);
  }

  bool has(std::string_view order) {
    const std::lock_guard lock(mutex);
    return pending == order;
  }

  void reach(std::string_view step) {
    if (has(step)) std::raise(SIGKILL);
  }

  bool is_sink(int descriptor) const {
    std::error_code error;
    return !sink.empty() && std::filesystem::equivalent("/proc/self/fd/" + std::to_string(descriptor), sink, error);
  }

  const std::string sink = variable("FAULTS_SINK");
  const std::shared_ptr<LossyDisk> disk = std::make_shared<LossyDisk>();
  const std::unique_ptr<rocksdb::Env> environment = rocksdb::NewCompositeEnv(disk);
  std::mutex mutex;
  std::string pending;
  std::atomic<bool> has_held_output{false};
};

// It is never destroyed, since its thread outlives main().
Orders& orders() {
  static auto* const instance = new Orders;
  return *instance;
}

std::atomic<bool> has_written_state = false;

class WatchedDb final : public rocksdb::StackableDB {
 public:
  using StackableDB::StackableDB;

  rocksdb::Status Write(const rocksdb::WriteOptions& options, rocksdb::WriteBatch* batch) override {
    orders().reach("before-state");
    rocksdb::Status status = db_->Write(options, batch);
    orders().reach("after-state");
    if (orders().has_held_output) std::raise(SIGKILL);
    has_written_state = true;
    return status;
  }
};

/// The library's own function that `ours` hides.
template <class Function>
Function* hidden_by(Function* ours) {
  Dl_info symbol{};
  dladdr(reinterpret_cast<void*>(ours), &symbol);
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, symbol.dli_sname));
}

#if ROCKSDB_MAJOR >= 10
using Opened = std::unique_ptr<rocksdb::DB>;
#else
using Opened = rocksdb::DB*;
#endif

}  // namespace
}  // namespace detoast::faults

using detoast::faults::hidden_by;
using detoast::faults::Opened;
using detoast::faults::orders;

rocksdb::Status rocksdb::DB::Open(const DBOptions& options, const std::string& path,
                                  const std::vector<ColumnFamilyDescriptor>& families,
                                  std::vector<ColumnFamilyHandle*>* handles, Opened* opened) {
  using Self = Status(decltype(options), decltype(path), decltype(families), decltype(handles), Opened*);
  DBOptions lossy = options;
  lossy.env = orders().environment.get();
  Opened inner{};
  Status status = hidden_by<Self>(&Open)(lossy, path, families, handles, &inner);
  if (status.ok())
    *opened = Opened(new detoast::faults::WatchedDb(std::unique_ptr<DB>(std::exchange(inner, {})).release()));
  return status;
}

rd_kafka_error_t* rd_kafka_commit_transaction(rd_kafka_t* client, int timeout_ms) {
  static const auto real = hidden_by(&rd_kafka_commit_transaction);
  orders().reach("before-sink");
  return real(client, timeout_ms);
}

// Of the statements that end in COMMIT, only the sink's name its position's table.
int PQsendQuery(PGconn* connection, const char* query) {
  static const auto real = hidden_by(&PQsendQuery);
  const std::string_view sql = query;
  if (sql.ends_with("COMMIT") && sql.find("detoast.progress") != std::string_view::npos) orders().reach("before-sink");
  return real(connection, query);
}

// The heartbeat sends these too, but not from the main thread.
int PQputCopyData(PGconn* connection, const char* bytes, int size) {
  static const auto real = hidden_by(&PQputCopyData);
  const int result = real(connection, bytes, size);
  if (gettid() != getpid() || !detoast::faults::has_written_state.exchange(false)) return result;
  if (PQflush(connection) == 0) orders().reach("after-ack");
  return result;
}

ssize_t write(int descriptor, const void* bytes, size_t size) {
  static const auto real = reinterpret_cast<ssize_t (*)(int, const void*, size_t)>(dlsym(RTLD_NEXT, "write"));
  if (!orders().is_sink(descriptor)) return real(descriptor, bytes, size);
  if (orders().has("state-first")) {
    orders().has_held_output = true;
    return static_cast<ssize_t>(size);
  }
  const std::lock_guard lock(orders().disk->mutex());
  return real(descriptor, bytes, size);
}

int fdatasync(int descriptor) {
  if (!orders().is_sink(descriptor)) return 0;
  orders().reach("before-sink");
  orders().disk->note_sync(orders().sink);
  return 0;
}
