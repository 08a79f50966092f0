#include "connectors/kit/tables/open_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/joined.h"

namespace detoast {
namespace {

void check_unique_key(SinkDatabase& database, const TableDescription& table, const TableSchema& schema,
                      const std::vector<std::string>& key) {
  if (key.empty() || table.is_history || table.has_unique_key(key) == schema.has_unique_key()) return;
  if (schema.is_key_deferrable) {
    throw Error(ErrorKind::usage,
                fmt::format("the key of {} is deferrable, so two rows can share it for a while, which {} in the sink "
                            "does not allow",
                            schema.identity->label, label_of(table.name)),
                fmt::format("Make the sink's index on ({}) deferrable, or not unique", joined(key, ", ")));
  }
  throw Error(ErrorKind::usage,
              fmt::format("{} in the sink has no primary key or unique index on ({}), the source's key",
                          label_of(table.name), joined(key, ", ")),
              "If the source's key has changed, put the new one in place of the sink's old one, or drop the table "
              "there and use --create-tables. Otherwise run " +
                  database.key_index_sql(table, key));
}

}  // namespace

OpenTable::OpenTable(SinkDatabase& database, std::shared_ptr<const TableDescription> description,
                     const TableSchema& schema, const SinkNames& names) {
  const std::string label = label_of(description->name);
  RowLayout layout{
      .source_label = schema.identity->label, .finds_by_row = !schema.has_unique_key(), .values = schema.values};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const SinkColumn* const own = names[i] ? description->column(*names[i]) : nullptr;
    if (own == nullptr) continue;
    if (std::ranges::count(layout.columns, own->name, &ColumnSchema::name) > 0) {
      throw Error(ErrorKind::usage,
                  fmt::format("two columns of {} would go to {} of {} in the sink, which ignores case",
                              layout.source_label, own->name, label),
                  "Rename one, or leave it out with --exclude-column");
    }
    if (!own->is_nullable && !own->is_generated) required.push_back(cells.size());
    cells.push_back(i);
    layout.columns.emplace_back(schema.columns[i]).name = own->name;
  }
  std::vector<std::string> key;
  for (const std::size_t column : schema.key) {
    const auto found = std::ranges::find(cells, column);
    if (found == cells.end()) {
      throw Error(ErrorKind::usage,
                  fmt::format("{} in the sink has no column {}, which is in the key of {}", label,
                              schema.columns[column].name, layout.source_label),
                  "Add it again");
    }
    layout.key.push_back(static_cast<std::size_t>(found - cells.begin()));
    key.push_back(layout.columns[layout.key.back()].name);
  }
  check_unique_key(database, *description, schema, key);
  try {
    table = database.open(std::move(description), std::move(layout));
  } catch (const Refusal& refusal) {
    throw Error(
        ErrorKind::usage,
        fmt::format("{} in the sink cannot take the rows of {}: {}", label, schema.identity->label, refusal.cause()),
        refusal.fix());
  }
}

}  // namespace detoast
