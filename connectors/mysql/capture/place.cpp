#include "connectors/mysql/capture/place.h"

namespace detoast::mysql {
namespace {

constexpr std::uint8_t place_version = 1;

}  // namespace

Place Place::parse(std::string_view bytes) {
  ByteReader reader(bytes, "the note of the place in the binlog");
  reader.expect_version(place_version);
  Place place{std::string(reader.text()), reader.signed_varint(), std::string(reader.text()), reader.varint(),
              Coordinates::read(reader),  reader.varint()};
  if (reader.u8() != 0) place.last = {Coordinates::read(reader), std::string(reader.text()), reader.signed_varint()};
  for (std::size_t left = reader.count(); left > 0; --left) {
    RowCounts& counts = place.begun[std::string(reader.text())];
    for (std::size_t tables = reader.count(); tables > 0; --tables) {
      std::uint64_t& rows = counts[std::string(reader.text())];
      rows = reader.varint();
    }
  }
  for (std::size_t left = reader.count(); left > 0; --left) {
    Coordinates& before = place.prepared[std::string(reader.text())];
    before = Coordinates::read(reader);
  }
  return place;
}

std::optional<Place> Place::of(const Progress& progress) {
  const auto note = progress.notes.find(note_name);
  return note == progress.notes.end() || !progress.checkpoint ? std::nullopt : std::optional(parse(note->second));
}

void Place::pass(const Transaction& transaction, bool is_landmark) {
  at.file = transaction.file;
  at.offset = transaction.start;
  if (is_landmark) last = {at, transaction.name(), transaction.time_us};
  if (transaction.ending == Transaction::End::xa_prepare) {
    prepared[transaction.xid] = at;
  } else if (transaction.ending != Transaction::End::commit) {
    prepared.erase(transaction.xid);
  }
  if (!begun.empty()) begun.erase(transaction.name());
  at.pass(transaction.gtid, transaction.file, transaction.end);
  ++transactions;
}

std::string Place::serialize() const {
  std::string out(1, static_cast<char>(place_version));
  put_text(out, server);
  put_signed_varint(out, server_started_at_s);
  put_text(out, epoch);
  put_varint(out, lsn_shift);
  at.append_to(out);
  put_varint(out, transactions);
  out += static_cast<char>(last.has_value());
  if (last) {
    last->before.append_to(out);
    put_text(out, last->name);
    put_signed_varint(out, last->time_us);
  }
  put_varint(out, begun.size());
  for (const auto& [name, counts] : begun) {
    put_text(out, name);
    put_varint(out, counts.size());
    for (const auto& [table, rows] : counts) {
      put_text(out, table);
      put_varint(out, rows);
    }
  }
  put_varint(out, prepared.size());
  for (const auto& [xid, before] : prepared) {
    put_text(out, xid);
    before.append_to(out);
  }
  return out;
}

}  // namespace detoast::mysql
