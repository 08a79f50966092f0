#pragma once

#include <functional>
#include <memory>

#include "connectors/kit/backfill/backfilled_table.h"
#include "connectors/kit/backfill/chunk.h"
#include "connectors/kit/sink_keys.h"

namespace detoast {

struct ChunkOrder {
  ChunkKind kind = ChunkKind::range;
  /// The keys hold only under this; empty if there are none yet.
  std::string signature;
  Backfill::Scan scan;
  Backfill::Keys keys;
  std::vector<PlainKey> sink_keys;
  std::size_t max_rows = 0;
};

struct ChunkAnswer {
  enum class Kind : std::uint8_t {
    read,
    unseen,      ///< A streamed transaction is not visible yet.
    busy,        ///< The table is locked, or was altered just now.
    too_large,   ///< Ask for fewer keys.
    rekeyed,     ///< The order's keys no longer hold.
    unreadable,  ///< The table is gone, or has no key.
  };

  Kind kind;
  /// Set for `read` and `too_large`.
  std::unique_ptr<Chunk> chunk;
};

/// What a database gives the Backfiller. The tables and the chunks that it gets back are its own.
class ChunkSource {
 public:
  virtual ~ChunkSource() = default;

  /// Told of every change that the stream passes.
  virtual void see(const Event& event) = 0;
  /// How many tables can be read at once, of the `wanted`. At least one can.
  virtual std::size_t open_readers(std::size_t /*wanted*/) { return 1; }
  /// Returns the reading itself, which runs on another thread while the stream stands still. It reads from a snapshot
  /// that sees every change so far, and then puts the high watermark into the log. Readings with
  /// different numbers for `reader` may run at once.
  virtual std::function<ChunkAnswer()> prepare_read(const BackfilledTable& table, ChunkOrder order,
                                                    std::size_t reader) = 0;

  /// A chunk of the table has been read, and the stream goes on.
  virtual void open_window(const BackfilledTable& table, Chunk& chunk) = 0;
  /// False if the stream has found the table altered since the chunk was read.
  virtual bool is_current(const BackfilledTable& table, Chunk& chunk) = 0;
  /// The stream is at the high watermark. It may add items that must precede the rows.
  virtual void close_window(BackfilledTable& table, const Chunk& chunk, Batch& batch) = 0;
};

}  // namespace detoast
