#include "statestore/rocks_store.h"

#include <rocksdb/db.h>
#include <rocksdb/perf_level.h>
#include <rocksdb/write_batch.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <utility>

#include "statestore/blob_collector.h"
#include "statestore/cache_sweeper.h"
#include "statestore/record_cache.h"
#include "statestore/rocks_errors.h"
#include "statestore/rocks_tuning.h"
#include "statestore/write_behind_store.h"

namespace detoast {
namespace {

// Spilled changes go straight to their key spaces, and the journal keeps what each key held before. A journal key is
// the key space's number and the key; its value is one of these, then the old value.
constexpr char was_absent = 0;
constexpr char was_present = 1;
constexpr std::string_view journal_end = "\xFF";

constexpr std::size_t write_chunk_bytes = std::size_t{2} << 20U;
constexpr std::uint64_t min_reclaimed_entries = 8;
// Up to this size all blob files are rewritten to free the garbage in them; above it, only the oldest quarter.
constexpr std::uint64_t max_rewritten_blob_bytes = std::uint64_t{1} << 30U;

class RocksStore final : public Store {
 public:
  RocksStore(std::filesystem::path folder, const RocksOptions& options)
      : folder_(std::move(folder)), durability_(options.durability), recent_(options.cache_bytes / 3) {
    rocksdb::SetPerfLevel(rocksdb::PerfLevel::kDisable);
    RocksOptions rest = options;
    rest.cache_bytes -= options.cache_bytes / 3;
    RocksTuning tuning(rest);
    sweeper_ = CacheSweeper(tuning.cache);
    OpenedRocks opened{};
    if (options.is_read_only) {
      tuning.only_read(folder_, options.stores);
      check(rocksdb::DB::OpenForReadOnly(tuning.database, folder_.string(), tuning.families, &families_, &opened));
    } else {
      check(rocksdb::DB::Open(tuning.database, folder_.string(), tuning.families, &families_, &opened));
    }
    db_ = std::unique_ptr<rocksdb::DB>(std::exchange(opened, {}));
    if (options.is_read_only)
      iterate(families_[journal_family], {}, journal_end, [&](auto, auto) { return !(reads_journal_ = true); });
    // Debian's RocksDB computes the blobs' CRC32C in software, ten times slower than the reader's own hash.
    unchecked_.verify_checksums = false;
  }

  ~RocksStore() override {
    cancelled_ = true;
    if (reclaiming_.valid()) reclaiming_.wait();
    for (rocksdb::ColumnFamilyHandle* family : families_) db_->DestroyColumnFamilyHandle(family).PermitUncheckedError();
  }

  bool get(KeySpace key_space, std::string_view key, std::string& value) override {
    if (reads_journal_ &&
        read(unchecked_, families_[journal_family], std::string(1, static_cast<char>(key_space)).append(key), value)) {
      const bool is_present = value.starts_with(was_present);
      value.erase(0, 1);
      return is_present;
    }
    if (key_space == KeySpace::values) return read(unchecked_, family(key_space), key, value);
    if (recent_.get(key, value)) return true;
    if (!read(checked_, family(key_space), key, value)) return false;
    recent_.put(key, value);
    return true;
  }

  void scan(std::string_view prefix, std::string_view from, const Visitor& visit) override {
    // A bound keeps the iterator from stepping over the tombstones that lie beyond the prefix.
    const Visitor visit_committed = [&](std::string_view key, std::string_view) {
      std::string value;
      return !get(KeySpace::records, key, value) || visit(key, value);
    };
    iterate(family(KeySpace::records), std::max(prefix, from), prefix_end(prefix),
            reads_journal_ ? visit_committed : visit);
  }

  void spill(const Changes& changes) override {
    has_journal_ = true;
    rocksdb::WriteBatch batch;
    std::string journal_key;
    std::string old;
    for (const KeySpace key_space : all_key_spaces) {
      for (const Changes::Entries::value_type* entry : sorted(changes.on(key_space))) {
        journal_key.assign(1, static_cast<char>(key_space)).append(entry->first);
        if (!read(unchecked_, families_[journal_family], journal_key, old)) {
          const bool present = get(key_space, entry->first, old);
          if (!present) old.clear();
          check(
              batch.Put(families_[journal_family], journal_key, old.insert(0, 1, present ? was_present : was_absent)));
        }
        add(batch, key_space, *entry);
        if (batch.GetDataSize() >= write_chunk_bytes) write(batch, false);
      }
    }
    write(batch, false);
  }

  void commit(const Changes& changes) override {
    rocksdb::WriteBatch batch = batch_of(changes);
    close_journal(batch);
  }

  void commit_apart(const Changes& changes) override {
    rocksdb::WriteBatch batch = batch_of(changes);
    write(batch, true);
  }

  void roll_back() override {
    recent_.clear();
    rocksdb::WriteBatch batch;
    iterate(families_[journal_family], {}, journal_end, [&](std::string_view key, std::string_view old) {
      has_journal_ = true;
      rocksdb::ColumnFamilyHandle* target = family(key.starts_with('\1') ? KeySpace::values : KeySpace::records);
      check(old.starts_with(was_present) ? batch.Put(target, key.substr(1), old.substr(1))
                                         : batch.Delete(target, key.substr(1)));
      if (batch.GetDataSize() >= write_chunk_bytes) write(batch, false);
      return true;
    });
    if (has_journal_) close_journal(batch);
  }

  void erase_all(std::string_view prefix) override {
    recent_.clear();
    rocksdb::WriteBatch batch;
    for (const KeySpace key_space : all_key_spaces)
      check(batch.DeleteRange(family(key_space), prefix, prefix_end(prefix)));
    write(batch, true);
    has_erased_range_ = true;
  }

  void reclaim(bool wait) override {
    if (reclaiming_.valid()) {
      if (!wait && reclaiming_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
      check(reclaiming_.get());
    }
    // A store that is about to be removed is not worth waiting for.
    if (has_journal_ || (wait && durability_ == Durability::none) || !has_much_garbage()) return;
    erased_ = {};
    has_erased_range_ = false;
    reclaiming_ = std::async(std::launch::async, [this] { return compact(); });
    if (wait) check(reclaiming_.get());
  }

 private:
  rocksdb::ColumnFamilyHandle* family(KeySpace key_space) const {
    return families_[static_cast<std::size_t>(key_space)];
  }

  void check(const rocksdb::Status& status) const {
    if (!status.ok()) throw_store_error(status, folder_);
  }

  bool read(const rocksdb::ReadOptions& options, rocksdb::ColumnFamilyHandle* from, std::string_view key,
            std::string& value) {
    const rocksdb::Status status = db_->Get(options, from, key, &value);
    if (status.IsNotFound()) return false;
    check(status);
    return true;
  }

  void iterate(rocksdb::ColumnFamilyHandle* over, std::string_view from, std::string_view end, const Visitor& visit) {
    const rocksdb::Slice bound(end);
    rocksdb::ReadOptions options;
    options.fill_cache = false;
    if (!end.empty()) options.iterate_upper_bound = &bound;
    const std::unique_ptr<rocksdb::Iterator> it(db_->NewIterator(options, over));
    it->Seek(from);
    while (it->Valid() && visit(it->key().ToStringView(), it->value().ToStringView())) it->Next();
    check(it->status());
  }

  /// A memtable takes keys in order several times faster than at random.
  static std::vector<const Changes::Entries::value_type*> sorted(const Changes::Entries& entries) {
    std::vector<const Changes::Entries::value_type*> order;
    order.reserve(entries.size());
    for (const auto& entry : entries) order.push_back(&entry);
    std::ranges::sort(order, {}, [](const auto* entry) { return std::string_view(entry->first); });
    return order;
  }

  void add(rocksdb::WriteBatch& batch, KeySpace key_space, const Changes::Entries::value_type& entry) {
    const auto& [key, value] = entry;
    check(value ? batch.Put(family(key_space), key, *value) : batch.Delete(family(key_space), key));
    if (!value) ++erased_[static_cast<std::size_t>(key_space)];
    if (key_space == KeySpace::records) value ? recent_.put(key, *value) : recent_.erase(key);
  }

  rocksdb::WriteBatch batch_of(const Changes& changes) {
    rocksdb::WriteBatch batch(changes.size_bytes());
    for (const KeySpace key_space : all_key_spaces) {
      for (const Changes::Entries::value_type* entry : sorted(changes.on(key_space))) add(batch, key_space, *entry);
    }
    return batch;
  }

  /// Writes the batch durably and, in the same write, empties the journal.
  void close_journal(rocksdb::WriteBatch& batch) {
    if (has_journal_) check(batch.DeleteRange(families_[journal_family], "", journal_end));
    write(batch, true);
    has_journal_ = false;
  }

  void write(rocksdb::WriteBatch& batch, bool sync) {
    rocksdb::WriteOptions options;
    options.disableWAL = durability_ == Durability::none;
    options.sync = sync && durability_ == Durability::synced;
    check(db_->Write(options, &batch));
    check(collector_.adjust(*db_, family(KeySpace::values), batch.GetDataSize()));
    sweeper_.sweep(*db_, batch.GetDataSize());
    batch.Clear();
  }

  std::uint64_t property(std::size_t index, const std::string& name) const {
    std::uint64_t value = 0;
    db_->GetIntProperty(families_[index], name, &value);
    return value;
  }

  /// True once a key space has lost half as many entries as it has left, which pays for rewriting those.
  bool has_much_garbage() const {
    return has_erased_range_ || std::ranges::any_of(all_key_spaces, [&](KeySpace key_space) {
             const auto index = static_cast<std::size_t>(key_space);
             return erased_[index] >= min_reclaimed_entries &&
                    erased_[index] >= property(index, rocksdb::DB::Properties::kEstimateNumKeys) / 2;
           });
  }

  rocksdb::Status compact() {
    rocksdb::Status status = db_->Flush({}, families_);
    for (std::size_t i = 0; i < families_.size() && status.ok(); ++i) {
      rocksdb::CompactRangeOptions options;
      options.canceled = &cancelled_;
      options.exclusive_manual_compaction = false;
      options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
      options.blob_garbage_collection_policy = rocksdb::BlobGarbageCollectionPolicy::kForce;
      options.blob_garbage_collection_age_cutoff =
          property(i, rocksdb::DB::Properties::kTotalBlobFileSize) <= max_rewritten_blob_bytes ? 1.0 : 0.25;
      status = db_->CompactRange(options, families_[i], nullptr, nullptr);
    }
    return status;
  }

  std::filesystem::path folder_;
  Durability durability_;
  RecordCache recent_;
  BlobCollector collector_;
  CacheSweeper sweeper_;
  std::unique_ptr<rocksdb::DB> db_;
  std::vector<rocksdb::ColumnFamilyHandle*> families_;
  rocksdb::ReadOptions checked_;
  rocksdb::ReadOptions unchecked_;
  bool has_journal_ = false;
  /// It is read-only, and what another process has spilled must not show.
  bool reads_journal_ = false;
  /// Entries erased from each key space since the last reclaim.
  std::array<std::uint64_t, all_key_spaces.size()> erased_{};
  bool has_erased_range_ = false;
  std::atomic<bool> cancelled_{false};
  std::future<rocksdb::Status> reclaiming_;
};

}  // namespace

std::unique_ptr<Store> open_rocks_store(const std::filesystem::path& folder, const RocksOptions& options) {
  auto store = std::make_unique<RocksStore>(folder, options);
  if (!options.is_read_only) store->roll_back();
  return std::make_unique<WriteBehindStore>(std::move(store));
}

}  // namespace detoast
