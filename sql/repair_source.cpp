#include "sql/repair_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/lookup/source_lookup.h"
#include "connectors/postgres/values/debezium_values.h"
#include "formats/debezium/config/shown_part.h"
#include "processor/base/bytes.h"
#include "processor/base/joined.h"
#include "sql/postgres/key_match.h"
#include "sql/selection.h"

namespace detoast::sql {
namespace {

/// Nothing if it cannot be told what the connector would have sent.
std::optional<std::string> in_form(std::string_view text, const Column& from, ValueForm form, const ShownPart& shown) {
  const bool is_bytes = from.form == ValueForm::bytes;
  std::string value;
  if (form == ValueForm::text && is_bytes) {
    // Only binary.handling.mode=hex gives bytea the marker of a text.
    value = text.substr(2);
  } else if (form == ValueForm::text && from.cast.ends_with(".hstore")) {
    postgres::append_hstore_object(value, text);
  } else if (is_bytes && !shown.shows_all()) {
    decode_hex(text.substr(2), value);
  } else {
    value = text;
  }
  const bool is_cut_bytes = is_bytes && form != ValueForm::text && !shown.shows_all();
  std::optional<std::string> part = is_cut_bytes ? shown.shown_bytes(value) : shown.shown_text(value);
  if (!part || !(is_cut_bytes || (form == ValueForm::bytes && !is_bytes))) return part;
  append_hex(value = "\\x", *part);
  return value;
}

}  // namespace

RepairSource::RepairSource(const std::string& dsn, const std::vector<std::string>& mappings, Dialect& sink,
                           const DialectOptions& options, std::shared_ptr<const DebeziumConfig> connector)
    : source_(dsn, options),
      relations_(source_.relations()),
      sink_has_schemas_(dynamic_cast<PostgresDialect*>(&sink) != nullptr),
      connector_(std::move(connector)) {
  postgres::check_database(source_.connection(), connector_.get());
  const std::vector<Relation> sink_relations = mappings.empty() ? std::vector<Relation>() : sink.relations();
  for (const std::string& mapping : mappings) add_mapping(mapping, sink, sink_relations);
}

// As for capture, a * on the sink's side stands for the source table's own schema or name.
void RepairSource::add_mapping(const std::string& mapping, Dialect& sink, const std::vector<Relation>& sink_relations) {
  const auto [from_name, to_name] = split_mapping(mapping);
  const std::string home = sink.home_schema().first;
  const bool is_pattern = to_name.ends_with('*') || to_name.starts_with("*.");
  std::size_t count = 0;
  for (const Relation& from : match_tables(relations_, from_name, source_.home_schema().first, "source")) {
    std::string name = to_name;
    if (name.ends_with('*')) name.replace(name.size() - 1, 1, postgres::quote_name(from.name));
    if (name.starts_with("*.")) name.replace(0, 1, postgres::quote_name(from.schema));
    if (is_pattern && !find_relation(sink_relations, name, home)) continue;
    const Relation to = require_table(sink_relations, name, home, "sink");
    if (!mapped_.emplace(to.id, from).second) {
      throw Error(ErrorKind::usage, fmt::format("--map gives {} two sources", to.label()), "Keep one");
    }
    ++count;
  }
  if (count == 0)
    throw Error(ErrorKind::usage, fmt::format("--map {} matches no table in the sink", mapping), "Check its spelling");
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

  const Table table = source_.describe(found[0], Markers());
  Origin origin{table, {}, ConnectorNames(source_, table, connector_.get())};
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

std::optional<Origin> RepairSource::find_origin(const Table& sink_table) {
  try {
    return origin_of(sink_table);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return std::nullopt;
  }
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
  const ShownPart shown = origin.names.shown_part(column);
  const auto is_masked = [&](const Column& part) { return !origin.names.shown_part(part).shows_all(); };
  if (shown.shows_nothing() || std::ranges::any_of(origin.key, is_masked)) {
    throw Error(ErrorKind::input,
                fmt::format("the connector hides {} of {}, in some rows or all",
                            shown.shows_nothing() ? column.name : "the key", origin.table.label()),
                "Have Debezium send those rows again, with a snapshot");
  }
  const KeyMatch arrays(origin.key, keys);
  const std::string sql = fmt::format("SELECT {}.n, {} FROM unnest({}) WITH ORDINALITY {}({}, n) JOIN {} t ON {}",
                                      KeyMatch::alias, values ? "t." + column.sql : "NULL", arrays.arguments,
                                      KeyMatch::alias, arrays.names, origin.table.from_sql, arrays.condition);
  std::vector<bool> found(keys.size());
  try {
    source_.stream(origin.table, sql, arrays.parameters, [&](const postgres::Result& row) {
      const auto index = static_cast<std::size_t>(row.integer(0, 0) - 1);
      found.at(index) = true;
      if (row.is_null(0, 1)) return take({keys[index], std::nullopt});
      if (auto value = in_form(row.text(0, 1), column, sink_column.form, shown)) take({keys[index], std::move(value)});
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
