#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/kit/backfill/backfill.h"
#include "connectors/kit/backfill/read_rows.h"
#include "processor/base/string_map.h"

namespace detoast {

enum class ChunkKind : std::uint8_t {
  range,  ///< The next rows of a scan.
  keys,   ///< The rows with the wanted keys.
  look,   ///< No rows, but the table's schema.
  prune,  ///< No rows, but which of some keys of the sink the table lacks.
};

/// Some rows of a table, as one snapshot saw them. The stream's changes that the snapshot did not see are applied to
/// them, so that at the high watermark they are the rows of that point in the log.
class Chunk {
 public:
  virtual ~Chunk() = default;

  virtual const TableSchema& schema() const = 0;
  /// True if the snapshot saw this change of the stream.
  virtual bool has_seen(const Event& event) const = 0;
  /// True if it may also have seen some of the others, up to the high watermark.
  virtual bool is_in_doubt() const { return false; }

  Arena& arena() { return arena_; }
  /// Its values must be in that arena.
  void append(std::span<const RawValue> row);
  std::size_t rows() const { return is_gone_.size(); }
  std::size_t size_bytes() const;
  std::span<const RawValue> row(std::size_t index) const;

  /// True if the event has the chunk's columns and key, in any order.
  bool fits(const Event& event) const;
  /// Applies a change that fits(), and fills what it withholds, in `arena`. Returns true if its row stays in the chunk.
  bool apply(Event& event, Arena& arena);
  /// True for a change that would do harm if the rows had it already.
  bool cannot_apply(const Event& event) const;
  /// Takes out the rows under the event's keys. Returns true if it had any.
  bool drop_rows(const Event& event);
  void truncate() { is_gone_.assign(rows(), true); }

  /// Adds its next events, which live as long as the chunk. Returns true once all have been added.
  bool add_rows(const CaptureFacts& facts, Batch& batch);

  /// When the snapshot was taken.
  std::int64_t time_us = 0;
  /// Every transaction that the snapshot saw commits before this.
  Lsn high_watermark{};
  /// As Backfill's, Event's and BackfilledTable's.
  std::string signature;
  bool small_means_inline = false;
  std::uint64_t estimated_rows = 0;
  /// The wanted keys that it answers.
  Backfill::Keys keys;
  /// For a range: its last key, the scan's, and whether the scan ends here.
  std::vector<std::string> last_key;
  std::vector<std::string> until;
  /// For a pruning: the keys to remove from the sink, and where the sink's next keys are.
  Backfill::Keys absent;
  std::vector<std::string> next_place;
  ChunkKind kind = ChunkKind::range;
  bool ends_scan = false;
  /// Its rows go only into the state.
  bool is_silent = false;

 private:
  std::size_t width() const { return schema().columns.size(); }
  void build_index();
  void fill(Cell& cell, RawValue& value, Arena& arena);

  Arena arena_;
  std::vector<RawValue> values_;
  std::vector<bool> is_gone_;
  /// Rows by their present key; made at the first change.
  std::optional<StringMap<std::size_t>> index_;
  std::size_t next_row_ = 0;
};

}  // namespace detoast
