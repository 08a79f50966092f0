#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "processor/model/table_schema.h"

namespace detoast {

/// The last events of a pipeline, for other threads to look at. No loop ever waits for a reader: an event whose place
/// is being read just then is left out.
class Tap {
 public:
  static constexpr std::size_t size = 1024;
  static constexpr std::size_t max_key_bytes = 1024;
  static constexpr std::size_t max_value_bytes = 200;

  struct Column {
    std::string name;
    Fill fill = Fill::none;
    /// Its first bytes, if values are kept and it has one.
    std::optional<std::string> value;
    std::size_t size_bytes = 0;
  };

  struct Entry {
    /// Counts the events from one.
    std::uint64_t number = 0;
    std::int64_t commit_time_us = 0;
    Op op = Op::other;
    bool is_dead_letter = false;
    /// The key's parts are a database's texts, and not JSON.
    bool has_schema = false;
    std::string table;
    /// As an event has them. The key is empty if there is none, or it is too long.
    std::string key, key_columns;
    /// Without values, only those that were withheld.
    std::vector<Column> columns;
  };

  /// `see_schema` is called by the loop, once for each schema that events come with.
  Tap(bool keeps_values, std::function<void(const TableSchema&)> see_schema)
      : keeps_values_(keeps_values), see_schema_(std::move(see_schema)) {}

  bool keeps_values() const { return keeps_values_; }
  void add(const Event& event, bool is_dead_letter);
  /// Those that it still has after that number, in order.
  std::vector<Entry> after(std::uint64_t number);
  std::uint64_t newest() const { return newest_; }

 private:
  struct Slot {
    std::atomic_flag is_taken;
    Entry entry;
  };

  void fill(Entry& entry, const Event& event) const;

  const bool keeps_values_;
  const std::function<void(const TableSchema&)> see_schema_;
  std::atomic<std::uint64_t> newest_ = 0;
  std::vector<Slot> slots_{size};
};

}  // namespace detoast
