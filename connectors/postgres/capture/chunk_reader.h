#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "connectors/kit/backfill/chunk_source.h"
#include "connectors/postgres/capture/drift.h"
#include "connectors/postgres/capture/options.h"
#include "connectors/postgres/capture/table_scan.h"
#include "connectors/postgres/capture/table_watch.h"
#include "connectors/postgres/client/visibility.h"

namespace detoast::postgres {

struct PostgresChunk final : Chunk {
  explicit PostgresChunk(TableScan table_scan) : scan(std::move(table_scan)) {}

  const TableSchema& schema() const override { return scan.layout; }
  bool has_seen(const Event& event) const override { return is_visible(event.capture.xid, snapshot); }

  TableScan scan;
  CatalogReading reading;
  /// As pg_current_snapshot() prints it.
  std::string snapshot;
  /// The table's count of checks when the chunk was last known to be current.
  std::uint64_t checks = 0;
  /// For a look.
  TableDigest digest;
};

struct PostgresChunkOrder : ChunkOrder {
  const TableIdentity* table;
  /// The table to read if none has its name.
  Oid oid;
  /// Transactions that the stream has passed, and that the snapshot must see.
  std::vector<std::uint32_t> streamed;
};

/// Reads chunks, each in a short transaction of its own, and puts a high watermark into the log after each.
class ChunkReader {
 public:
  ChunkReader(const CaptureOptions& options, const StopFlag& stop) : options_(options), stop_(stop) {}

  /// Otherwise it connects by itself.
  void adopt(Connection connection);
  ChunkAnswer read(const PostgresChunkOrder& order);

 private:
  ChunkAnswer read_in_transaction(const PostgresChunkOrder& order);
  bool read_rows(PostgresChunk& chunk, const std::string& condition, const Names& parameters, std::size_t max_rows);
  void read_range(PostgresChunk& chunk, const PostgresChunkOrder& order);
  Connection& connection();

  const CaptureOptions& options_;
  const StopFlag& stop_;
  std::optional<Connection> connection_;
  Types types_;
};

}  // namespace detoast::postgres
