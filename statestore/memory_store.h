#pragma once

#include <array>
#include <map>
#include <optional>

#include "processor/model/store.h"

namespace detoast {

/// A store that lives in memory and has no bound on it, for tests and simulations.
class MemoryStore final : public Store {
 public:
  using Entries = std::map<std::string, std::string, std::less<>>;

  bool get(KeySpace key_space, std::string_view key, std::string& value) override;
  void scan(std::string_view prefix, std::string_view from, const Visitor& visit) override;
  void spill(const Changes& changes) override;
  void commit(const Changes& changes) override;
  void roll_back() override;
  void commit_apart(const Changes& changes) override;
  void erase_all(std::string_view prefix) override;

  const Entries& on(KeySpace key_space) const { return key_spaces_[static_cast<std::size_t>(key_space)]; }

 private:
  using Shelves = std::array<Entries, all_key_spaces.size()>;

  static void apply(const Changes& changes, Shelves& shelves);

  Shelves key_spaces_;
  /// The committed contents, while changes are spilled.
  std::optional<Shelves> committed_;
};

}  // namespace detoast
