#pragma once

#include <rocksdb/file_system.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>
#include <random>
#include <utility>

namespace detoast::faults {

/// A file system that can fill up, and that can lose what has not been synced. Folders' entries are never lost.
class LossyDisk final : public rocksdb::FileSystemWrapper {
 public:
  using Status = rocksdb::IOStatus;
  using Options = rocksdb::IOOptions;
  using Context = rocksdb::IODebugContext;

  LossyDisk() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}
  const char* Name() const override { return "LossyDisk"; }

  Status NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                         std::unique_ptr<rocksdb::FSWritableFile>* file, Context* context) override {
    const std::lock_guard lock(mutex_);
    Status status = target()->NewWritableFile(path, options, file, context);
    if (!status.ok()) return status;
    synced_bytes_[path] = 0;
    *file = std::make_unique<File>(std::move(*file), *this, path);
    return status;
  }

  Status RenameFile(const std::string& from, const std::string& to, const Options& options, Context* context) override {
    const std::lock_guard lock(mutex_);
    synced_bytes_.erase(to);
    if (const auto entry = synced_bytes_.extract(from)) synced_bytes_[to] = entry.mapped();
    return target()->RenameFile(from, to, options, context);
  }

  /// Also for a file that RocksDB does not write.
  void note_sync(const std::string& path) {
    const std::lock_guard lock(mutex_);
    std::error_code missing;
    const std::uintmax_t size = std::filesystem::file_size(path, missing);
    synced_bytes_[path] = missing ? 0 : size;
  }

  /// Each file keeps none, or a random part, of what followed its last sync. No write gets through afterwards.
  void cut_power(std::mt19937& random) {
    mutex_.lock();
    for (const auto& [path, synced] : synced_bytes_) {
      std::error_code gone;
      const std::uintmax_t size = std::filesystem::file_size(path, gone);
      if (gone || size <= synced) continue;
      std::filesystem::resize_file(path, synced + (random() % 2 == 0 ? 0 : random() % (size - synced)), gone);
    }
  }

  /// Held by whoever writes.
  std::mutex& mutex() { return mutex_; }

  std::atomic<bool> is_full{false};

 private:
  class File final : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    File(std::unique_ptr<FSWritableFile> inner, LossyDisk& disk, std::string path)
        : FSWritableFileOwnerWrapper(std::move(inner)), disk_(disk), path_(std::move(path)) {}

    Status Append(const rocksdb::Slice& data, const Options& options, Context* context) override {
      const std::lock_guard lock(disk_.mutex_);
      if (!disk_.is_full) return target()->Append(data, options, context);
      if (!std::exchange(is_torn_, true))
        target()->Append({data.data(), data.size() / 2}, options, context).PermitUncheckedError();
      return Status::NoSpace(path_);
    }
    Status Append(const rocksdb::Slice& data, const Options& options, const rocksdb::DataVerificationInfo& /*checksum*/,
                  Context* context) override {
      return Append(data, options, context);
    }
    Status Sync(const Options& /*options*/, Context* /*context*/) override {
      disk_.note_sync(path_);
      return Status::OK();
    }
    Status Fsync(const Options& options, Context* context) override { return Sync(options, context); }

   private:
    LossyDisk& disk_;
    std::string path_;
    bool is_torn_ = false;
  };

  std::mutex mutex_;
  std::map<std::string, std::uintmax_t> synced_bytes_;
};

}  // namespace detoast::faults
