#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "detoast/error.h"

namespace detoast {

/// SQL's NULL.
struct Null {
  bool operator==(const Null&) const = default;
};

/// A value that Postgres left out because the update did not change it: pgoutput's 'u'.
struct Withheld {
  bool operator==(const Withheld&) const = default;
};

/// One column of a row. A value is any bytes, in whichever encoding the reader uses for all of the column's values.
struct Field {
  std::string name;
  std::variant<Null, Withheld, std::string> value;
};

/// One change to one table.
struct Change {
  enum class Kind : std::uint8_t { snapshot_row, insert, update, remove, truncate };

  Kind kind = Kind::insert;
  /// Any text that tells the table from the others, such as "public.orders".
  std::string table;
  /// The values of the row's key columns. Only a truncate has none.
  std::vector<std::string> key;
  /// The key before an update, if that changed it.
  std::vector<std::string> old_key;
  /// Every column of the new row, in the table's order. Deletes and truncates need none.
  std::vector<Field> row;
};

struct EnricherOptions {
  /// Created if it is missing. Only one Enricher can have it open.
  std::filesystem::path state_folder;
  /// Kept in the folder, which then refuses any other.
  std::string pipeline = "default";
  /// Bounds the caches and the uncommitted changes, which go to disk beyond it. At least 16 MiB.
  std::size_t memory_bytes = std::size_t{128} << 20U;
};

/// detoast's stage, for a program that has its own reader and sink. Give it every change of a table once, in commit
/// order. To lose nothing in a crash: make the sink durable, then commit(), then acknowledge the source, and after a
/// restart resume reading at position(). It is for one thread at a time. Every function can throw Error; after one that
/// is not ErrorKind::usage, only roll_back() works.
class Enricher {
 public:
  explicit Enricher(const EnricherOptions& options);
  Enricher(Enricher&&) noexcept;
  Enricher& operator=(Enricher&&) noexcept;
  /// What has not been committed is lost.
  ~Enricher();

  /// Replaces each withheld value of the row with the one that the row had, and remembers the others. A value that is
  /// not known stays Withheld; it never becomes Null. Returns true if the row is whole.
  bool apply(Change& change);

  /// Makes all that was applied durable, together with the reader's position, which is any bytes.
  void commit(std::string_view position);
  /// Returns to the last commit.
  void roll_back();
  /// The position of the last commit; empty if there has been none.
  const std::string& position() const;

  /// Drops a table's values as of the next commit. Call it when they may have changed with no event, as by
  /// ALTER COLUMN TYPE.
  void forget(std::string_view table);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace detoast
