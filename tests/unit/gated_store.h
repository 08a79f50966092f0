#pragma once

#include <atomic>
#include <mutex>
#include <semaphore>

#include "detoast/error.h"
#include "statestore/memory_store.h"

namespace detoast {

/// A store in memory that can be read during a commit. Each commit takes one count of `gate` first.
class GatedStore final : public Store {
 public:
  bool get(KeySpace key_space, std::string_view key, std::string& value) override {
    const std::lock_guard lock(mutex_);
    return memory_.get(key_space, key, value);
  }
  void commit(const Changes& changes) override {
    if (!gate.try_acquire_for(std::chrono::seconds(60))) throw std::logic_error("the gate stayed shut");
    const std::lock_guard lock(mutex_);
    if (++commits == failing_commit) throw Error(ErrorKind::failed, "the fault");
    memory_.commit(changes);
  }
  void scan(std::string_view prefix, std::string_view from, const Visitor& visit) override {
    memory_.scan(prefix, from, visit);
  }
  void spill(const Changes& changes) override { memory_.spill(changes); }
  void roll_back() override { memory_.roll_back(); }
  void commit_apart(const Changes& changes) override { memory_.commit_apart(changes); }
  void erase_all(std::string_view prefix) override { memory_.erase_all(prefix); }

  std::counting_semaphore<> gate{0};
  std::atomic<std::uint64_t> commits = 0;
  std::uint64_t failing_commit = 0;

 private:
  std::mutex mutex_;
  MemoryStore memory_;
};

}  // namespace detoast
