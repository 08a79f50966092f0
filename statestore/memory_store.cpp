#include "statestore/memory_store.h"

#include <algorithm>

namespace detoast {

bool MemoryStore::get(KeySpace key_space, std::string_view key, std::string& value) {
  const auto found = on(key_space).find(key);
  if (found == on(key_space).end()) return false;
  value = found->second;
  return true;
}

void MemoryStore::scan(std::string_view prefix, std::string_view from, const Visitor& visit) {
  const Entries& records = on(KeySpace::records);
  for (auto it = records.lower_bound(std::max(prefix, from)); it != records.end(); ++it) {
    if (!it->first.starts_with(prefix) || !visit(it->first, it->second)) return;
  }
}

void MemoryStore::spill(const Changes& changes) {
  if (!committed_) committed_ = key_spaces_;
  apply(changes, key_spaces_);
}

void MemoryStore::commit(const Changes& changes) {
  apply(changes, key_spaces_);
  committed_.reset();
}

void MemoryStore::roll_back() {
  if (committed_) key_spaces_ = std::move(*committed_);
  committed_.reset();
}

void MemoryStore::commit_apart(const Changes& changes) {
  apply(changes, key_spaces_);
  if (committed_) apply(changes, *committed_);
}

void MemoryStore::erase_all(std::string_view prefix) {
  const auto erase_in = [&](Shelves& shelves) {
    for (Entries& entries : shelves) std::erase_if(entries, [&](const auto& e) { return e.first.starts_with(prefix); });
  };
  erase_in(key_spaces_);
  if (committed_) erase_in(*committed_);
}

void MemoryStore::apply(const Changes& changes, Shelves& shelves) {
  for (const KeySpace key_space : all_key_spaces) {
    Entries& entries = shelves[static_cast<std::size_t>(key_space)];
    for (const auto& [key, value] : changes.on(key_space)) {
      if (value) {
        entries[key] = *value;
      } else {
        entries.erase(key);
      }
    }
  }
}

}  // namespace detoast
