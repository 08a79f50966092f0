#pragma once

#include <functional>
#include <string>
#include <vector>

#include "processor/stage/state/rows.h"
#include "processor/stage/state/tables.h"

namespace detoast {

/// Looks at a state without changing it.
class Inspection {
 public:
  struct Size {
    std::uint64_t rows = 0;
    /// Of the values, before compression.
    std::uint64_t bytes = 0;
  };
  struct Value {
    std::string column;
    std::string bytes;
    Encoding encoding;
    /// It is exact only for the events from here on.
    ReadPoint exact_from;
  };
  struct Verdict {
    std::uint64_t rows = 0;
    std::uint64_t long_values = 0;
    /// The store's key of each row that is damaged, up to a bound, and the count of those by table.
    std::vector<std::string> damaged_keys;
    std::map<std::string, std::uint64_t> damaged;
  };

  /// `scopes` are those besides the empty one.
  Inspection(Store& store, const std::vector<std::string>& scopes);

  /// A table has an entry for each scope that it is in.
  StringMap<Table>& tables() { return tables_.all(); }
  Size size_of(const Table& table);
  /// Nothing if the table has no such row.
  std::optional<std::vector<Value>> values_of(const Table& table, std::string_view key);
  /// Checks every row and hand-off.
  Verdict verify();
  /// False if the row or hand-off under this key of the store is damaged. Throws StoreUnavailable if it cannot tell.
  bool is_sound(std::string_view key);

 private:
  /// Takes away what is no longer true, and returns false if the row then does not count.
  bool is_live(const Table& table);
  void verify_under(const std::string& prefix, const std::string& label, Verdict& verdict);

  StagedState state_;
  Tables tables_;
  Rows rows_;
  Row row_;
  Arena arena_;
};

}  // namespace detoast
