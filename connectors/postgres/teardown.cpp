#include "connectors/postgres/teardown.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/capture/ledger_entry.h"
#include "connectors/postgres/capture/origin.h"
#include "connectors/postgres/capture/publication.h"
#include "connectors/postgres/capture/slot.h"

namespace detoast::postgres {
namespace {

using Shared = std::shared_ptr<Connection>;

// Which publication a slot is read with shows while it is read, and in the comments of our own. Any other may need it.
Removal publication_removal(const Shared& sql, const std::string& name, const std::string& slot) {
  const std::string drop = "DROP PUBLICATION " + quote_name(name);
  Removal removal{"the publication " + name};
  const Result others = sql->query(R"(
      SELECT slot_name, a.query LIKE 'START_REPLICATION%' AND strpos(a.query, '''"' || $2 || '"''') > 0
        FROM pg_replication_slots s LEFT JOIN pg_stat_activity a ON a.pid = s.active_pid
       WHERE s.database = current_database() AND plugin = 'pgoutput' AND slot_name <> $1
             AND (a.query LIKE 'START_REPLICATION%' AND strpos(a.query, $2) = 0) IS NOT TRUE)",
                                   {slot, name});
  std::map<std::string, bool> needs_it;
  const Result comments = sql->query("SELECT pubname, obj_description(oid, 'pg_publication') FROM pg_publication");
  for (int i = 0; i < comments.rows(); ++i) {
    for (const std::string& listed : slots_in_comment(comments.text(i, 1)))
      needs_it[listed] |= comments.text(i, 0) == name;
  }
  for (int i = 0; i < others.rows(); ++i) {
    if (!others.flag(i, 1) && !needs_it.try_emplace(others.string(i, 0), true).first->second) continue;
    removal.why_it_stays = fmt::format("the slot {} may be read with it. If not, run {}", others.text(i, 0), drop);
    return removal;
  }
  removal.remove = [sql, drop] { sql->query(drop); };
  return removal;
}

std::vector<Removal> source_removals(const std::string& dsn, const std::string& slot, const std::set<std::string>& made,
                                     const Progress& stored, const StopFlag& stop) {
  const auto sql = std::make_shared<Connection>(dsn, Connection::Mode::sql, stop);
  const auto replication = std::make_shared<Connection>(dsn, Connection::Mode::replication, stop);
  const std::string system_id = Origin::identify(*replication).system_id;
  const std::string slot_entry = ledger_entry("slot", system_id, *sql, slot);
  const auto is_slot = [](const std::string& entry) { return entry.starts_with("slot "); };
  if (!made.contains(slot_entry) && std::ranges::any_of(made, is_slot)) {
    throw Error(ErrorKind::usage, "--source is not the database in which this pipeline made its slot",
                "Give it the one that capture reads");
  }

  // The names may have been dropped and used again since.
  std::vector<Removal> removals;
  const Result found = sql->query(R"(
      SELECT coalesce(confirmed_flush_lsn, '0/0'), plugin = 'pgoutput' FROM pg_replication_slots
       WHERE slot_name = $1 AND database = current_database())",
                                  {slot});
  if (found.rows() > 0) {
    const bool is_ahead = stored.checkpoint && number(parse_lsn(found.text(0, 0))) > stored.checkpoint->major;
    Removal& removal = removals.emplace_back(Removal{"the slot " + slot});
    removal.why_it_stays = fmt::format(
        "{}. It holds WAL until SELECT pg_drop_replication_slot('{}')",
        made.contains(slot_entry) ? "it is ahead of this state, so another program has read or made it" : no_note,
        slot);
    if (made.contains(slot_entry) && found.flag(0, 1) && !is_ahead) {
      removal.remove = [sql, replication, slot, &stop] {
        claim_slot(*replication, slot, false, stop);
        sql->query("SELECT pg_drop_replication_slot($1)", {slot});
      };
    }
  }
  const bool keeps_slot = !removals.empty() && !removals[0].remove;
  const auto note = stored.notes.find(Origin::note_name);
  const Result publications = sql->query("SELECT oid, pubname FROM pg_publication");
  for (int i = 0; i < publications.rows(); ++i) {
    const std::string name = publications.string(i, 1);
    const bool is_made =
        made.contains(ledger_entry("publication", system_id, *sql, name)) && is_our_publication(*sql, name);
    if (note != stored.notes.end() ? Origin::parse(note->second).publication != publications.oid(i, 0) : !is_made)
      continue;
    removals.push_back(is_made ? publication_removal(sql, name, keeps_slot ? "" : slot)
                               : Removal{"the publication " + name, {}, no_note});
  }
  return removals;
}

}  // namespace

void find_source_removals(const std::string& slot, Teardown& teardown) {
  if (!teardown.can_reach("source", "the slot and the publication")) return;
  teardown.add(
      source_removals(teardown.arguments.text("source"), slot, teardown.made, teardown.read_progress(), teardown.stop));
}

}  // namespace detoast::postgres
