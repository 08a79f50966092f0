#include "connectors/postgres/capture/origin.h"

#include <fmt/core.h>

#include "connectors/postgres/client/text_cursor.h"
#include "processor/base/bytes.h"

namespace detoast::postgres {

// A line of the history is "timeline<TAB>LSN<TAB>reason".
Lsn Origin::switch_point(const Origin& earlier, Connection& replication) const {
  if (system_id != earlier.system_id || timeline <= earlier.timeline) return {};
  const Result history = replication.query(fmt::format("TIMELINE_HISTORY {}", timeline));
  for (TextCursor cursor(history.text(0, 1)); !cursor.empty(); cursor.until("\n"), cursor.skip("\n")) {
    if (cursor.skip(fmt::format("{}\t", earlier.timeline))) return parse_lsn(cursor.until("\t\n"));
  }
  return {};
}

Origin Origin::identify(Connection& replication) {
  const Result row = replication.query("IDENTIFY_SYSTEM");
  return {row.string(0, 0),          static_cast<std::uint32_t>(row.integer(0, 1)),
          row.string(0, 3),          {},
          parse_lsn(row.text(0, 2)), replication.is_standby()};
}

Origin Origin::parse(std::string_view bytes) {
  ByteReader reader(bytes, "the note of the source in the state");
  return {std::string(reader.text()),
          reader.varint32(),
          std::string(reader.text()),
          Oid{reader.varint32()},
          {},
          !reader.empty()};
}

std::string Origin::serialize() const {
  std::string out;
  put_text(out, system_id);
  put_varint(out, timeline);
  put_text(out, database);
  put_varint(out, static_cast<std::uint32_t>(publication));
  if (is_standby) out += '\1';
  return out;
}

std::string Origin::explain_break(const Origin& earlier, Lsn position, Connection& replication) const {
  if (system_id != earlier.system_id) {
    return fmt::format("the state was made from another Postgres cluster (system id {}, not {})", earlier.system_id,
                       system_id);
  }
  if (position <= (timeline == earlier.timeline ? end : switch_point(earlier, replication))) return {};
  return fmt::format("the state's position {} is not in the source's history, as after a restore or a failover",
                     to_string(position));
}

}  // namespace detoast::postgres
