#include "sql/repair_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/capture/table_names.h"
#include "connectors/postgres/values/debezium_values.h"
#include "processor/bytes.h"
#include "processor/joined.h"
#include "sql/postgres/key_arrays.h"
#include "sql/selection.h"

namespace detoast::sql {
namespace {

/// By its exact name or else, since sinks often fold names, whatever its case.
const Column* find_column(const Table& table, const std::string& name) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  const Column* alike = nullptr;
  std::size_t alike_count = 0;
  for (const std::vector<Column>* columns : {&table.key, &table.columns}) {
    for (const Column& column : *columns) {
      if (column.name == name) return &column;
      if (!std::ranges::equal(column.name, name, {}, lower, lower)) continue;
      alike = &column;
      ++alike_count;
    }
  }
  return alike_count == 1 ? alike : nullptr;
}

std::string in_form(std::string_view text, const Column& from, ValueForm form) {
  const bool is_bytes = from.form == ValueForm::bytes;
  std::string value;
  if (form == ValueForm::bytes && !is_bytes) {
    append_hex(value = "\\x", text);
  } else if (form == ValueForm::text && is_bytes) {
    // Only binary.handling.mode=hex gives bytea the marker of a text.
    value = text.substr(2);
  } else if (form == ValueForm::text && from.cast.ends_with(".hstore")) {
    postgres::append_hstore_object(value, text);
  } else {
    value = text;
  }
  return value;
}

}  // namespace

RepairSource::RepairSource(const std::string& dsn, const std::vector<std::string>& mappings, Dialect& sink,
                           const DialectOptions& options)
    : source_(dsn, options),
      relations_(source_.relations()),
      sink_has_schemas_(dynamic_cast<PostgresDialect*>(&sink) != nullptr) {
  const std::vector<Relation> sink_relations = mappings.empty() ? std::vector<Relation>() : sink.relations();
  for (const std::string& mapping : mappings) {
    const auto [from_name, to_name] = postgres::split_mapping(mapping);
    const Relation from = require_table(relations_, from_name, source_.home_schema().first, "source");
    const Relation to = require_table(sink_relations, to_name, sink.home_schema().first, "sink");
    if (!mapped_.emplace(to.id, from).second) {
      throw Error(ErrorKind::usage, fmt::format("--map gives {} two sources", to.label()), "Keep one");
    }
  }
}

Origin RepairSource::origin_of(const Table& sink_table) {
  const std::string fix = fmt::format("Name its source with --map SCHEMA.TABLE={}", sink_table.label());
  std::vector<Relation> found;
  if (const auto mapped = mapped_.find(sink_table.id); mapped != mapped_.end()) {
    found.push_back(mapped->second);
  } else {
    // A guess among tables of one name could copy another table's values.
    std::ranges::copy_if(relations_, std::back_inserter(found), [&](const Relation& relation) {
      return relation.kind != Relation::Kind::other && relation.name == sink_table.name &&
             (!sink_has_schemas_ || relation.schema == sink_table.schema);
    });
  }
  if (found.size() != 1) {
    throw Error(ErrorKind::input,
                fmt::format("the source has {} table of that name", found.empty() ? "no" : "more than one"), fix);
  }

  Origin origin{source_.describe(found[0], Markers())};
  for (const Column& part : sink_table.key) {
    if (const Column* column = find_column(origin.table, part.name)) origin.key.push_back(*column);
  }
  const auto is_covered = [&](const Column& part) {
    return std::ranges::count(origin.key, part.name, &Column::name) > 0;
  };
  if (origin.key.size() != sink_table.key.size() || origin.table.key.empty() ||
      !std::ranges::all_of(origin.table.key, is_covered)) {
    throw Error(ErrorKind::input,
                fmt::format("its key ({}) is not that of {} in the source", joined(sink_table.key, ", ", &Column::name),
                            origin.table.label()),
                fix);
  }
  return origin;
}

const Column& RepairSource::column_of(const Origin& origin, const Column& sink_column) {
  if (const Column* column = find_column(origin.table, sink_column.name)) return *column;
  throw Error(ErrorKind::input,
              fmt::format("{} in the source has no column {}", origin.table.label(), sink_column.name),
              "Give the sink's column the source's name");
}

std::vector<Key> RepairSource::read(const Origin& origin, const Column& sink_column, std::span<const Key> keys,
                                    bool values, const std::function<void(Replacement)>& take) {
  const Column& column = column_of(origin, sink_column);
  const KeyArrays arrays(origin.key, keys);
  const std::string sql = fmt::format("SELECT given.n, {} FROM unnest({}) WITH ORDINALITY given({}, n) JOIN {} t ON {}",
                                      values ? "t." + column.sql : "NULL", arrays.arguments, arrays.names,
                                      origin.table.from_sql, arrays.condition);
  std::vector<bool> found(keys.size());
  try {
    source_.stream(origin.table, sql, arrays.parameters, [&](const postgres::Result& row) {
      const auto index = static_cast<std::size_t>(row.integer(0, 0) - 1);
      found.at(index) = true;
      take({keys[index],
            row.is_null(0, 1) ? std::nullopt : std::optional(in_form(row.text(0, 1), column, sink_column.form))});
    });
  } catch (const postgres::ServerError& error) {
    if (!error.is("22")) throw;
    throw Error(ErrorKind::input,
                fmt::format("its keys do not fit the types of {} in the source", origin.table.label()),
                "Give both keys the same types");
  }
  std::vector<Key> missing;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!found[i]) missing.push_back(keys[i]);
  }
  return missing;
}

}  // namespace detoast::sql
