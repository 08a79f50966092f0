#include "processor/model/store.h"

namespace detoast {

void Changes::set(KeySpace key_space, std::string_view key, std::optional<std::string> value) {
  Entries& entries = key_spaces_[static_cast<std::size_t>(key_space)];
  size_bytes_ += value ? value->size() : 0;
  const auto found = entries.find(key);
  if (found == entries.end()) {
    size_bytes_ += key.size() + entry_overhead_bytes;
    entries.emplace(key, std::move(value));
    return;
  }
  size_bytes_ -= found->second ? found->second->size() : 0;
  found->second = std::move(value);
}

bool Changes::get_over(Store& store, KeySpace key_space, std::string_view key, std::string& value) const {
  const Entries& entries = on(key_space);
  const auto found = entries.empty() ? entries.end() : entries.find(key);
  if (found == entries.end()) return store.get(key_space, key, value);
  const std::optional<std::string>& changed = found->second;
  if (changed) value = *changed;
  return changed.has_value();
}

void Changes::clear() {
  for (Entries& entries : key_spaces_) entries.clear();
  size_bytes_ = 0;
}

std::string prefix_end(std::string_view prefix) {
  std::string end(prefix);
  while (end.ends_with('\xFF')) end.pop_back();
  if (!end.empty()) ++end.back();
  return end;
}

}  // namespace detoast
