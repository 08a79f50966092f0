#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "connectors/postgres/backfill/chunk.h"
#include "connectors/postgres/capture/options.h"

namespace detoast::postgres {

/// Which rows to read: `keys` or, if there are none, the next of `scan`.
struct ChunkOrder {
  const TableIdentity* table;
  /// The table to read if none has its name.
  Oid oid;
  std::string signature;
  Backfill::Scan scan;
  Backfill::Keys keys;
  std::size_t max_rows;
  /// Transactions that the stream has passed, and that the snapshot must see.
  std::vector<std::uint32_t> streamed;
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

/// Reads chunks, each in a short transaction of its own, and puts a high watermark into the log after each.
class ChunkReader {
 public:
  ChunkReader(const CaptureOptions& options, const StopFlag& stop) : options_(options), stop_(stop) {}

  ChunkAnswer read(const ChunkOrder& order);

 private:
  ChunkAnswer read_in_transaction(const ChunkOrder& order);
  bool read_rows(Chunk& chunk, const std::string& condition, const Names& parameters, std::size_t max_rows);
  void read_range(Chunk& chunk, const ChunkOrder& order);
  Connection& connection();

  const CaptureOptions& options_;
  const StopFlag& stop_;
  std::optional<Connection> connection_;
  Types types_;
};

}  // namespace detoast::postgres
