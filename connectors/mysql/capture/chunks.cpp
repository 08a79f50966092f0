#include "connectors/mysql/capture/chunks.h"

#include <utility>

namespace detoast::mysql {
namespace {

class MysqlChunk final : public Chunk {
 public:
  MysqlChunk(TableScan its_scan, View view) : scan(std::move(its_scan)), view_(std::move(view)) {}

  const TableSchema& schema() const override { return scan.schema; }
  bool has_seen(const Event& event) const override { return view_.has_seen(*event.capture.log); }
  bool is_in_doubt() const override { return !view_.is_exact() || !scan.definition.has_transactions; }

  /// Returns false if the rows were too large to take them all.
  bool read_rows(Connection& sql, const std::string& query, std::size_t max_bytes) {
    std::vector<RawValue> values;
    sql.open_rows(query);
    for (Connection::Row row = sql.next_row(); !row.empty(); row = sql.next_row()) {
      if (size_bytes() >= max_bytes) return false;
      scan.take_row(row, arena(), values);
      // A key that differs only in case is another row's.
      if (kind == ChunkKind::range || keys.contains(scan.key_of(values))) append(values);
    }
    return true;
  }

  void read_range(Connection& sql, const ChunkOrder& order, std::size_t max_bytes) {
    ends_scan = true;
    until = order.scan.until.empty() ? scan.read_highest_key(sql) : order.scan.until;
    if (until.empty()) return;
    const bool is_whole = read_rows(sql, scan.select_range(order.scan.after, until, order.max_rows), max_bytes);
    if (rows() == 0) return;
    last_key = scan.key_parts(row(rows() - 1));
    ends_scan = (is_whole && rows() < order.max_rows) || last_key == until;
  }

  const TableScan scan;
  /// As the table's, when its window opened.
  std::uint64_t alterations = 0;

 private:
  View view_;
};

}  // namespace

std::int64_t now_us() { return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1); }

// The stream waits while a chunk is read.
Connection connect_reader(const Server& server) {
  Connection sql = server.connect();
  sql.query("SET lock_wait_timeout = 1");
  return sql;
}

TableScan scan_of(const CapturedTable& table, TableDefinition definition, const CaptureOptions& options) {
  return {table.identity, std::move(definition), table.note.image, [&](const std::string& column) {
            return options.settings->events.columns.is_read(table.identity.label, column);
          }};
}

ChunkAnswer::Kind OpenedTable::open(Connection& sql, const Server& server, const Coordinates& passed,
                                    const QualifiedName& name, std::optional<OpenedTable>& opened) {
  using Kind = ChunkAnswer::Kind;
  std::optional<View> view = View::open(sql, server, passed);
  if (!view) return Kind::unseen;
  Kind failure = Kind::unreadable;
  try {
    // InnoDB refuses a table that was rebuilt after the snapshot only when it reads a row.
    sql.query("SELECT 1 FROM " + sql_of(name) + " LIMIT 1");
    const Coordinates end = server.log_end(sql);
    if (std::optional<TableDefinition> definition = read_table(sql, name)) {
      opened = {std::move(*view), end, std::move(*definition)};
      return Kind::read;
    }
  } catch (const ServerError& error) {
    constexpr unsigned is_newer_than_snapshot = 1412;
    if (error.is_lock_timeout() || error.number() == is_newer_than_snapshot) failure = Kind::busy;
    if (failure != Kind::busy && !error.is_missing_table()) throw;
  }
  sql.query("ROLLBACK");
  return failure;
}

std::function<ChunkAnswer()> MysqlChunks::prepare_read(const BackfilledTable& table, ChunkOrder order,
                                                       std::size_t reader) {
  return [this, &table, order = std::move(order), &sql = readers_.at(reader), head = head_] {
    try {
      return on_source([&] {
        if (!sql) sql.emplace(connect_reader(server_));
        ChunkAnswer answer = read(*sql, static_cast<const CapturedTable&>(table), order, head);
        // Closing is the one way to end a query that cannot hit the next one instead.
        sql->has_rows_left() ? sql.reset() : void(sql->query("ROLLBACK"));
        return answer;
      });
    } catch (const Error&) {
      sql.reset();
      throw;
    }
  };
}

ChunkAnswer MysqlChunks::read(Connection& sql, const CapturedTable& table, const ChunkOrder& order,
                              const Place& head) const {
  using Kind = ChunkAnswer::Kind;
  std::optional<OpenedTable> opened;
  const Kind kind = OpenedTable::open(sql, server_, head.at, table.name(), opened);
  if (!opened) return {kind};
  if (order.kind != ChunkKind::look && opened->definition.key.empty()) return {Kind::unreadable};
  const std::string signature = opened->definition.key_signature();
  if (!order.signature.empty() && order.signature != signature) return {Kind::rekeyed};

  auto chunk =
      std::make_unique<MysqlChunk>(scan_of(table, std::move(opened->definition), options_), std::move(opened->view));
  chunk->kind = order.kind;
  chunk->signature = signature;
  chunk->time_us = now_us();
  chunk->keys = order.keys;
  chunk->estimated_rows =
      order.scan.has_begun() && table.estimated_rows > 0 ? table.estimated_rows : estimate_rows(sql, table.name());
  const TableScan& scan = chunk->scan;
  if (order.kind == ChunkKind::prune) chunk->absent = scan.find_absent(sql, order.sink_keys);
  if (order.kind == ChunkKind::range) chunk->read_range(sql, order, options_.chunk_bytes);
  if (order.kind == ChunkKind::keys && !chunk->read_rows(sql, scan.select_keys(order.keys), options_.chunk_bytes))
    return {Kind::too_large, std::move(chunk)};
  // A table without transactions is read as it is at that moment.
  if (!scan.definition.has_transactions) {
    opened->end = server_.log_end(sql);
  }
  chunk->high_watermark = head.lsn_of(opened->end);
  return {Kind::read, std::move(chunk)};
}

void MysqlChunks::open_window(const BackfilledTable& table, Chunk& chunk) {
  static_cast<MysqlChunk&>(chunk).alterations = static_cast<const CapturedTable&>(table).alterations;
}

bool MysqlChunks::is_current(const BackfilledTable& table, Chunk& chunk) {
  return static_cast<MysqlChunk&>(chunk).alterations == static_cast<const CapturedTable&>(table).alterations;
}

// No statement has altered the table in the window, so the chunk's definition is that of the position.
void MysqlChunks::close_window(BackfilledTable& table, const Chunk& chunk, Batch& batch) {
  auto& captured = static_cast<CapturedTable&>(table);
  if (std::exchange(captured.note.is_whole, true)) return;
  captured.note.known = static_cast<const MysqlChunk&>(chunk).scan.definition;
  captured.add_notes(batch, false);
}

}  // namespace detoast::mysql
