#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "processor/base/arena.h"
#include "processor/stage/state/row_record.h"
#include "processor/stage/state/staged_state.h"

namespace detoast {

/// A record as loaded from the state. Change `record` freely and save it: Rows works out which long values to write.
struct Row {
  Row() = default;
  Row(const Row&) = delete;
  Row& operator=(const Row&) = delete;

  /// Decodes `bytes`.
  void parse();
  /// Makes this a row that the state does not have.
  void clear();

  std::string key;
  bool exists = false;
  RowRecord record;
  /// The stored form, which `record` views.
  std::string bytes;
  /// What follows the record in its stored form.
  std::string_view trailer;
  /// The long values that the state holds for this key, sorted by column.
  std::vector<StoredValue> long_values;
};

/// Reads and writes row records together with their long values.
class Rows {
 public:
  /// With `spill`, very long values are stored in pieces, and it is called after each to move that out of memory.
  explicit Rows(StagedState& state, std::function<void()> spill = {}) : state_(state), spill_(std::move(spill)) {}

  /// True if the value takes at most so much in the store.
  bool fits(std::string_view bytes, std::size_t max_bytes);

  /// Loads the record under `row.key`, or leaves an empty one.
  void load(Row& row);
  /// Long values that the state lacks must have their bytes at hand. Load the row again before saving it again.
  void save(const Row& row, std::string_view trailer = {});
  void erase(const Row& row);

  /// The bytes of one of the row's values. A long value is checked against its hash and lives in `arena`.
  std::string_view read(const Row& row, const StoredValue& value, Arena& arena);

 private:
  const std::string& pack(std::string_view bytes);
  void put_long_value(const std::string& key, std::string_view bytes);
  void erase_pieces(const Row& row, const StoredValue& value);
  bool read_long_value(const std::string& key, char* out, std::size_t size);

  StagedState& state_;
  std::function<void()> spill_;
  std::string buffer_;
};

}  // namespace detoast
