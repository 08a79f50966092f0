#pragma once

// Stored values can stop being true with no row event: a column is rewritten, another takes its name, the table leaves
// the publication for a while. The catalog shows that it happened, but not where in the stream. These are plain
// functions over what the catalog showed.

#include <map>
#include <optional>
#include <set>
#include <string>

#include "connectors/postgres/client/membership.h"
#include "processor/model/column_set.h"
#include "processor/model/position.h"

namespace detoast::postgres {

/// The catalog's evidence about one table.
struct Fingerprint {
  struct Column {
    int number = 0;
    Oid type{};
    std::string xmin;
    std::string type_evidence;

    bool operator==(const Column&) const = default;
  };
  struct Leaf {
    Oid toast{};
    std::string attached_xmin;
    bool was_born_attached = false;

    bool operator==(const Leaf&) const = default;
  };

  static Fingerprint of(const CatalogTable& table, const Membership& membership);
  bool operator==(const Fingerprint&) const = default;

  /// What concerns all columns alike: the table's OID, its key, and its place in the publication.
  std::string table;
  Names key;
  std::map<std::string, Column> columns;
  int last_column = 0;
  std::map<Oid, Leaf> leaves;
  /// False if the table could have been unlogged for a while, which leaves the same traces as a rewrite.
  bool stays_logged = false;
};

/// The columns whose values may have changed from one fingerprint to the next. `names_are_current` says that the
/// stream's columns are today's, so that a new one has no earlier life in it.
ColumnSet compare(const Fingerprint& before, const Fingerprint& now, bool names_are_current);

/// What the state remembers about a captured table.
struct TableNote {
  std::string serialize() const;
  static TableNote parse(std::string_view bytes);

  bool snapshot_is_done = false;
  /// The table that last had the name.
  Oid oid{};
  Fingerprint fingerprint;
  /// Columns that changed at some unknown point before `suspect_until`. Until the stream is past that, any Relation
  /// message may be the one that follows the change.
  ColumnSet suspect;
  Lsn suspect_until{};
  /// The columns of the table's last Relation message.
  Names streamed_columns;
  /// Their values may once have changed with no event, so a copy of the table can hold old ones.
  ColumnSet drifted;
  /// As listing_of() gave it when the publication was last checked. Empty if that is not known.
  std::string listing;
};

/// Changes whenever another table takes the name, or the table may have left the publication for a while.
std::string listing_of(const CatalogTable& table, const Membership& membership);

/// The catalog as it was read when a Relation message came.
struct CatalogReading {
  /// Absent if the table is gone, or if the message's transaction was not yet visible.
  std::optional<Fingerprint> fingerprint;
  /// The columns that the stream carries today.
  Names published_columns;
  /// The WAL insert position after the reading.
  Lsn lsn{};
};

/// New names by old ones.
using Renames = std::map<std::string, std::string>;

struct StaleValues {
  ColumnSet columns;
  /// Values read from the table at or after this LSN are unaffected.
  Lsn spare_read_from{};
  /// Columns that keep their values under another name. `columns` has the new names.
  Renames renames;
  /// The catalog showed something new.
  bool is_newly_found = false;
};

/// Decides which stored values a Relation message takes away, and brings the note up to date. `columns` are the
/// message's, and `commit_lsn` is that of its transaction. A partition's columns may be `in_any_order`.
StaleValues judge_relation(TableNote& note, const CatalogReading& reading, const Names& columns, bool in_any_order,
                           Lsn commit_lsn);

}  // namespace detoast::postgres
