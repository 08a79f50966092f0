#include "connectors/postgres/removals.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/capture/origin.h"
#include "connectors/postgres/capture/publication.h"
#include "connectors/postgres/capture/slot.h"

namespace detoast::postgres {
namespace {

using Shared = std::shared_ptr<Connection>;

// Which publication a slot is read with shows only while it is read, so any other may need it.
Removal publication_removal(const Shared& sql, const std::string& name, const std::string& slot) {
  const std::string drop = "DROP PUBLICATION " + quote_name(name);
  Removal removal{"the publication " + name};
  const Result others = sql->query(R"(
      SELECT slot_name FROM pg_replication_slots s LEFT JOIN pg_stat_activity a ON a.pid = s.active_pid
       WHERE s.database = current_database() AND plugin = 'pgoutput' AND slot_name <> $1
             AND (a.query LIKE 'START_REPLICATION%' AND strpos(a.query, $2) = 0) IS NOT TRUE)",
                                   {slot, name});
  if (others.rows() > 0) {
    removal.why_it_stays = fmt::format("the slot {} may be read with it. If not, run {}", others.text(0, 0), drop);
  } else {
    removal.remove = [sql, drop] { sql->query(drop); };
  }
  return removal;
}

}  // namespace

std::string ledger_entry(std::string_view kind, std::string_view system_id, const Connection& connection,
                         std::string_view name) {
  return fmt::format("{} {} {} {}", kind, system_id, quote_name(connection.database()), name);
}

std::vector<Removal> source_removals(const std::string& dsn, const std::string& slot, const std::set<std::string>& made,
                                     const StopFlag& stop) {
  const auto sql = std::make_shared<Connection>(dsn, Connection::Mode::sql, stop);
  const auto replication = std::make_shared<Connection>(dsn, Connection::Mode::replication, stop);
  const std::string system_id = Origin::identify(*replication).system_id;
  const std::string slot_entry = ledger_entry("slot", system_id, *sql, slot);
  const auto is_slot = [](const std::string& entry) { return entry.starts_with("slot "); };
  if (!made.contains(slot_entry) && std::ranges::any_of(made, is_slot)) {
    throw Error(ErrorKind::usage, "--source is not the database in which this pipeline made its slot",
                "Give it the one that capture reads");
  }

  std::vector<Removal> removals;
  if (read_slot(*sql, slot)) {
    Removal& removal = removals.emplace_back(Removal{"the slot " + slot});
    removal.why_it_stays = fmt::format(
        "this state has no note of having made it. It holds WAL until SELECT pg_drop_replication_slot('{}')", slot);
    if (made.contains(slot_entry)) {
      removal.remove = [sql, replication, slot, &stop] {
        claim_slot(*replication, slot, false, stop);
        sql->query("SELECT pg_drop_replication_slot($1)", {slot});
      };
    }
  }
  const std::string prefix = ledger_entry("publication", system_id, *sql, {});
  for (const std::string& entry : made) {
    if (!entry.starts_with(prefix)) continue;
    const std::string name = entry.substr(prefix.size());
    if (is_our_publication(*sql, name)) removals.push_back(publication_removal(sql, name, slot));
  }
  return removals;
}

std::vector<Removal> sink_removals(const std::string& dsn, const std::string& pipeline, const StopFlag& stop) {
  const auto sql = std::make_shared<Connection>(dsn, Connection::Mode::sql, stop);
  std::vector<Removal> removals;
  if (!find_relation(*sql, "detoast", "progress")) return removals;
  removals.push_back({"this pipeline's rows of detoast.progress in the sink",
                      [sql, pipeline] { sql->query("DELETE FROM detoast.progress WHERE pipeline = $1", {pipeline}); }});
  return removals;
}

}  // namespace detoast::postgres
