#include "connectors/mysql/binlog/coordinates.h"

namespace detoast::mysql {

Coordinates Coordinates::read(ByteReader& reader) {
  Coordinates place{std::string(reader.text()), reader.varint()};
  place.follows_anonymous = reader.u8() != 0;
  place.has_all_gtids = reader.u8() != 0;
  const std::optional<GtidSet> set = GtidSet::parse(reader.text());
  if (!set) reader.fail();
  place.gtids = *set;
  return place;
}

void Coordinates::append_to(std::string& out) const {
  put_text(out, file);
  put_varint(out, offset);
  out += {static_cast<char>(follows_anonymous), static_cast<char>(has_all_gtids)};
  put_text(out, gtids.text());
}

std::string Coordinates::text() const {
  const std::string set = has_gtids() ? gtids.text() : "";
  return set.empty() ? file_text() : file.empty() ? set : file_text() + " (" + set + ')';
}

void Coordinates::pass(const Gtid& gtid, std::string_view its_file, std::uint64_t end) {
  file = its_file;
  offset = end;
  follows_anonymous = gtid.origin.empty();
  if (!follows_anonymous) gtids.add(gtid);
}

void Coordinates::move_on(std::string_view its_file, std::uint64_t end) {
  if (log_number(its_file, end) <= number()) return;
  file = its_file;
  offset = end;
}

}  // namespace detoast::mysql
