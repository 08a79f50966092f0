#include "connectors/mysql/capture/backfill_requests.h"

#include <fmt/core.h>

#include "connectors/kit/backfill/requested_tables.h"
#include "connectors/kit/backfill/table_requests.h"
#include "connectors/mysql/values/json_keys.h"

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

void start(Connection& sql, const CaptureOptions& options, const BackfillRequest& request, CapturedTable& table) {
  const std::optional<TableDefinition> found = read_table(sql, table.name());
  if (found) table.has_key = !found->key.empty();
  const auto parse_keys = [&](const std::string& json) {
    return std::vector{requested_key(found.value(), json, options.settings->events.modes)};
  };
  start_backfill(request,
                 {.exists = found.has_value(),
                  .can_scan = found && table.has_key,
                  .is_in_table_sink = options.keeps_copy(),
                  .needs_state = table.stores_values(),
                  .read_again = [&](std::string order) { table.send_rows(false, std::move(order)); },
                  .key_signature = [&] { return found.value().key_signature(); },
                  .parse_keys = parse_keys},
                 table);
}

}  // namespace

std::vector<CapturedTable*> take_request(Connection& sql, const CaptureOptions& options, CapturedTables& tables,
                                         const BackfillRequest& request) {
  std::vector<CapturedTable*> found = requested_tables(tables, request.tables, options.address.database);
  for (CapturedTable* table : found) {
    if (!request.cancels) start(sql, options, request, *table);
    if (request.cancels && table->backfill.is_pending()) cancel_backfill(*table, false);
  }
  return found;
}

}  // namespace detoast::mysql
