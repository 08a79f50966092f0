#include "connectors/postgres/sink/row_statements.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/client/key_sql.h"
#include "processor/base/joined.h"

namespace detoast::postgres {
namespace {

constexpr Oid text_array_oid{1009};

std::string array_column(std::size_t index) { return fmt::format(R"("detoast {}")", index); }

/// Where the values of a statement for many rows come from, after `keyword`. Call it once they are all known.
std::string arrays_sql(const RowStatement& statement, std::string_view keyword) {
  if (!statement.takes_arrays) return {};
  Names arrays;
  Names columns;
  for (std::size_t i = 0; i < statement.values.size(); ++i) {
    arrays.push_back(fmt::format("${}", i + 1));
    columns.push_back(array_column(i));
  }
  return fmt::format(R"({} unnest({}) AS "detoast rows"({}))", keyword, joined(arrays, ", "), joined(columns, ", "));
}

}  // namespace

RowStatements::RowStatements(const Target& target, Names columns, std::vector<std::size_t> key)
    : target_(&target), columns_(std::move(columns)), key_(std::move(key)) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (!target.table.column(columns_[i])->is_generated) writable_.push_back(i);
  }
}

template <class Make>
RowStatement& RowStatements::find(const std::string& name, bool keeps_its_key, const Make& make) {
  if (const auto found = statements_.find(name); found != statements_.end()) return found->second;
  RowStatement& statement = statements_[name];
  statement.target = target_;
  statement.sql = make(statement);
  if (!keeps_its_key || !target_->ignores_order) return statement;

  for (std::size_t i = 0; i < key_.size(); ++i) {
    const auto is_part = [&](std::size_t value) { return value == key_[i] || value == columns_.size() + i; };
    const auto found = std::ranges::find_if(statement.values, is_part);
    if (found == statement.values.end()) return statement;
    statement.key_parameters.push_back(static_cast<std::size_t>(found - statement.values.begin()));
  }
  RowStatement& many = *(statement.for_many = std::make_unique<RowStatement>());
  many.target = target_;
  many.takes_arrays = true;
  many.sql = make(many);
  return statement;
}

std::string RowStatements::parameter(RowStatement& statement, std::size_t value) const {
  const Type& type = target_->types.at(columns_[value < columns_.size() ? value : key_[value - columns_.size()]]);
  const auto index = static_cast<std::size_t>(std::ranges::find(statement.values, value) - statement.values.begin());
  if (index == statement.values.size()) {
    statement.values.push_back(value);
    statement.types.push_back(statement.takes_arrays ? text_array_oid : Oid{type.id});
  }
  return statement.takes_arrays ? cast_to(type, array_column(index)) : fmt::format("${}", index + 1);
}

std::string RowStatements::match_sql(RowStatement& statement) const {
  std::vector<KeyPart> parts;
  for (const std::size_t column : key_) {
    const std::string& name = columns_[column];
    parts.push_back(
        key_part(target_->types.at(name), quote_name(name), parameter(statement, columns_.size() + parts.size())));
  }
  return key_equals(parts);
}

std::string RowStatements::update_sql(RowStatement& statement, const ColumnChoice& mask) const {
  Names changes;
  for (const std::size_t i : writable_) {
    if (mask[i] == column_written)
      changes.push_back(fmt::format("{} = {}", quote_name(columns_[i]), parameter(statement, i)));
  }
  // A column that is set to itself keeps its value where it lies.
  if (changes.empty()) changes.push_back(fmt::format("{0} = {0}", quote_name(columns_[writable_.back()])));
  const std::string match = match_sql(statement);
  return fmt::format("UPDATE {} SET {} {} WHERE {}", target_->table.from_sql(), joined(changes, ", "),
                     arrays_sql(statement, "FROM"), match);
}

std::string RowStatements::insert_sql(RowStatement& statement, std::string_view condition) const {
  const auto name = [&](std::size_t i) { return quote_name(columns_[i]); };
  Names changes;
  for (const std::size_t i : writable_) {
    if (std::ranges::count(key_, i) == 0) changes.push_back(fmt::format("{0} = excluded.{0}", name(i)));
  }
  const std::string values = joined(writable_, ", ", [&](std::size_t i) { return parameter(statement, i); });
  return fmt::format("INSERT INTO {} AS kept ({}) OVERRIDING SYSTEM VALUE SELECT {} {} {} ON CONFLICT ({}) DO {}",
                     target_->table.sql(), joined(writable_, ", ", name), values, arrays_sql(statement, "FROM"),
                     condition, joined(key_, ", ", name),
                     changes.empty() ? "NOTHING" : "UPDATE SET " + joined(changes, ", "));
}

RowStatement& RowStatements::upsert() {
  return find("upsert", true, [&](RowStatement& statement) { return insert_sql(statement, {}); });
}

RowStatement& RowStatements::remove() {
  return find("remove", true, [&](RowStatement& statement) {
    const std::string match = match_sql(statement);
    return fmt::format("DELETE FROM {} {} WHERE {}", target_->table.from_sql(), arrays_sql(statement, "USING"), match);
  });
}

RowStatement& RowStatements::probe() {
  return find("probe", false, [&](RowStatement& statement) {
    statement.needs_rows = true;
    return fmt::format("SELECT FROM {} WHERE {}", target_->table.from_sql(), match_sql(statement));
  });
}

RowStatement& RowStatements::update(const ColumnChoice& mask) {
  return find(mask, mask[key_[0]] == column_left_out, [&](RowStatement& statement) {
    statement.needs_rows = true;
    return update_sql(statement, mask);
  });
}

RowStatement& RowStatements::update_if_there(const ColumnChoice& mask) {
  return find('?' + mask, mask[key_[0]] == column_left_out,
              [&](RowStatement& statement) { return update_sql(statement, mask); });
}

RowStatement& RowStatements::update_or_insert(const ColumnChoice& mask) {
  return find('+' + mask, false, [&](RowStatement& statement) {
    const std::string update = update_sql(statement, mask);
    return fmt::format("WITH updated AS ({} RETURNING 1) {}", update,
                       insert_sql(statement, "WHERE NOT EXISTS (SELECT FROM updated)"));
  });
}

}  // namespace detoast::postgres
