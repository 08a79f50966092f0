#pragma once

#include "connectors/kit/backfill/chunk_source.h"
#include "connectors/mysql/capture/captured_table.h"
#include "connectors/mysql/capture/options.h"
#include "connectors/mysql/capture/place.h"
#include "connectors/mysql/catalog/table_scan.h"
#include "connectors/mysql/catalog/view.h"

namespace detoast::mysql {

/// A table in a snapshot. No statement can alter it until the session's transaction ends.
struct OpenedTable {
  /// Its kind is `read` if the table was opened. Otherwise no transaction is open.
  static ChunkAnswer::Kind open(Connection& sql, const Server& server, const Coordinates& passed,
                                const QualifiedName& name, std::optional<OpenedTable>& opened);

  View view;
  /// The snapshot has seen nothing after this, and nor has the definition.
  Coordinates end;
  TableDefinition definition;
};

/// Reads chunks between two places of the log, and writes nothing to the source.
class MysqlChunks final : public ChunkSource {
 public:
  /// All must outlive this. `head` is the end of the transaction that is being read.
  MysqlChunks(const Server& server, const CaptureOptions& options, const Place& head)
      : server_(server), options_(options), head_(head), readers_(options.readers) {}

  void see(const Event& /*event*/) override {}
  std::size_t open_readers(std::size_t wanted) override { return std::min(wanted, readers_.size()); }
  std::function<ChunkAnswer()> prepare_read(const BackfilledTable& table, ChunkOrder order,
                                            std::size_t reader) override;
  void open_window(const BackfilledTable& table, Chunk& chunk) override;
  bool is_current(const BackfilledTable& table, Chunk& chunk) override;
  void close_window(BackfilledTable& table, const Chunk& chunk, Batch& batch) override;

 private:
  ChunkAnswer read(Connection& sql, const CapturedTable& table, const ChunkOrder& order, const Place& head) const;

  const Server& server_;
  const CaptureOptions& options_;
  const Place& head_;
  std::vector<std::optional<Connection>> readers_;
};

/// A session for that, which does not wait long for a schema change.
Connection connect_reader(const Server& server);
TableScan scan_of(const CapturedTable& table, TableDefinition definition, const CaptureOptions& options);
std::int64_t now_us();

}  // namespace detoast::mysql
