#include "connectors/postgres/sink/change_applier.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/flags.h"
#include "processor/joined.h"

namespace detoast::postgres {
namespace {

// Rows of many short columns can withhold them in any combination.
constexpr std::size_t max_statements_of_a_table = 512;

}  // namespace

RowStatements& ChangeApplier::statements_for(const TableLayout& layout) {
  return *layout.attached<RowStatements*>(this, [&] {
    std::string shape = layout.table->id + layout.key_columns;
    Names names;
    std::vector<SourceColumn> columns;
    for (const TableLayout::Column& column : layout.columns) {
      put_text(shape, column.name);
      put_varint(shape, static_cast<std::uint32_t>(column.oid));
      put_signed_varint(shape, column.type.modifier);
      names.push_back(column.name);
      columns.push_back({column.name, column.full_type_sql, column.type, !column.default_sql.empty()});
    }
    if (const auto found = statements_.find(shape); found != statements_.end()) return &found->second;

    Names key;
    for (const std::size_t column : layout.key) key.push_back(names[column]);
    // Whoever mends the sink after a refusal may rename what the earlier transactions need.
    transactions_.catch_up();
    transactions_.commit_whole_ones();
    Target& target = targets_.at(layout.table->id);
    target.check(connection_, columns, key);
    return &statements_.try_emplace(shape, target, std::move(names), layout.key).first->second;
  });
}

void ChangeApplier::apply(const Item& item) {
  const Event& event = item.event;
  const RowChange& change = RowChange::of(item);
  if (event.op == Op::truncate) return truncate(item);
  if (!event.key)
    throw Error(ErrorKind::input, fmt::format("a change of {} has no key to find its row by", event.table.label));
  RowStatements& statements = statements_for(*change.layout);
  if (statements.size() > max_statements_of_a_table) {
    transactions_.catch_up();
    statements.clear();
  }
  take_values(event, *change.layout);
  if (event.op == Op::remove) {
    writer_.add({&statements.remove()}, values_);
  } else {
    write_row(event, change, statements);
  }
  transactions_.wrote(item.within_transaction);
}

void ChangeApplier::take_values(const Event& event, const TableLayout& layout) {
  values_.assign(layout.columns.size(), std::nullopt);
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    if (event.cells[i].has_value()) values_[i] = event.cells[i].bytes;
  }
  for (ByteReader key(event.old_key.value_or(event.key.value()), "a row's key"); !key.empty();)
    values_.emplace_back(key.text());
}

void ChangeApplier::write_row(const Event& event, const RowChange& change, RowStatements& statements) {
  const bool is_whole = std::ranges::none_of(event.cells, &Cell::is_open);
  if (is_whole && event.op != Op::update) return writer_.add({&statements.upsert()}, values_);

  mask_.clear();
  for (const Cell& cell : event.cells) {
    // Where values have changed with no event, the one that had to be looked up is newer than the sink's.
    const bool has_drifted = change.layout->columns[mask_.size()].has_drifted;
    const bool is_written = cell.presence != Presence::withheld || (has_drifted && cell.fill == Fill::looked_up);
    mask_ += is_written ? RowStatements::written : RowStatements::left_out;
  }
  for (const std::size_t column : change.layout->key)
    mask_[column] = event.old_key ? RowStatements::written : RowStatements::left_out;
  if (is_whole) return writer_.add({&statements.update(mask_), &statements.update_or_insert(mask_)}, values_);

  transactions_.catch_up();
  // What the sink has under the key of an insert is another row.
  if (event.op == Op::update && writer_.finds(statements.probe(), values_))
    return writer_.add({&statements.update(mask_)}, values_);
  if (change.is_in_backfill) return;
  throw Error(ErrorKind::input,
              fmt::format("no value is known for {} of {}, and the sink has no row to keep it from",
                          flagged_columns(event, unresolved_flag), event.table.label),
              "To have the table read again, run detoast backfill");
}

// A DELETE, unlike a TRUNCATE, leaves readers their snapshot. One statement for all tables satisfies foreign keys
// between them.
void ChangeApplier::truncate(const Item& item) {
  truncated_.push_back(&targets_.at(std::string(item.event.table.id)));
  if (item.shares_position) return;
  Names steps;
  for (const Target* target : truncated_)
    steps.push_back(fmt::format("t{} AS (DELETE FROM {})", steps.size(), target->table.from_sql()));
  const std::string sql = fmt::format("WITH {} SELECT", joined(steps, ", "));
  RowStatement& statement = truncations_[sql];
  statement.sql = sql;
  statement.target = truncated_.front();
  truncated_.clear();
  writer_.add({&statement}, {});
  transactions_.wrote(item.within_transaction);
}

}  // namespace detoast::postgres
