#include "connectors/mysql/capture/backfill_requests.h"

#include <fmt/core.h>

#include "connectors/kit/backfill/requested_tables.h"
#include "connectors/mysql/values/json_keys.h"
#include "processor/base/counted.h"
#include "processor/base/problems.h"

namespace detoast::mysql {
namespace {

std::string requested_key(const TableDefinition& definition, const std::string& json, const ValueModes& modes) {
  Arena arena;
  JsonIndex index;
  const JsonValue fields = index.parse(arena.copy(json));
  std::string key;
  for (const std::string& name : definition.key) {
    if (!fields[name].exists()) throw Error(ErrorKind::input, "it lacks " + name);
    put_text(key, cell_of_json(*definition.column(name), fields[name], modes, arena));
  }
  return key;
}

void want_keys(const TableDefinition& definition, const CaptureOptions& options, const BackfillRequest& request,
               CapturedTable& table) {
  Backfill& backfill = table.backfill;
  if (!backfill.is_pending() || backfill.signature.empty()) backfill.signature = definition.key_signature();
  std::size_t taken = 0;
  for (std::size_t i = 0; i < request.keys.size(); ++i) {
    try {
      backfill.want(requested_key(definition, request.keys[i], options.settings->events.modes), request.is_silent);
      ++taken;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      log::warn(fmt::format("key {} of a backfill request for {} is left out: {}", i + 1, table.identity.label,
                            error.what()));
    }
  }
  if (taken > 0) log::info(fmt::format("backfilling {} of {}", counted(taken, "key"), table.identity.label));
}

void start(Connection& sql, const CaptureOptions& options, const BackfillRequest& request, CapturedTable& table) {
  const std::string& label = table.identity.label;
  const std::optional<TableDefinition> found = read_table(sql, table.name());
  const bool is_whole = request.keys.empty() && !request.is_silent;
  if (found) table.has_key = !found->key.empty();
  Backfill& backfill = table.backfill;
  if (request.keys.empty() || !backfill.scan) backfill.rows_per_s = request.rows_per_s;
  if (found && options.keeps_copy() && is_whole && (request.prunes || !table.has_key)) {
    log::info(fmt::format("backfilling {}, and removing the rows that only the sink has", label));
    return table.send_rows(false, new_reading_order(true));
  }
  if (request.prunes && !options.keeps_copy()) log::warn_once("--prune has no effect, since the sink has no tables");
  if (!found || !table.has_key) return log::warn(label + " is gone or has no key, so it cannot be backfilled");
  if (!request.keys.empty()) return want_keys(*found, options, request, table);
  if (request.is_silent && !backfill.is_silent())
    return log::warn(
        fmt::format("a backfill is sending rows of {}, so the silent one is left out; ask again after it", label));
  if (request.is_silent && !table.stores_values())
    return log::warn(
        fmt::format("a silent backfill of {} has no effect, since the binlog withholds none of its values", label));
  backfill.start_scan(false, request.is_silent);
  log::info(fmt::format("backfilling {}{}", label, request.is_silent ? " into the state only" : ""));
}

void cancel(CapturedTable& table) {
  const std::string& label = table.identity.label;
  log::info(fmt::format("cancelled the backfill of {} after {}", label, counted(table.backfill.rows_read, "row")));
  if (table.backfill.scan && !table.backfill.scan->order.empty()) {
    problems::report(
        codes::values_may_differ, label,
        fmt::format(
            "the sink lacks changes of {} that the cancelled backfill was to bring. Run detoast backfill --prune",
            label));
  }
  table.backfill.cancel();
}

}  // namespace

std::vector<CapturedTable*> take_request(Connection& sql, const CaptureOptions& options, CapturedTables& tables,
                                         const BackfillRequest& request) {
  std::vector<CapturedTable*> found = requested_tables(tables, request.tables, options.address.database);
  for (CapturedTable* table : found) {
    if (!request.cancels) start(sql, options, request, *table);
    if (request.cancels && table->backfill.is_pending()) cancel(*table);
  }
  return found;
}

}  // namespace detoast::mysql
