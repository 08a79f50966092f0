#include "connectors/postgres/capture/backfill_requests.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kit/backfill/requested_tables.h"
#include "connectors/kit/backfill/table_requests.h"
#include "connectors/postgres/capture/scan_keys.h"
#include "connectors/postgres/client/table_search.h"
#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

void start(Connection& sql, const CaptureOptions& options, const BackfillRequest& request, CapturedTable& table) {
  const TableIdentity& identity = table.identity;
  const std::optional<CatalogTable> found =
      read_table(sql, find_relation(sql, identity.schema, identity.name).value_or(table.note.oid));
  const bool can_scan = found && options.can_scan(*found);
  const auto read_again = [&](std::string order) {
    table.can_scan = can_scan;
    table.read_again(std::move(order));
  };
  Types types;
  std::optional<TableScan> scan;
  if (can_scan && !request.keys.empty()) scan.emplace(sql, types, found.value(), identity, options);
  const auto keys_of = [&](const std::string& json) {
    const std::set<std::string> keys = parse_keys(sql, scan.value(), json);
    return std::vector(keys.begin(), keys.end());
  };
  start_backfill(request,
                 {.exists = found.has_value(),
                  .can_scan = can_scan,
                  .is_in_table_sink = table.copy.has_value(),
                  .read_again = read_again,
                  .key_signature = [&] { return key_signature(scan.value().table); },
                  .parse_keys = keys_of},
                 table);
}

void cancel(const BackfillRequest& request, CapturedTable& table) {
  if (!table.backfill.scan || !table.was_parked || !request.tables.empty())
    return cancel_backfill(table, table.was_parked);
  log::warn(fmt::format("the backfill of {} goes on, since it catches a parked table up. To cancel it too, name it",
                        table.identity.label));
}

}  // namespace

std::vector<CapturedTable*> take_request(Connection& sql, const CaptureOptions& options, CapturedTables& tables,
                                         const BackfillRequest& request) {
  std::vector<CapturedTable*> found = requested_tables(tables, request.tables, home_schema);
  for (CapturedTable* table : found) {
    if (table->is_parked) {
      if (!request.cancels) options.parking->release(table->identity.label);
    } else if (!request.cancels) {
      start(sql, options, request, *table);
    } else if (table->backfill.is_pending()) {
      cancel(request, *table);
    }
  }
  return found;
}

}  // namespace detoast::postgres
