#include "connectors/kit/poll/polled_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kit/options/outbox_options.h"
#include "formats/offload/object_store.h"
#include "processor/base/joined.h"
#include "processor/model/name_pattern.h"

namespace detoast {
namespace {

PlannedTable describe_outbox(OutboxDatabase& database, const std::string& name) {
  std::optional<PlannedTable> table = database.describe(name);
  if (!table) {
    throw Error(ErrorKind::usage, fmt::format("the table {} does not exist, or the user has no right to it", name),
                "Check --table, which takes no pattern with --poll, and the database in --source");
  }
  if (table->primary_key.empty()) {
    throw Error(
        ErrorKind::usage,
        fmt::format("{} has no primary key, so a row that is sent cannot be found again", table->identity.label),
        "Give it one");
  }
  table->key = table->primary_key;
  return std::move(*table);
}

}  // namespace

PolledTable::PolledTable(OutboxDatabase& database, PlannedTable described, const Arguments& arguments)
    : database_(database), planned_(std::move(described)), schema_(planned_.schema()) {
  schema_.encoding = database.encoding();
  schema_.may_have_bad_bytes = database.may_have_bad_bytes();
  const TableIdentity& identity = planned_.identity;
  const bool deletes = arguments.choice("after-publish", {"mark", "delete"}) == 1;
  const std::optional<std::size_t> published = schema_.find_column("published");
  const auto is_flag = [](const ColumnType& type) {
    return type.kind == ColumnType::Kind::integer || type.kind == ColumnType::Kind::boolean ||
           type.kind == ColumnType::Kind::bits;
  };
  if (published ? !is_flag(schema_.columns[*published].type) : !deletes) {
    throw Error(ErrorKind::usage,
                fmt::format("{} has no integer or boolean column published to mark a row in", identity.label),
                "Add one that is NOT NULL DEFAULT 0, or have sent rows deleted with --after-publish delete");
  }
  if (published && schema_.columns[*published].is_nullable && schema_.columns[*published].default_sql.empty()) {
    caveat_ = {
        fmt::format("published of {} has no default, and a row in which it is NULL is never sent", identity.label),
        "Give it the default 0, or false"};
  }
  const auto quoted = [&](const std::string& column) { return database.quoted(column); };
  const std::string table = quoted(identity.schema) + '.' + quoted(identity.name);
  const std::string is_due = published ? fmt::format("{} = {}", quoted("published"), database.flag(false)) : "1 = 1";
  select_ = fmt::format("SELECT {} FROM {} WHERE {} ORDER BY {} LIMIT ",
                        joined(schema_.columns, ", ", [&](const ColumnSchema& column) { return quoted(column.name); }),
                        table, is_due, order_of(arguments));
  finish_ = deletes ? fmt::format("DELETE FROM {} WHERE ", table)
                    : fmt::format("UPDATE {} SET {} = {} WHERE ", table, quoted("published"), database.flag(true));
  key_list_ = joined(planned_.primary_key, ", ", quoted);
  check_rights(database, deletes);
}

// Eventuate's ids rise with time. Any other key that is no number may be a random one.
std::string PolledTable::order_of(const Arguments& arguments) const {
  std::vector<std::string_view> names(schema_.columns.size());
  std::ranges::transform(schema_.columns, names.begin(),
                         [](const ColumnSchema& column) { return std::string_view(column.name); });
  std::vector<std::size_t> order;
  for (const std::string& word : split_setting(arguments.text("poll-order"))) {
    const std::vector<std::size_t> found = NamePattern(word).select(names);
    if (found.size() != 1)
      throw Error(ErrorKind::usage,
                  fmt::format("--poll-order names {}, which is not one column of {}", word, planned_.identity.label));
    order.push_back(found.front());
  }
  const OutboxLayout layout = outbox_layout(arguments);
  const bool is_eventuate = layout == OutboxLayout::tram || layout == OutboxLayout::local;
  if (order.empty() && !is_eventuate && schema_.columns[schema_.key.at(0)].type.kind != ColumnType::Kind::integer) {
    throw Error(
        ErrorKind::usage,
        fmt::format("the primary key of {} is no number, so it may not show the rows' order", planned_.identity.label),
        "Name the columns that do with --poll-order, such as a serial or a creation time");
  }
  for (const std::size_t column : schema_.key) {
    if (std::ranges::count(order, column) == 0) order.push_back(column);
  }
  return joined(order, ", ", [&](std::size_t column) { return database_.quoted(names[column]); });
}

// Otherwise rows would go out, and again at each start.
void PolledTable::check_rights(OutboxDatabase& database, bool deletes) const {
  try {
    database.select(selection(0), [](auto) {});
    database.select("EXPLAIN " + finish_ + "1 = 0", [](auto) {});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::transient || error.kind() == ErrorKind::stopped) throw;
    throw Error(ErrorKind::usage, fmt::format("{} cannot be polled: {}", planned_.identity.label, error.cause()),
                fmt::format("Grant the user SELECT and {} on it and, if it has row security, BYPASSRLS",
                            deletes ? "DELETE" : "UPDATE"));
  }
}

std::string PolledTable::selection(std::size_t rows) const { return select_ + std::to_string(rows); }

std::string PolledTable::key_of(std::span<const std::optional<std::string_view>> row) const {
  const auto literal = [&](std::size_t i) { return database_.literal(schema_.columns[i].type, row[i].value_or("")); };
  return '(' + joined(schema_.key, ",", literal) + ')';
}

std::string PolledTable::finishing(const std::string& keys) const {
  return fmt::format("{}({}) IN ({})", finish_, key_list_, keys);
}

PolledTables::PolledTables(OutboxDatabase& database, const Arguments& arguments) {
  if (!arguments.has("table")) throw Error(ErrorKind::usage, "--poll needs --table", "Name the outbox with it");
  std::map<std::string, PlannedTable> by_id;
  std::string first_id;
  for (const std::string& name : arguments.texts("table")) {
    const PlannedTable table = describe_outbox(database, name);
    if (by_id.empty()) first_id = table.identity.id;
    by_id[table.identity.id] = table;
  }
  for (const auto& [id, table] : by_id) plan.tables.push_back(all.emplace_back(database, table, arguments).planned());
  // Its lock keeps every other pipeline from the first table, and the name stays when tables are added.
  const std::string identity = database.identity() + first_id;
  plan.pipeline = fmt::format("poll.{:.20}", sha256_hex(identity));
}

}  // namespace detoast
