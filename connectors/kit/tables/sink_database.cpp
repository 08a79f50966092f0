#include "connectors/kit/tables/sink_database.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/log.h"

namespace detoast {

std::vector<std::string> SinkDatabase::emptying_sql(std::span<const TableDescription* const> tables) {
  std::vector<std::string> sql;
  for (const TableDescription* table : tables) sql.push_back("DELETE FROM " + table_sql(table->name));
  return sql;
}

std::string SinkDatabase::column_renaming_sql(const TableDescription& table, const std::string& from,
                                              const std::string& to) {
  return fmt::format("ALTER TABLE {} RENAME COLUMN {} TO {}", table_sql(table.name), quoted(from), quoted(to));
}

std::string SinkDatabase::column_drop_sql(const TableDescription& table, const std::string& column) {
  return fmt::format("ALTER TABLE {} DROP COLUMN {}", table_sql(table.name), quoted(column));
}

void SinkDatabase::check_new_table(const QualifiedName& /*table*/, const TableSchema& schema) {
  for (std::size_t i = 0; i < schema.columns.size(); ++i) column_for(schema, i);
}

QualifiedName as_written(const TablePattern& text, std::string_view home_schema) {
  const std::vector<QualifiedName> names = text.readings(home_schema);
  if (names.empty())
    throw Error(ErrorKind::usage, "the right side of a --map has too many dots", "Put the name in double quotes");
  const auto is_as_written = [&](const QualifiedName& name) {
    return text.text().ends_with(name.name) && (text.text() == name.name || text.text().starts_with(name.schema));
  };
  const auto found = std::ranges::find_if(names, is_as_written);
  return found != names.end() ? *found : names.front();
}

void await_other_writer(std::optional<Task>& waiting, const StopFlag& stop) {
  log::warn_once("another process of this pipeline is writing to the sink; waiting for it to end");
  if (!waiting) waiting.emplace(TaskState{TaskState::Kind::standby, "the sink"});
  stop.sleep(std::chrono::milliseconds(200));
}

}  // namespace detoast
