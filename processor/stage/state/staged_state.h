#pragma once

#include <string>
#include <string_view>

#include "processor/model/store.h"

namespace detoast {

/// The store as the pipeline sees it between two commits: writes are held in memory, and reads see them.
class StagedState {
 public:
  explicit StagedState(Store& store) : store_(store) {}

  bool get(KeySpace key_space, std::string_view key, std::string& value) {
    const Changes& newest = sealed_.empty() || changes_.has(key_space, key) ? changes_ : sealed_;
    return newest.get_over(store_, key_space, key, value);
  }

  void put(KeySpace key_space, std::string_view key, std::string_view value) { changes_.put(key_space, key, value); }
  void erase(KeySpace key_space, std::string_view key) { changes_.erase(key_space, key); }

  /// As Store::scan. It does not see the changes held in memory, so call it only when there are none in its range.
  /// The visitor may stage changes.
  void scan(std::string_view prefix, std::string_view from, const Store::Visitor& visit) {
    store_.scan(prefix, from, visit);
  }

  /// The changes held in memory.
  Changes& changes() { return changes_; }
  const Changes& changes() const { return changes_; }
  bool is_committed() const { return changes_.empty() && sealed_.empty() && !spilled_; }

  /// Moves the changes from memory to disk without committing them.
  void spill() {
    if (changes_.empty()) return;
    spilled_ = true;
    store_.spill(changes_);
    changes_.clear();
  }

  void commit() {
    seal();
    commit_sealed();
  }

  /// Sets the changes so far apart, to be committed without the later ones. Reads still see them. Until they are
  /// committed, nothing more may be sealed or spilled.
  void seal() { std::swap(changes_, sealed_); }
  Changes& sealed() { return sealed_; }

  void commit_sealed() {
    if (sealed_.empty() && !spilled_) return;
    store_.commit(sealed_);
    sealed_.clear();
    spilled_ = false;
  }

  /// For the sealed changes. See Store::begin_commit.
  void begin_commit() {
    if (sealed_.empty() && !spilled_) return;
    store_.begin_commit(sealed_);
    spilled_ = false;
  }
  bool end_commit(bool wait) { return store_.end_commit(wait); }

  void discard() {
    changes_.clear();
    sealed_.clear();
    if (spilled_) store_.roll_back();
    spilled_ = false;
  }

  void reclaim(bool wait) { store_.reclaim(wait); }

 private:
  Store& store_;
  Changes changes_;
  Changes sealed_;
  bool spilled_ = false;
};

}  // namespace detoast
