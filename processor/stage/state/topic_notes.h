#pragma once

#include <map>
#include <optional>
#include <string>

#include "processor/base/bytes.h"
#include "processor/model/column_set.h"
#include "processor/model/event.h"

namespace detoast {

/// What the state remembers of a table's last reading in the source's catalog.
struct CatalogNote {
  /// True if the event may be from before the last change to `suspect`, so that its values of those are not kept.
  bool may_precede_change(const Event& event) const;

  std::string fingerprint;
  /// They changed at some unknown point before this place in the log and this time.
  ColumnSet suspect;
  Lsn suspect_until{};
  std::int64_t suspect_until_us = 0;
};

/// The part of a table's record that only Debezium input has.
struct TopicNotes {
  /// Offsets that compaction may have emptied. It removes a record only for a later one of the same key, so the rows
  /// that it touched all have a record before the partition's end of that time.
  struct Hole {
    /// Rows of an earlier revision were stored before it; zero if there is none.
    std::uint64_t revision = 0;
    /// A row that has no record before this offset keeps its values.
    std::int64_t until = 0;
  };

  /// Reads nothing at the end of a record, since version 1 ends there.
  void read(ByteReader& reader);
  void append_to(std::string& out) const;

  /// The transaction of the first event, which no stored value is older than.
  std::optional<std::uint32_t> first_xid;
  /// The key's columns, if the events have proved that several rows share a key.
  std::optional<std::string> shared_key;
  Hole hole;
  /// For a topic of flattened rows: the table that these are of. Other tables on the topic get records of their own.
  std::string source_table;
  /// Some rows were stored before `source_table` was known.
  bool may_mix_tables = false;
  /// By the table's label in the catalog.
  std::map<std::string, CatalogNote, std::less<>> catalog;
};

}  // namespace detoast
