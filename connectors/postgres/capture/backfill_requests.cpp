#include "connectors/postgres/capture/backfill_requests.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kit/backfill/requested_tables.h"
#include "connectors/postgres/capture/scan_keys.h"
#include "connectors/postgres/client/table_search.h"
#include "processor/base/codes.h"
#include "processor/base/counted.h"
#include "processor/base/log.h"
#include "processor/base/problems.h"

namespace detoast::postgres {
namespace {

void want_keys(Connection& sql, const TableScan& scan, const BackfillRequest& request, Backfill& backfill) {
  const Names& keys = request.keys;
  if (!backfill.is_pending() || backfill.signature.empty()) backfill.signature = key_signature(scan.table);
  std::size_t taken = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    try {
      for (const std::string& key : parse_keys(sql, scan, keys[i])) backfill.want(key, request.is_silent);
      ++taken;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      log::warn(
          fmt::format("key {} of a backfill request for {} is left out: {}", i + 1, scan.table.label(), error.what()));
    }
  }
  if (taken > 0) log::info(fmt::format("backfilling {} of {}", counted(taken, "key"), scan.table.label()));
}

void start(Connection& sql, const CaptureOptions& options, const BackfillRequest& request, CapturedTable& table) {
  const TableIdentity& identity = table.identity;
  std::optional<CatalogTable> found =
      read_table(sql, find_relation(sql, identity.schema, identity.name).value_or(table.note.oid));
  const bool is_whole = request.keys.empty() && !request.is_silent;
  if (found && table.copy && is_whole && (request.prunes || !options.can_scan(*found))) {
    log::info(fmt::format("backfilling {}, and removing the rows that only the sink has", identity.label));
    table.can_scan = options.can_scan(*found);
    table.backfill.rows_per_s = request.rows_per_s;
    return table.read_again(new_reading_order(true));
  }
  if (request.prunes && !table.copy) log::warn_once("--prune has no effect, since the sink has no tables");
  if (!found || !options.can_scan(*found)) {
    return log::warn(fmt::format("{} is gone or has no key, so it cannot be backfilled", identity.label));
  }
  Backfill& backfill = table.backfill;
  if (request.is_silent && request.keys.empty() && !backfill.is_silent())
    return log::warn(fmt::format("a backfill is sending rows of {}, so the silent one is left out; ask again after it",
                                 identity.label));
  if (request.keys.empty() || !backfill.scan) backfill.rows_per_s = request.rows_per_s;
  if (request.keys.empty()) {
    backfill.start_scan(false, request.is_silent);
    return log::info(fmt::format("backfilling {}{}", identity.label, request.is_silent ? " into the state only" : ""));
  }
  Types types;
  want_keys(sql, TableScan(sql, types, std::move(*found), identity, options), request, backfill);
}

void cancel(const BackfillRequest& request, CapturedTable& table) {
  const std::string& label = table.identity.label;
  const std::optional<Backfill::Scan>& scan = table.backfill.scan;
  if (scan && table.was_parked && request.tables.empty())
    return log::warn(fmt::format(
        "the backfill of {} goes on, since it catches a parked table up. To cancel it too, name it", label));
  log::info(fmt::format("cancelled the backfill of {} after {}", label, counted(table.backfill.rows_read, "row")));
  if (scan && (table.was_parked || !scan->order.empty())) {
    problems::report(
        codes::values_may_differ, label,
        fmt::format("the sink lacks changes of {} that the cancelled backfill was to bring. Run detoast backfill, "
                    "with --prune for a table sink",
                    label));
  }
  table.backfill.cancel();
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
