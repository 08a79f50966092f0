#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "processor/model/store.h"

namespace detoast {

/// The records that were last read or written. A hit spares a search of RocksDB's memtables and files.
///
/// It fills one generation while it keeps the one before, so a record stays for as long as it is used once in each.
/// Any thread may use it.
class RecordCache {
 public:
  explicit RecordCache(std::size_t max_bytes) : generation_bytes_(max_bytes / 2) {}

  bool get(std::string_view key, std::string& value) {
    const std::lock_guard lock(mutex_);
    if (const auto found = young_.find(key); found != young_.end()) {
      value = found->second;
      return true;
    }
    const auto found = old_.find(key);
    if (found == old_.end()) return false;
    value = found->second;
    add(old_.extract(found));
    return true;
  }

  void put(std::string_view key, std::string_view value) {
    const std::lock_guard lock(mutex_);
    if (const auto found = young_.find(key); found != young_.end() && value.size() <= found->second.capacity()) {
      found->second = value;
      return;
    }
    remove(key);
    add(old_.extract(old_.emplace(key, value).first));
  }

  void erase(std::string_view key) {
    const std::lock_guard lock(mutex_);
    remove(key);
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    young_ = old_ = {};
    young_bytes_ = 0;
  }

 private:
  using Entries = StringMap<std::string>;

  void remove(std::string_view key) {
    for (Entries* entries : {&young_, &old_}) {
      if (const auto found = entries->find(key); found != entries->end()) entries->erase(found);
    }
  }

  void add(Entries::node_type entry) {
    young_bytes_ += entry_overhead_bytes + entry.key().size() + entry.mapped().capacity();
    young_.insert(std::move(entry));
    if (young_bytes_ <= generation_bytes_) return;
    old_.clear();
    std::swap(young_, old_);
    young_bytes_ = 0;
  }

  std::mutex mutex_;
  std::size_t generation_bytes_;
  /// With those that have since been erased.
  std::size_t young_bytes_ = 0;
  Entries young_;
  Entries old_;
};

}  // namespace detoast
