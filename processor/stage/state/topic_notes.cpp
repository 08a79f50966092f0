#include "processor/stage/state/topic_notes.h"

#include "detoast/error.h"

namespace detoast {
namespace {

constexpr std::uint8_t version = 2;

}  // namespace

bool CatalogNote::may_precede_change(const Event& event) const {
  if (suspect.empty()) return false;
  if (event.lsn != Lsn{} && !event.source.shares_lsns) return event.lsn < suspect_until;
  const std::int64_t time_us = event.commit_time_us != 0 ? event.commit_time_us : event.topic.produced_us;
  return time_us != 0 && time_us <= suspect_until_us;
}

void TopicNotes::read(ByteReader& reader) {
  if (reader.empty()) return;
  reader.expect_version(version);
  if (reader.u8() != 0) first_xid = reader.varint32();
  if (reader.u8() != 0) shared_key = reader.text();
  hole = {reader.varint(), reader.signed_varint()};
  source_table = reader.text();
  may_mix_tables = reader.u8() != 0;
  for (std::size_t left = reader.count(); left > 0; --left) {
    CatalogNote& note = catalog[std::string(reader.text())];
    note.fingerprint = reader.text();
    note.suspect.all = reader.u8() != 0;
    for (std::string& name : reader.texts()) note.suspect.names.insert(std::move(name));
    note.suspect_until = Lsn{reader.varint()};
    note.suspect_until_us = reader.signed_varint();
  }
}

void TopicNotes::append_to(std::string& out) const {
  if (!first_xid && !shared_key && hole.revision == 0 && source_table.empty() && catalog.empty()) return;
  out.push_back(static_cast<char>(version));
  out.push_back(static_cast<char>(first_xid.has_value()));
  if (first_xid) put_varint(out, *first_xid);
  out.push_back(static_cast<char>(shared_key.has_value()));
  if (shared_key) put_text(out, *shared_key);
  put_varint(out, hole.revision);
  put_signed_varint(out, hole.until);
  put_text(out, source_table);
  out.push_back(static_cast<char>(may_mix_tables));
  put_varint(out, catalog.size());
  for (const auto& [label, note] : catalog) {
    put_text(out, label);
    put_text(out, note.fingerprint);
    out.push_back(static_cast<char>(note.suspect.all));
    put_texts(out, note.suspect.names);
    put_varint(out, number(note.suspect_until));
    put_signed_varint(out, note.suspect_until_us);
  }
}

}  // namespace detoast
