#include "connectors/mysql/capture/captured_table.h"

namespace detoast::mysql {
namespace {

constexpr std::uint8_t table_note_version = 1;

}  // namespace

TableNote TableNote::parse(std::string_view bytes) {
  ByteReader reader(bytes, "the note of a table in the state");
  reader.expect_version(table_note_version);
  return {TableDefinition::read(reader), reader.u8() != 0, reader.u8() != 0,
          RowImage{reader.u8()},         reader.u8() != 0, Lsn{reader.varint()}};
}

std::string TableNote::serialize() const {
  std::string out(1, static_cast<char>(table_note_version));
  known.append_to(out);
  out += {static_cast<char>(is_whole), static_cast<char>(is_gone), static_cast<char>(image),
          static_cast<char>(awaits_snapshot)};
  put_varint(out, number(needless_before));
  return out;
}

// The table's own note comes last. A start that finds it finds all that it led to.
std::vector<Note> CapturedTable::take_notes(Arena& arena) {
  std::vector<Note> notes = take_backfill_notes(arena);
  notes.push_back({arena.copy(std::string(table_note_prefix) + identity.id), arena.copy(note.serialize())});
  return notes;
}

void CapturedTable::add_notes(Batch& batch, bool within_transaction, const std::optional<Invalidation>& stale) {
  Arena& arena = batch.arena();
  if (stale) {
    Item& item = batch.add(Control{.kind = Control::Kind::invalidate, .table = identity.id, .invalidation = *stale});
    item.within_transaction = within_transaction;
    for (std::string_view& column : item.control->invalidation.columns) column = arena.copy(column);
  }
  for (const Note& saved : take_notes(arena)) batch.add(saved, within_transaction);
}

void CapturedTable::send_rows(bool is_initial, std::string order) {
  note.awaits_snapshot = !has_key;
  if (!has_key) return backfill.cancel();
  order.empty() ? backfill.start_scan(is_initial) : backfill.carry_out(std::move(order));
}

void CapturedTable::store_rows() {
  if (stores_values()) backfill.start_scan(backfill.scan && backfill.scan->is_initial, backfill.is_silent());
}

}  // namespace detoast::mysql
