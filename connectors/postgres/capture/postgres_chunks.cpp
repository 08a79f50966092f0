#include "connectors/postgres/capture/postgres_chunks.h"

#include <algorithm>

#include "connectors/postgres/capture/further_readers.h"

namespace detoast::postgres {

std::size_t PostgresChunks::open_readers(std::size_t wanted) {
  wanted = std::min(wanted, options_.readers);
  if (wanted <= tried_readers_) return readers_.size();
  tried_readers_ = wanted;
  for (Connection& connection : connect_further_readers(options_, wanted - readers_.size(), stop_))
    readers_.emplace_back(options_, stop_).adopt(std::move(connection));
  return readers_.size();
}

std::function<ChunkAnswer()> PostgresChunks::prepare_read(const BackfilledTable& table, ChunkOrder order,
                                                          std::size_t reader) {
  PostgresChunkOrder whole{std::move(order), &table.identity, static_cast<const CapturedTable&>(table).note.oid,
                           streamed_.xids()};
  return [this, reader, whole = std::move(whole)] { return readers_[reader].read(whole); };
}

void PostgresChunks::open_window(const BackfilledTable& table, Chunk& chunk) {
  streamed_.clear();
  static_cast<PostgresChunk&>(chunk).checks = static_cast<const CapturedTable&>(table).checks;
}

bool PostgresChunks::is_current(const BackfilledTable& table, Chunk& chunk) {
  const auto& captured = static_cast<const CapturedTable&>(table);
  auto& read = static_cast<PostgresChunk&>(chunk);
  if (captured.checks != read.checks && captured.note.fingerprint != read.reading.fingerprint) return false;
  read.checks = captured.checks;
  return true;
}

// The catalog is now known as of this point, so a change that it shows need not take the new values away later.
void PostgresChunks::close_window(BackfilledTable& table, const Chunk& chunk, Batch& batch) {
  auto& captured = static_cast<CapturedTable&>(table);
  const auto& read = static_cast<const PostgresChunk&>(chunk);
  TableNote& note = captured.note;
  note.oid = read.scan.table.oid;
  note.suspect_until = std::min(note.suspect_until, chunk.high_watermark);
  captured.add_note(
      batch, judge_relation(note, read.reading, read.reading.published_columns, false, chunk.high_watermark), false);
  if (chunk.kind == ChunkKind::look)
    copies_.see_look(captured, read.scan.table, read.scan.membership, read.digest, read.reading.lsn, batch);
}

}  // namespace detoast::postgres
