#include "connectors/postgres/capture/chunk_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/capture/scan_keys.h"
#include "connectors/postgres/client/visibility.h"

namespace detoast::postgres {

// The stream waits while a chunk is read, so no lock may hold that up.
void ChunkReader::adopt(Connection connection) {
  connection.query("SET lock_timeout = '100ms'; SET synchronous_commit = local");
  connection_ = std::move(connection);
}

Connection& ChunkReader::connection() {
  if (!connection_) adopt(options_.connect(Connection::Mode::sql, stop_));
  return connection_.value();
}

ChunkAnswer ChunkReader::read(const PostgresChunkOrder& order) {
  try {
    ChunkAnswer answer = read_in_transaction(order);
    const std::string end = connection_ ? "ROLLBACK;" : "";
    if (answer.kind == ChunkAnswer::Kind::read) {
      const Result mark =
          connection().query(fmt::format("{}SELECT CASE WHEN pg_is_in_recovery() THEN {} ELSE "
                                         "pg_logical_emit_message(true, 'detoast', 'backfill') END",
                                         end, connection().log_end_sql()));
      answer.chunk->high_watermark = parse_lsn(mark.text(0, 0));
    } else if (connection_) {
      connection_->query(end);
    }
    return answer;
  } catch (const ServerError& error) {
    connection_.reset();
    if (error.is(lock_not_available)) return {ChunkAnswer::Kind::busy};
    throw;
  } catch (const Error&) {
    connection_.reset();
    throw;
  }
}

ChunkAnswer ChunkReader::read_in_transaction(const PostgresChunkOrder& order) {
  Connection& sql = connection();
  const Result view = sql.query(fmt::format(R"(
      BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
      SELECT pg_current_snapshot(), {}, (extract(epoch FROM now()) * 1000000)::bigint)",
                                            sql.log_end_sql()));
  const auto is_seen = [&](std::uint32_t xid) { return is_visible(xid, view.text(0, 0)); };
  if (!std::ranges::all_of(order.streamed, is_seen)) return {ChunkAnswer::Kind::unseen};

  std::optional<CatalogTable> table =
      read_table(sql, find_relation(sql, order.table->schema, order.table->name).value_or(order.oid));
  const bool is_look = order.kind == ChunkKind::look;
  if (!table || (!is_look && !options_.can_scan(*table))) return {ChunkAnswer::Kind::unreadable};
  if (!order.signature.empty() && order.signature != key_signature(*table)) return {ChunkAnswer::Kind::rekeyed};
  types_.forget_enums();
  auto chunk = std::make_unique<PostgresChunk>(TableScan(sql, types_, std::move(*table), *order.table, options_));
  TableScan& scan = chunk->scan;
  if (is_look && !scan.membership.is_published) return {ChunkAnswer::Kind::unreadable};
  if (!is_look && (!scan.membership.is_published || scan.layout.key.empty())) {
    throw Error(ErrorKind::failed, fmt::format("the publication {} does not carry it", options_.publication),
                "Start capture again, which sees to that");
  }
  if (!is_look && !scan.lock(sql)) return {ChunkAnswer::Kind::busy};
  chunk->reading = {Fingerprint::of(scan.table, scan.membership), scan.membership.columns, parse_lsn(view.text(0, 1))};
  chunk->snapshot = view.text(0, 0);
  chunk->signature = key_signature(scan.table);
  chunk->small_means_inline = scan.small_means_inline();
  chunk->estimated_rows = scan.table.estimated_rows();
  chunk->time_us = view.integer(0, 2);

  chunk->kind = order.kind;
  if (is_look) chunk->digest = read_digests(sql, {&scan.table.oid, 1}, options_.publication)[scan.table.oid];
  if (order.kind == ChunkKind::prune) chunk->absent = find_absent(sql, scan, order.sink_keys);
  if (order.kind == ChunkKind::range) read_range(*chunk, order);
  if (order.kind != ChunkKind::keys) return {ChunkAnswer::Kind::read, std::move(chunk)};
  Names parameters;
  const std::string condition = has_one_of(scan, order.keys, parameters);
  chunk->keys = order.keys;
  const bool is_whole = read_rows(*chunk, condition, parameters, order.keys.size());
  return {is_whole ? ChunkAnswer::Kind::read : ChunkAnswer::Kind::too_large, std::move(chunk)};
}

void ChunkReader::read_range(PostgresChunk& chunk, const PostgresChunkOrder& order) {
  const TableScan& scan = chunk.scan;
  // Without statistics, the planner would sort the rest of the table for each chunk.
  connection().query("SET LOCAL enable_sort = off");
  chunk.ends_scan = true;
  chunk.until = order.scan.until;
  // Postgres withholds only what is out of line, and sends a value when it puts it there.
  if (order.scan.is_silent && scan.has_nothing_out_of_line) return;
  if (chunk.until.empty()) {
    const Result highest = connection().query(fmt::format("SELECT {} FROM ({} ORDER BY {} LIMIT 1) AS highest",
                                                          scan.key_list(), scan.select(), scan.key_list(" DESC")));
    if (highest.rows() == 0) return;
    for (int i = 0; i < highest.columns(); ++i) chunk.until.push_back(highest.string(0, i));
  }
  Names parameters;
  std::string condition = compare_key(scan, KeyRange::at_most, chunk.until, parameters);
  if (order.scan.has_begun()) condition += " AND " + compare_key(scan, KeyRange::above, order.scan.after, parameters);
  const bool is_whole = read_rows(chunk, condition + " ORDER BY " + scan.key_list(), parameters, order.max_rows);
  if (chunk.rows() == 0) return;
  chunk.last_key = scan.key_of(chunk.row(chunk.rows() - 1));
  chunk.ends_scan = (is_whole && chunk.rows() < order.max_rows) || chunk.last_key == chunk.until;
}

// Returns false if the rows were too large to take them all.
bool ChunkReader::read_rows(PostgresChunk& chunk, const std::string& condition, const Names& parameters,
                            std::size_t max_rows) {
  connection().stream(fmt::format("{} AND {} LIMIT {}", chunk.scan.select(), condition, max_rows), parameters);
  std::vector<RawValue> values;
  while (std::optional<Result> row = connection().next_row()) {
    if (chunk.size_bytes() >= options_.chunk_bytes) {
      // Closing is the one way to end a query that cannot hit the next one instead.
      connection_.reset();
      return false;
    }
    take_row(std::move(*row), chunk.arena(), values);
    chunk.append(values);
  }
  return true;
}

}  // namespace detoast::postgres
