// The part of a ChangeReader that follows statements.
#include <fmt/core.h>

#include <algorithm>

#include "connectors/mysql/capture/change_reader.h"
#include "connectors/mysql/capture/table_names.h"
#include "processor/base/log.h"
#include "processor/model/source.h"

namespace detoast::mysql {

// One that is gone again, or is unfit, would have the capture start again for ever.
void ChangeReader::look_for_new_tables(const std::vector<TableEffect>& effects) {
  for (const TableEffect& effect : effects) {
    QualifiedName name{effect.database, effect.table};
    for (std::string* part : {&name.schema, &name.name}) {
      if (server.setting("lower_case_table_names") == "1")
        std::ranges::transform(*part, part->begin(),
                               [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    }
    if (!(effect.creates || effect.replaces) || index.find(name.schema, name.name) != nullptr ||
        !is_chosen(name, options))
      continue;
    if (find_chosen_table(sql, server, name))
      throw NewPlan(fmt::format("starting again, for the new table {}", label_of(name)));
  }
}

void ChangeReader::add_statement(const Spool::Entry& entry, Batch& batch) {
  const std::vector<TableEffect> effects = watch.effects_of(entry.event);
  look_for_new_tables(effects);
  for (CapturedTable& table : tables) {
    std::optional<TableEffect> whole;
    bool is_gone = false;
    for (const TableEffect& effect : effects) {
      if (!watch.is_about(effect, table.name())) continue;
      (whole ? *whole : whole.emplace()).add(effect);
      is_gone = effect.drops;
    }
    if (!whole) continue;
    if (whole->truncates) {
      add_truncate(table, entry, batch);
    } else if (!whole->writes) {
      alterations.apply(table, *whole, is_gone, lsn_, batch);
    } else if (!skips_changes(table, entry.event.offset, batch)) {
      lose(table, "is logged as a statement, without its rows",
           "Find the session that sets binlog_format, and keep it at ROW", batch);
    }
  }
  if (std::ranges::any_of(effects, &TableEffect::writes)) {
    log::warn_once(
        "a session logs its writes as statements. If a trigger, a view or a function makes one of those change a "
        "captured table, that change is lost. Keep binlog_format at ROW");
  }
}

void ChangeReader::add_truncate(CapturedTable& table, const Spool::Entry& entry, Batch& batch) {
  if (skips_changes(table, entry.event.offset, batch)) return;
  const Position position{head.transactions - 1, std::uint64_t{entry.ordinal} << 32U | 1U};
  const std::uint64_t count = ++count_of(table);
  if (!is_new(table, position, count)) return;
  const TableSchema& schema = layouts.of_truncate(table, options.keeps_copy());
  Event& event = add_change(table, schema, position, count, place_in(batch, entry.event.offset), batch).event;
  event.op = Op::truncate;
  backfiller.see_truncate(table, event);
}

}  // namespace detoast::mysql
