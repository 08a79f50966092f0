#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "processor/base/bytes.h"
#include "processor/model/event.h"
#include "processor/stage/state/keys.h"

namespace detoast {

/// XXH3-128 of a value.
struct ValueHash {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  static ValueHash of(std::string_view bytes);
  bool operator==(const ValueHash&) const = default;
};

/// What a row record knows about one column. A column that it knows nothing about has no entry.
struct StoredValue {
  /// The numbers are stored.
  enum class Kind : std::uint8_t {
    never_withheld = 0,  ///< NULL, or of a fixed width: no marker can stand for it.
    null = 1,            ///< NULL, in a column whose nulls count as markers.
    short_value = 2,     ///< In `bytes`.
    long_value = 3,      ///< Under a key of its own; `hash` and `size_bytes` identify it.
  };
  /// Longer values get their own key, so that a change to another column does not rewrite them.
  static constexpr std::size_t max_short_bytes = 256;

  ColumnId column{};
  Kind kind = Kind::never_withheld;
  Encoding encoding = Encoding::opaque;
  /// For a short value, its bytes. For a long one, its bytes if they are at hand.
  std::string_view bytes;
  ValueHash hash;
  std::uint64_t size_bytes = 0;
  /// The LSN of the event that taught it.
  Lsn lsn{};
  ReadPoint exact_from;

  /// An entry that views `bytes`.
  static StoredValue of(ColumnId column, std::string_view bytes, Encoding encoding);

  bool has_bytes() const { return kind == Kind::short_value || kind == Kind::long_value; }
  bool same_value(const StoredValue& other) const;
};

/// The latest values of one row, or what a deleted row leaves behind. Its views point into the bytes it was read from.
struct RowRecord {
  /// The highest LSN and commit time of the events that changed the record.
  Lsn lsn{};
  std::int64_t commit_time_us = 0;
  /// When the record of a deleted row was stored, by our own clock; zero for a live row.
  std::int64_t deleted_at_s = 0;
  /// The table's revision when the record was written.
  std::uint64_t revision = 0;
  /// Sorted by column.
  std::vector<StoredValue> values;

  bool is_deleted() const { return deleted_at_s != 0; }
  const StoredValue* find(ColumnId column) const;

  void read(ByteReader& reader);
  void append_to(std::string& out) const;
};

}  // namespace detoast
