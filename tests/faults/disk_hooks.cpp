// Stands between the program and its disk: RocksDB's files, and those of a local sink.

#include <dlfcn.h>
#include <rocksdb/utilities/stackable_db.h>
#include <rocksdb/version.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include "tests/faults/orders.h"

namespace detoast::faults {
namespace {

class WatchedDb final : public rocksdb::StackableDB {
 public:
  using StackableDB::StackableDB;

  rocksdb::Status Write(const rocksdb::WriteOptions& options, rocksdb::WriteBatch* batch) override {
    orders().reach("before-state");
    rocksdb::Status status = db_->Write(options, batch);
    orders().reach("after-state");
    if (orders().has_held_output) std::raise(SIGKILL);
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

/// A disk that fills up takes a part of one write, and none of the next.
template <class Write>
ssize_t write_to_full_disk(size_t size, const Write& write_part) {
  static std::atomic<bool> is_torn{false};
  if (size > 1 && !is_torn.exchange(true)) return write_part(size / 2);
  std::fputs("faults: the sink's disk is full\n", stderr);
  errno = ENOSPC;
  return -1;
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
using detoast::faults::write_to_full_disk;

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

ssize_t write(int descriptor, const void* bytes, size_t size) {
  static const auto real = reinterpret_cast<ssize_t (*)(int, const void*, size_t)>(dlsym(RTLD_NEXT, "write"));
  if (orders().is_full(descriptor))
    return write_to_full_disk(size, [&](size_t part) { return real(descriptor, bytes, part); });
  if (!orders().is_sink(descriptor)) return real(descriptor, bytes, size);
  if (orders().has("state-first")) {
    orders().has_held_output = true;
    return static_cast<ssize_t>(size);
  }
  const std::lock_guard lock(orders().disk->mutex());
  return real(descriptor, bytes, size);
}

ssize_t pwrite64(int descriptor, const void* bytes, size_t size, off64_t offset) {
  static const auto real = hidden_by(&pwrite64);
  const auto write_part = [&](size_t part) { return real(descriptor, bytes, part, offset); };
  return orders().is_full(descriptor) ? write_to_full_disk(size, write_part) : write_part(size);
}

int fdatasync(int descriptor) {
  if (!orders().is_sink(descriptor)) return 0;
  orders().disk->note_sync(orders().sink);
  return 0;
}
