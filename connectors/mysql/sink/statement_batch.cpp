#include "connectors/mysql/sink/statement_batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/mysql/sink/sink_catalog.h"
#include "processor/base/codes.h"

namespace detoast::mysql {
namespace {

constexpr std::size_t packet_bytes = std::size_t{128} << 10U;
constexpr std::size_t max_list_rows = 512;
constexpr unsigned duplicate_entry = 1062;

Refusal refusal_of(const ServerError& error, const SinkTable& table) {
  if (error.is_outage()) throw ServerError(error);
  const std::string table_sql = sql_of(table.description->name);
  const std::string cause = fmt::format("{} in the sink refuses a change of {}. {}", label_of(table.description->name),
                                        table.layout.source_label, error.what());
  const auto refuse_table = [&](const std::string& fix) {
    throw Error(ErrorKind::usage, cause, fix).coded(codes::sink_refusal, table.layout.source_label);
  };
  if (error.is_access_denied())
    refuse_table(fmt::format("Run GRANT SELECT, INSERT, UPDATE, DELETE ON {} TO the user", table_sql));
  if (error.number() == 1146) refuse_table("Start again with --create-tables, which also fills it");
  if (error.number() == 1054) refuse_table("Add the column, or start again with --schema-changes add");
  if (error.number() != duplicate_entry)
    return Refusal(error.what(), Refusal::Reason::value,
                   table.description->column(error.column) != nullptr ? error.column : "");
  const MysqlDescription& description = MysqlDescription::of(*table.description);
  for (const std::size_t column : table.layout.key) {
    if (description.is_exact(table.own(column))) continue;
    return Refusal(fmt::format("A unique index has the row already, or takes two keys for one under the collation {}",
                               description.details.at(table.own(column).name).collation),
                   Refusal::Reason::duplicate, table.own(column).name,
                   "Give the column the collation utf8mb4_0900_bin, or on MariaDB utf8mb4_nopad_bin");
  }
  return Refusal("Another row has the same values in a unique index", Refusal::Reason::duplicate);
}

}  // namespace

void StatementBatch::refuse(const Sent& statement, Refusal refusal) {
  if (refusal_) return;
  refusal.table = statement.table;
  refusal.serial = statement.serial;
  refusal_ = std::move(refusal);
}

// The server would close the connection on a packet that is too large, at every try.
bool StatementBatch::make_room(const SinkTable& table, const RowWrite& write, std::size_t bytes) {
  constexpr std::size_t margin_bytes = 64;
  if (sql_.size() + bytes > std::min(packet_bytes, max_bytes_ / 2)) flush();
  if (bytes + margin_bytes <= max_bytes_) return !refusal_;
  await_sent();
  const std::span<const SqlValue> row = write.values.first(table.layout.columns.size());
  const auto largest =
      std::ranges::max_element(row, {}, [](const SqlValue& value) { return value.value_or("").size(); });
  refuse({&table, write.serial},
         Refusal(fmt::format("The row takes {} bytes, and the server's max_allowed_packet is {}", bytes, max_bytes_),
                 Refusal::Reason::value, table.own(static_cast<std::size_t>(largest - row.begin())).name,
                 "Run SET GLOBAL max_allowed_packet = 1073741824"));
  return false;
}

void StatementBatch::end_list() {
  if (list_ != nullptr) sql_ += std::exchange(list_, nullptr)->end;
}

void StatementBatch::add(const SinkTable& table, const RowWrite& write, std::string_view sql, bool needs_row) {
  if (!make_room(table, write, sql.size())) return;
  end_list();
  sql_.append(sql_.empty() ? "" : ";").append(sql);
  gathered_.push_back({&table, write.serial, needs_row});
}

void StatementBatch::add_row(const SinkTable& table, const RowWrite& write, const RowList& list, std::string_view row) {
  if (!make_room(table, write, list.start.size() + row.size() + list.end.size())) return;
  if (list_ == &list && ++rows_ <= max_list_rows) return void(sql_.append(",").append(row));
  end_list();
  sql_.append(sql_.empty() ? "" : ";").append(list.start).append(row);
  gathered_.push_back({&table, write.serial, false});
  list_ = &list;
  rows_ = 1;
}

void StatementBatch::await_sent() {
  for (const Sent& statement : std::exchange(sent_, {})) {
    try {
      if (connection_.take_count() == 0 && statement.needs_row)
        refuse(statement, Refusal("It did not find the row", Refusal::Reason::missing_row));
    } catch (const ServerError& error) {
      return refuse(statement, refusal_of(error, *statement.table));
    }
  }
}

void StatementBatch::flush() {
  if (gathered_.empty()) return;
  end_list();
  await_sent();
  if (!refusal_) {
    connection_.send(sql_);
    sent_.swap(gathered_);
  }
  gathered_.clear();
  sql_.clear();
  if (sql_.capacity() > 4 * packet_bytes) sql_.shrink_to_fit();
}

std::optional<Refusal> StatementBatch::finish() {
  flush();
  await_sent();
  return std::exchange(refusal_, std::nullopt);
}

}  // namespace detoast::mysql
