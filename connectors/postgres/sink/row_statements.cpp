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

/// Values of such a type are equal only if they print alike, and an index can find them.
bool has_exact_equality(const Type& type) {
  using Kind = Type::Kind;
  return type.kind == Kind::integer || type.kind == Kind::uuid || type.kind == Kind::date ||
         type.kind == Kind::timestamp || type.kind == Kind::timestamptz || type.name == "text" ||
         type.name == "varchar";
}

}  // namespace

RowStatements::RowStatements(const SinkTable& table, bool can_gather)
    : table_(table),
      layout_(table.layout),
      catalog_(PostgresDescription::of(*table.description).catalog),
      writable_(table.writable),
      width_(layout_.columns.size()),
      whole_row_(layout_.columns.size(), column_written),
      can_gather_(can_gather && !layout_.finds_by_row) {
  for (const ColumnSchema& column : layout_.columns) {
    is_identity_.push_back(catalog_.column(column.name)->is_always_identity);
  }
  Names key;
  for (const std::size_t column : layout_.key) {
    key.push_back(layout_.columns[column].name);
    whole_row_[column] = column_left_out;
  }
  can_conflict_ = std::ranges::any_of(PostgresDescription::of(*table.description).conflict_keys,
                                      [&](const Names& other) { return std::ranges::is_permutation(other, key); });
}

bool RowStatements::sets_identity(ColumnChoice columns) const {
  return std::ranges::any_of(writable_, [&](std::size_t i) { return is_identity_[i] && columns[i] == column_written; });
}

template <class Make>
RowStatement& RowStatements::find(const std::string& name, bool keeps_its_key, const Make& make) {
  if (const auto found = statements_.find(name); found != statements_.end()) return found->second;
  RowStatement& statement = statements_[name];
  statement.table = &table_;
  statement.table_oid = static_cast<std::uint32_t>(catalog_.oid);
  statement.sql = make(statement);
  if (!keeps_its_key || !can_gather_) return statement;

  for (std::size_t i = 0; i < layout_.key.size(); ++i) {
    const auto is_part = [&](std::size_t value) { return value == layout_.key[i] || value == width_ + i; };
    const auto found = std::ranges::find_if(statement.values, is_part);
    if (found == statement.values.end()) return statement;
    statement.key_parameters.push_back(static_cast<std::size_t>(found - statement.values.begin()));
  }
  RowStatement& many = *(statement.for_many = std::make_unique<RowStatement>());
  many.table = &table_;
  many.takes_arrays = true;
  many.sql = make(many);
  return statement;
}

std::string RowStatements::nulls_of(const RowWrite& write) const {
  std::string nulls;
  for (std::size_t i = 0; layout_.finds_by_row && i < width_; ++i) nulls += write.values[width_ + i] ? 'v' : 'n';
  return nulls;
}

std::string RowStatements::parameter(RowStatement& statement, std::size_t value) const {
  const Type& type = table_.own(value < width_ ? value : layout_.match_column(value - width_)).type;
  const auto index = static_cast<std::size_t>(std::ranges::find(statement.values, value) - statement.values.begin());
  if (index == statement.values.size()) {
    statement.values.push_back(value);
    statement.types.push_back(statement.takes_arrays ? text_array_oid : Oid{type.id});
  }
  return statement.takes_arrays ? cast_to(type, array_column(index)) : fmt::format("${}", index + 1);
}

std::string RowStatements::key_sql(RowStatement& statement, Key key) const {
  std::vector<KeyPart> parts;
  for (const std::size_t column : layout_.key) {
    const std::size_t value = key == Key::old_one ? width_ + parts.size() : column;
    parts.push_back(key_part(table_.own(column).type, name_of(column), parameter(statement, value)));
  }
  return key_equals(parts);
}

// Some types have no equality, and that of others ignores a case or a scale.
std::string RowStatements::found_row_sql(RowStatement& statement, const RowWrite& write,
                                         std::string_view keyword) const {
  const auto compare = [&](std::size_t i) {
    if (!write.values[width_ + i]) return name_of(i) + "::text IS NULL";
    const std::string value = parameter(statement, width_ + i);
    if (has_exact_equality(table_.own(i).type)) return fmt::format("{} = {}", name_of(i), value);
    return fmt::format("{}::text = {}::{}::text", name_of(i), value, table_.own(i).type_sql);
  };
  return fmt::format(
      R"({} (SELECT tableoid, ctid FROM {} WHERE {} LIMIT 1) AS "detoast found"("detoast table", "detoast row")
                        WHERE kept.tableoid = "detoast table" AND kept.ctid = "detoast row")",
      keyword, catalog_.from_sql(), joined(writable_, " AND ", compare));
}

std::string RowStatements::identities_sql(RowStatement& statement, ColumnChoice columns) const {
  std::string sql = "true";
  for (const std::size_t i : writable_) {
    if (is_identity_[i] && columns[i] == column_written)
      sql += fmt::format(" AND {} = {}", name_of(i), parameter(statement, i));
  }
  return sql;
}

std::string RowStatements::update_sql(RowStatement& statement, const RowWrite& write, ColumnChoice columns,
                                      Key key) const {
  Names changes;
  std::string unchanged;
  for (const std::size_t i : writable_) {
    if (is_identity_[i]) continue;
    if (columns[i] == column_written) changes.push_back(fmt::format("{} = {}", name_of(i), parameter(statement, i)));
    unchanged = fmt::format("{0} = kept.{0}", name_of(i));
  }
  // A column that is set to itself keeps its value where it lies.
  if (changes.empty() && !unchanged.empty()) changes.push_back(unchanged);
  const std::string condition =
      layout_.finds_by_row ? "" : key_sql(statement, key) + " AND " + identities_sql(statement, columns);
  if (changes.empty() && !layout_.finds_by_row) {
    return fmt::format("SELECT FROM {} {} WHERE {}", catalog_.from_sql(), arrays_sql(statement, ","), condition);
  }
  return fmt::format("UPDATE {} AS kept SET {} {}", catalog_.from_sql(), joined(changes, ", "),
                     layout_.finds_by_row ? found_row_sql(statement, write, "FROM")
                                          : arrays_sql(statement, "FROM") + " WHERE " + condition);
}

std::string RowStatements::insert_sql(RowStatement& statement, std::string_view condition) const {
  const std::string values = joined(writable_, ", ", [&](std::size_t i) { return parameter(statement, i); });
  return fmt::format("INSERT INTO {} AS kept ({}) OVERRIDING SYSTEM VALUE SELECT {} {} {}", catalog_.sql(),
                     joined(writable_, ", ", [&](std::size_t i) { return name_of(i); }), values,
                     arrays_sql(statement, "FROM"), condition);
}

std::string RowStatements::conflict_sql() const {
  Names changes;
  for (const std::size_t i : writable_) {
    if (whole_row_[i] == column_written) changes.push_back(fmt::format("{0} = excluded.{0}", name_of(i)));
  }
  return fmt::format(" ON CONFLICT ({}) DO {}", joined(layout_.key, ", ", [&](std::size_t i) { return name_of(i); }),
                     changes.empty() ? "NOTHING" : "UPDATE SET " + joined(changes, ", "));
}

RowStatement& RowStatements::insert() {
  return find("insert", true, [&](RowStatement& statement) { return insert_sql(statement, {}); });
}

RowStatement& RowStatements::upsert() {
  return find("upsert", true, [&](RowStatement& statement) { return insert_sql(statement, conflict_sql()); });
}

RowStatement& RowStatements::insert_if_missing() {
  return find("if missing", false, [&](RowStatement& statement) {
    const std::string key = key_sql(statement, Key::new_one);
    return insert_sql(statement, fmt::format("WHERE NOT EXISTS (SELECT FROM {} WHERE {})", catalog_.from_sql(), key));
  });
}

RowStatement& RowStatements::update(const RowWrite& write, ColumnChoice columns, Key key, bool needs_row) {
  std::string name{needs_row ? '!' : '?', key == Key::old_one ? 'o' : 'n'};
  const bool keeps_its_key = !layout_.finds_by_row && columns[layout_.key[0]] == column_left_out;
  return find(name.append(columns) + nulls_of(write), keeps_its_key, [&](RowStatement& statement) {
    statement.needs_rows = needs_row;
    return update_sql(statement, write, columns, key);
  });
}

RowStatement& RowStatements::probe(ColumnChoice columns) {
  return find(std::string("probe").append(columns), false, [&](RowStatement& statement) {
    statement.needs_rows = true;
    const std::string key = key_sql(statement, Key::new_one);
    return fmt::format("SELECT FROM {} WHERE {} AND {}", catalog_.from_sql(), key, identities_sql(statement, columns));
  });
}

RowStatement& RowStatements::renumber(ColumnChoice columns, Key key) {
  return find(std::string(key == Key::old_one ? "old" : "new").append(columns), false, [&](RowStatement& statement) {
    Names names;
    Names values;
    for (const SinkColumn& column : table_.description->columns) {
      if (column.is_generated) continue;
      const auto i = static_cast<std::size_t>(std::ranges::find(layout_.columns, column.name, &ColumnSchema::name) -
                                              layout_.columns.begin());
      names.push_back(quote_name(column.name));
      values.push_back(i < width_ && columns[i] == column_written ? parameter(statement, i) : names.back());
    }
    const std::string match = key_sql(statement, key);
    return fmt::format(
        "WITH gone AS (DELETE FROM {} WHERE {} AND NOT ({}) RETURNING *) "
        "INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE SELECT {} FROM gone",
        catalog_.from_sql(), match, identities_sql(statement, columns), catalog_.sql(), joined(names, ", "),
        joined(values, ", "));
  });
}

RowStatement& RowStatements::update_or_insert(const RowWrite& write, ColumnChoice columns) {
  return find(std::string("+").append(columns) + nulls_of(write), false, [&](RowStatement& statement) {
    const std::string update = update_sql(statement, write, columns, Key::old_one);
    const std::string condition =
        "WHERE NOT EXISTS (SELECT FROM updated)" + (layout_.finds_by_row ? "" : conflict_sql());
    return fmt::format("WITH updated AS ({} RETURNING 1) {}", update, insert_sql(statement, condition));
  });
}

RowStatement& RowStatements::remove(const RowWrite& write) {
  return find("remove" + nulls_of(write), true, [&](RowStatement& statement) {
    const std::string start = fmt::format("DELETE FROM {} AS kept ", catalog_.from_sql());
    if (layout_.finds_by_row) return start + found_row_sql(statement, write, "USING");
    const std::string match = key_sql(statement, Key::old_one);
    return fmt::format("{}{} WHERE {}", start, arrays_sql(statement, "USING"), match);
  });
}

RowStatement& RowStatements::plain(std::string_view sql) {
  return find(std::string(sql), false, [&](RowStatement&) { return std::string(sql); });
}

RowStatement& RowStatements::evict(const UniqueIndex& index) {
  const std::string parts = index.columns.empty() ? index.parts_sql : joined(index.columns, ", ", quote_name);
  const std::string condition = index.condition_sql.empty() ? "true" : index.condition_sql;
  return find(fmt::format("evict {} {}", parts, condition), false, [&](RowStatement& statement) {
    const auto item = [&](std::size_t i) { return parameter(statement, i) + " AS " + name_of(i); };
    const std::string row = joined(writable_, ", ", item);
    return fmt::format(
        "DELETE FROM {0} WHERE ({1}) = (SELECT {1} FROM (SELECT {2}) AS fresh WHERE {3}) AND {3} AND NOT ({4})",
        catalog_.from_sql(), parts, row, condition, key_sql(statement, Key::old_one));
  });
}

}  // namespace detoast::postgres
