#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "processor/base/string_map.h"

namespace detoast {

/// The two key spaces of a store.
enum class KeySpace : std::uint8_t {
  records,  ///< Small entries. The store detects damage to them.
  values,   ///< Long values. Their readers check a hash, so the store need not.
};
inline constexpr std::array<KeySpace, 2> all_key_spaces{KeySpace::records, KeySpace::values};

class Store;

/// A set of writes: the last value of each key, or nothing if the key is erased.
class Changes {
 public:
  using Entries = StringMap<std::optional<std::string>>;

  void put(KeySpace key_space, std::string_view key, std::string_view value) {
    set(key_space, key, std::string(value));
  }
  void erase(KeySpace key_space, std::string_view key) { set(key_space, key, std::nullopt); }
  const Entries& on(KeySpace key_space) const { return key_spaces_[static_cast<std::size_t>(key_space)]; }
  bool has(KeySpace key_space, std::string_view key) const { return on(key_space).contains(key); }
  /// As Store::get, once these are written to `store`.
  bool get_over(Store& store, KeySpace key_space, std::string_view key, std::string& value) const;

  bool empty() const { return size_bytes_ == 0; }
  /// The memory that the changes take.
  std::size_t size_bytes() const { return size_bytes_; }
  void clear();

 private:
  void set(KeySpace key_space, std::string_view key, std::optional<std::string> value);

  std::array<Entries, all_key_spaces.size()> key_spaces_;
  std::size_t size_bytes_ = 0;
};

/// The lowest key above all that start with `prefix`; empty if there is none.
std::string prefix_end(std::string_view prefix);

/// An ordered key-value store with one open transaction, which may be larger than memory. For one thread.
class Store {
 public:
  /// Returns false to end the scan. The views die when it returns. It must not write to the store.
  using Visitor = std::function<bool(std::string_view key, std::string_view value)>;

  virtual ~Store() = default;

  /// Reads see committed and spilled changes alike.
  virtual bool get(KeySpace key_space, std::string_view key, std::string& value) = 0;
  /// Visits, in byte order, the records whose keys start with `prefix` and are not below `from`.
  virtual void scan(std::string_view prefix, std::string_view from, const Visitor& visit) = 0;

  /// Adds changes to the open transaction. They are lost on roll_back(), on closing, and in a crash.
  virtual void spill(const Changes& changes) = 0;
  /// Makes these changes and all spilled ones permanent, atomically. They are on disk when it returns,
  /// unless the store was opened without that promise.
  virtual void commit(const Changes& changes) = 0;
  /// As commit(), but it may return sooner, and it empties `changes`. Reads see them at once.
  virtual void begin_commit(Changes& changes) {
    commit(changes);
    changes.clear();
  }
  /// True once that commit is permanent. If it failed, this throws, and so does every later write.
  virtual bool end_commit(bool /*wait*/) { return true; }
  virtual void roll_back() = 0;
  /// Makes these changes permanent, and leaves the open transaction open. None of their keys may be spilled.
  virtual void commit_apart(const Changes& changes) = 0;
  /// The same for erasing every key that starts with `prefix`, on both key spaces.
  virtual void erase_all(std::string_view prefix) = 0;

  /// Gives back the disk space of erased entries, if there are enough of them. Without `wait` it only starts to.
  virtual void reclaim(bool /*wait*/) {}
};

}  // namespace detoast
