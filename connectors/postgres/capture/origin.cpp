#include "connectors/postgres/capture/origin.h"

#include <fmt/core.h>

#include "connectors/postgres/client/text_cursor.h"
#include "processor/base/bytes.h"

namespace detoast::postgres {
namespace {

/// Where the server's history left a timeline; zero if it was never on it. A line is "timeline<TAB>LSN<TAB>reason".
Lsn switch_point(Connection& replication, std::uint32_t current, std::uint32_t timeline) {
  const Result history = replication.query(fmt::format("TIMELINE_HISTORY {}", current));
  for (TextCursor cursor(history.text(0, 1)); !cursor.empty(); cursor.until("\n"), cursor.skip("\n")) {
    if (cursor.skip(fmt::format("{}\t", timeline))) return parse_lsn(cursor.until("\t\n"));
  }
  return {};
}

}  // namespace

Origin Origin::identify(Connection& replication) {
  const Result row = replication.query("IDENTIFY_SYSTEM");
  return {
      row.string(0, 0), static_cast<std::uint32_t>(row.integer(0, 1)), row.string(0, 3), {}, parse_lsn(row.text(0, 2))};
}

Origin Origin::parse(std::string_view bytes) {
  ByteReader reader(bytes, "the note of the source in the state");
  return {std::string(reader.text()), reader.varint32(), std::string(reader.text()), Oid{reader.varint32()}};
}

std::string Origin::serialize() const {
  std::string out;
  put_text(out, system_id);
  put_varint(out, timeline);
  put_text(out, database);
  put_varint(out, static_cast<std::uint32_t>(publication));
  return out;
}

std::string Origin::explain_break(const Origin& earlier, Lsn position, Connection& replication) const {
  if (system_id != earlier.system_id) {
    return fmt::format("the state was made from another Postgres cluster (system id {}, not {})", earlier.system_id,
                       system_id);
  }
  Lsn shared_until{};
  if (timeline == earlier.timeline) shared_until = end;
  if (timeline > earlier.timeline) shared_until = switch_point(replication, timeline, earlier.timeline);
  if (position <= shared_until) return {};
  return fmt::format("the state's position {} is not in the source's history, as after a restore or a failover",
                     to_string(position));
}

}  // namespace detoast::postgres
