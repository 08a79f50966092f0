#include "connectors/postgres/lookup/source_lookup.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/postgres/client/membership.h"
#include "connectors/postgres/client/visibility.h"
#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds catalog_lifetime{10};
constexpr std::size_t most_rows = 1024;

}  // namespace

void check_database(const Connection& connection, const DebeziumConfig* connector) {
  if (connector == nullptr || connector->database.empty() || connector->database == connection.database()) return;
  throw Error(ErrorKind::usage,
              fmt::format("--source is the database {}, and the connector's database.dbname is {}",
                          connection.database(), connector->database),
              "Point --source at the database that the connector reads");
}

const LookupTarget* SourceLookup::target_of(const TableName& name) {
  const std::string id = quote_name(name.schema) + '.' + quote_name(name.name);
  const auto known = targets_.find(id);
  if (known != targets_.end() && Clock::now() - known->second.read_at < catalog_lifetime) return &known->second;
  const std::optional<Oid> oid = find_relation(connection_->get(), name.schema, name.name);
  std::optional<CatalogTable> table = oid ? read_table(connection_->get(), *oid) : std::nullopt;
  if (!table) return nullptr;
  LookupTarget target{.table = std::move(*table), .read_at = Clock::now(), .connector = connector_.get()};
  Membership membership;
  if (!publication_.empty()) membership = read_membership(connection_->get(), target.table, publication_);
  target.row_filter = membership.row_filter;
  for (const CatalogColumn& column : target.table.columns) {
    if (!publication_.empty() && std::ranges::count(membership.columns, column.name) == 0) continue;
    target.types.emplace(column.name, types_.describe(connection_->get(), column.type, column.modifier));
  }
  return &(targets_[id] = std::move(target));
}

void SourceLookup::fetch(std::span<LookupRequest> requests, Arena& arena, std::size_t budget_bytes) {
  const TableName& table = requests.front().event->table;
  std::vector<LookupRequest*> pending;
  for (LookupRequest& request : requests.first(std::min(requests.size(), max_rows_))) {
    request.event->looked_up = {.tried = true};
    pending.push_back(&request);
  }
  // The catalog has said why it has no reading of such a table.
  if (const Event& first = *requests.front().event; first.schema == nullptr && first.topic.catalog == nullptr) return;
  try {
    if (const LookupTarget* target = target_of(table)) fetch_rows(*target, pending, arena, budget_bytes);
  } catch (const ServerError& error) {
    targets_.clear();
    if (error.is(insufficient_privilege)) {
      throw Error(
          ErrorKind::usage, fmt::format("cannot look up values in {}.{}: {}", table.schema, table.name, error.what()),
          fmt::format("Run GRANT SELECT ON {}.{} TO {}, with BYPASSRLS if it has row security, or use --no-lookup",
                      quote_name(table.schema), quote_name(table.name), quote_name(connection_->get().user())));
    }
    // A key that does not fit its column, or a table that has just changed, is a miss.
    if (error.is("22") || error.is("23") || error.is("42")) {
      if (!std::exchange(warned_, true)) log::warn(fmt::format("a lookup in {} failed: {}", table.label, error.what()));
      return;
    }
    connection_->close();
    for (LookupRequest* request : pending) request->event->looked_up = {};
    throw;
  }
}

void SourceLookup::fetch_rows(const LookupTarget& target, std::vector<LookupRequest*> pending, Arena& arena,
                              std::size_t budget_bytes) {
  const Clock::time_point deadline = Clock::now() + visibility_patience;
  for (std::chrono::milliseconds pause{2};; pause *= 2) {
    ask(target, pending, arena, budget_bytes);
    if (pending.empty()) return;
    const std::optional<std::uint32_t> xid = pending.front()->event->xid;
    if ((xid && xid == unseen_xid_) || Clock::now() + pause > deadline) {
      unseen_xid_ = xid;
      return;
    }
    stop_.sleep(pause);
  }
}

// Leaves in `pending` the requests whose transactions the query did not see.
void SourceLookup::ask(const LookupTarget& target, std::vector<LookupRequest*>& pending, Arena& arena,
                       std::size_t budget_bytes) {
  const LookupQuery query(target, pending);
  const std::vector<LookupRequest*>& asked = query.requests();
  pending.clear();
  if (asked.empty()) return;
  connection_->get().stream(query.sql(connection_->get().log_end_sql()), query.parameters());
  const std::size_t start_bytes = arena.used_bytes();
  std::size_t count = 0;
  for (; const std::optional<Result> row = connection_->get().next_row(); ++count) {
    if (count > 0 && arena.used_bytes() - start_bytes >= budget_bytes) {
      // Closing is the one way to end a query that cannot hit the next one instead.
      connection_->close();
      for (std::size_t i = count; i < asked.size(); ++i) asked[i]->event->looked_up.tried = false;
      break;
    }
    if (!LookupQuery::saw(*row, *asked.at(count))) {
      pending.push_back(asked[count]);
    } else if (!query.answer(*row, *asked[count], arena)) {
      for (auto& [id, known] : targets_) known.read_at = {};
    }
  }
  const std::size_t row_bytes = (arena.used_bytes() - start_bytes) / std::max<std::size_t>(count, 1);
  max_rows_ = std::clamp<std::size_t>(budget_bytes / 2 / (row_bytes + 1), 1, most_rows);
}

}  // namespace detoast::postgres
