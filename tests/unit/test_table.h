#pragma once

#include <string>
#include <string_view>

#include "connectors/postgres/capture/table_layout.h"
#include "tests/unit/test_events.h"

namespace detoast {

/// The table public.docs, with the key `id` and the columns `n` and `body`, whose events have a schema.
class TestTable {
 public:
  TestTable() {
    const ColumnType number{
        .kind = ColumnType::Kind::integer, .bits = 32, .is_variable_length = false, .name = "int4", .id = 23};
    schema.identity = &identity;
    schema.columns = {
        {.name = "id", .type = number, .declared_type_id = 23, .is_nullable = false},
        {.name = "n", .type = number, .declared_type_id = 23},
        {.name = "body", .type = {.kind = ColumnType::Kind::text, .name = "text", .id = 25}, .declared_type_id = 25}};
    schema.set_key({"id"});
  }
  TestTable(const TestTable&) = delete;
  TestTable& operator=(const TestTable&) = delete;

  /// A row is its three values, where ? is withheld and - is NULL.
  using Values = std::array<std::string_view, 3>;

  Item change(Op op, const Values& row) {
    Item item;
    schema.describe(item.event);
    item.event.op = op;
    item.event.key = key(row[0]);
    add_cells(op == Op::remove ? item.event.old_cells : item.event.cells, row);
    return item;
  }

  Item key_change(std::string_view old_id, const Values& row) {
    Item item = change(Op::update, row);
    item.event.old_key = key(old_id);
    add_cells(item.event.old_cells, {old_id, "-", "-"});
    return item;
  }

  std::string_view key(std::string_view id) {
    return schema.make_key(arena_, [&](std::size_t) { return id; });
  }

  TableIdentity identity = identify_table("shop", "public", "docs");
  postgres::TableLayout schema;

 private:
  void add_cells(std::vector<Cell>& cells, const Values& row) const {
    for (const std::string_view value : row) {
      const Presence presence = value == "?" ? Presence::withheld : value == "-" ? Presence::null : Presence::present;
      schema.add_cell(cells, presence, presence == Presence::present ? value : "");
    }
  }

  Arena arena_;
};

}  // namespace detoast
