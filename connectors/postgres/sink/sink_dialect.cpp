#include "connectors/postgres/sink/sink_dialect.h"

#include <fmt/core.h>

#include "processor/base/joined.h"

namespace detoast::postgres {
namespace {

/// Passes each value on as its text, which Postgres reads by the type of the sink's column.
class PostgresTableWriter final : public TableWriter {
 public:
  PostgresTableWriter(RowWriter& writer, RowStatements statements)
      : writer_(writer), statements_(std::move(statements)) {}

  void upsert(const Event& event) override { writer_.add({&statements_.upsert()}, values_of(event)); }
  void update(const Event& event, const ColumnChoice& columns, IfMissing if_missing) override {
    if (if_missing == IfMissing::skip) return writer_.add({&statements_.update_if_there(columns)}, values_of(event));
    RowStatement* const fallback = if_missing == IfMissing::insert ? &statements_.update_or_insert(columns) : nullptr;
    writer_.add({&statements_.update(columns), fallback}, values_of(event));
  }
  void remove(const Event& event) override { writer_.add({&statements_.remove()}, values_of(event)); }
  bool has_row(const Event& event) override { return writer_.finds(statements_.probe(), values_of(event)); }

  bool has_too_many_statements() const override { return statements_.size() > max_statements; }
  void drop_statements() override { statements_.clear(); }

 private:
  // Rows of many short columns can withhold them in any combination.
  static constexpr std::size_t max_statements = 512;

  std::span<const std::optional<std::string_view>> values_of(const Event& event) {
    values_.assign(event.schema->columns.size(), std::nullopt);
    for (std::size_t i = 0; i < event.cells.size(); ++i) {
      if (event.cells[i].has_value()) values_[i] = event.cells[i].bytes;
    }
    for (ByteReader key(event.old_key.value_or(event.key.value()), "a row's key"); !key.empty();)
      values_.emplace_back(key.text());
    return values_;
  }

  RowWriter& writer_;
  RowStatements statements_;
  std::vector<std::optional<std::string_view>> values_;
};

}  // namespace

SinkDialect::SinkDialect(Connection& connection, const SinkOptions& options, const CapturePlan& plan,
                         const StopFlag& stop)
    : connection_(connection),
      progress_(connection, plan),
      lock_(connection, progress_, plan.pipeline, stop),
      writer_(connection, lock_, stop),
      targets_(prepare_targets(connection, plan, options, progress_.read().notes)) {}

std::unique_ptr<TableWriter> SinkDialect::open(const TableSchema& schema) {
  Target& target = targets_.at(schema.identity->id);
  target.check(connection_, schema.columns, schema.key_names());
  Names names;
  for (const ColumnSchema& column : schema.columns) names.push_back(column.name);
  return std::make_unique<PostgresTableWriter>(writer_, RowStatements(target, std::move(names), schema.key));
}

// A DELETE, unlike a TRUNCATE, leaves readers their snapshot. One statement for all tables satisfies foreign keys
// between them.
void SinkDialect::empty_tables(std::span<const std::string> ids) {
  Names steps;
  for (const std::string& id : ids)
    steps.push_back(fmt::format("t{} AS (DELETE FROM {})", steps.size(), targets_.at(id).table.from_sql()));
  const std::string sql = fmt::format("WITH {} SELECT", joined(steps, ", "));
  RowStatement& statement = truncations_[sql];
  statement.sql = sql;
  statement.target = &targets_.at(ids.front());
  writer_.add({&statement}, {});
}

void SinkDialect::commit(const Notes& notes, const Checkpoint& position) {
  std::string sql;
  for (const auto& [name, bytes] : notes) sql += progress_.sql(Note{name, bytes});
  writer_.commit(position ? sql + progress_.sql(*position) : sql);
}

}  // namespace detoast::postgres
