#include "sql/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "detoast/error.h"
#include "processor/joined.h"

namespace detoast::sql {
namespace {

/// The parts between the dots, read as SQL reads them: out of their quotes or else, if `fold`, in lower case.
std::vector<std::string> name_parts(std::string_view text, bool fold) {
  std::vector<std::string> parts(1);
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && c == '.') {
      parts.emplace_back();
    } else if (quote == 0 && (c == '"' || c == '`')) {
      quote = c;
    } else if (c == quote && (i + 1 == text.size() || text[i + 1] != quote)) {
      quote = 0;
    } else {
      parts.back() += quote == 0 && fold ? static_cast<char>(std::tolower(static_cast<unsigned char>(c))) : c;
      i += c == quote ? 1 : 0;
    }
  }
  return parts;
}

bool is_named(const Relation& relation, const std::vector<std::string>& parts) {
  return parts.size() <= 2 && parts.back() == relation.name && (parts.size() == 1 || parts[0] == relation.schema);
}

void add_with_heirs(const std::vector<Relation>& relations, const Relation& table, std::vector<Relation>& selected) {
  if (std::ranges::count(selected, table.id, &Relation::id) > 0) return;
  selected.push_back(table);
  for (const Relation& heir : relations) {
    if (heir.kind == Relation::Kind::table && std::ranges::count(heir.parents, table.id) > 0) {
      add_with_heirs(relations, heir, selected);
    }
  }
}

/// A rule that applies to no table would leave all of that table's columns selected.
void check_rule_tables(const std::vector<Relation>& relations, const ColumnRules& columns) {
  for (const std::string& name : columns.tables()) {
    if (std::ranges::any_of(relations, [&](const Relation& table) { return names_table(name, table.label()); }))
      continue;
    throw Error(ErrorKind::usage, fmt::format("--columns names the table {}, which the sink does not have", name),
                "Check its spelling and case");
  }
}

/// A table inherits columns, but not the key on them.
void inherit_key(Dialect& sink, Table& table, const std::vector<Relation>& relations, const Markers& markers) {
  for (const Relation& relation : relations) {
    if (!table.key.empty() || std::ranges::count(table.parents, relation.id) == 0) continue;
    Table parent = sink.describe(relation, markers);
    inherit_key(sink, parent, relations, markers);
    table.key = parent.key;
    std::erase_if(table.columns,
                  [&](const Column& column) { return std::ranges::count(table.key, column.name, &Column::name) > 0; });
  }
}

bool is_of_interest(const Column& column) { return column.can_hold_marker() || column.weakness != Weakness::none; }

}  // namespace

std::optional<Relation> find_relation(const std::vector<Relation>& relations, std::string_view name,
                                      std::string_view home_schema) {
  const std::vector<std::string> as_written = name_parts(name, false);
  const std::vector<std::string> folded = name_parts(name, true);
  const std::function<bool(const Relation&)> readings[] = {
      [&](const Relation& relation) { return is_named(relation, as_written); },
      [&](const Relation& relation) { return relation.label() == name || relation.name == name; },
      [&](const Relation& relation) { return is_named(relation, folded); }};
  for (const auto& reading : readings) {
    std::vector<Relation> found;
    std::ranges::copy_if(relations, std::back_inserter(found), reading);
    if (found.size() == 1) return found[0];
    if (const auto home = std::ranges::find(found, home_schema, &Relation::schema); home != found.end()) return *home;
    if (found.empty()) continue;
    throw Error(ErrorKind::usage, fmt::format("{} could be {}", name, joined(found, " or ", &Relation::sql)),
                "Name it with its schema");
  }
  return std::nullopt;
}

Relation require_table(const std::vector<Relation>& relations, std::string_view name, std::string_view home_schema,
                       std::string_view side) {
  const std::optional<Relation> found = find_relation(relations, name, home_schema);
  if (!found) {
    throw Error(ErrorKind::usage,
                fmt::format("the table {} does not exist in the {}, or this user may not see it", name, side),
                "Check the database in the URL, and write the name as SCHEMA.TABLE");
  }
  if (found->kind == Relation::Kind::other) {
    throw Error(ErrorKind::usage, fmt::format("{} in the {} is a view or the like, not a table", found->label(), side),
                "Name the table that holds its rows");
  }
  return *found;
}

std::vector<Relation> select_relations(const Dialect& sink, const std::vector<Relation>& relations,
                                       const std::vector<std::string>& names) {
  const auto [home, only_home] = sink.home_schema();
  std::vector<Relation> selected;
  for (const std::string& name : names) {
    const Relation table = require_table(relations, name, home, "sink");
    if (table.kind == Relation::Kind::partition) {
      const Relation& root = *std::ranges::find(relations, table.parents.at(0), &Relation::id);
      throw Error(ErrorKind::usage, fmt::format("{} is a partition", table.label()),
                  fmt::format("Name {}, which covers all of its partitions", root.label()));
    }
    add_with_heirs(relations, table, selected);
  }
  if (!names.empty()) return selected;
  for (const Relation& relation : relations) {
    if (relation.kind == Relation::Kind::table && (!only_home || relation.schema == home)) selected.push_back(relation);
  }
  return selected;
}

SelectedTables select_tables(Dialect& sink, const Selection& selection) {
  const std::vector<Relation> relations = sink.relations();
  check_rule_tables(relations, selection.columns);
  SelectedTables selected;

  // For each name in --columns, whether some table has it.
  std::map<std::string, bool> listed;
  for (const Relation& relation : select_relations(sink, relations, selection.tables)) {
    Table table = sink.describe(relation, selection.markers);
    if (table.key.empty() && !table.parents.empty()) inherit_key(sink, table, relations, selection.markers);
    const std::vector<std::string> wanted = selection.columns.all(table.label());
    for (const std::string& name : wanted) {
      listed[name] |= std::ranges::count(table.columns, name, &Column::name) > 0;
    }
    std::erase_if(table.columns, [&](const Column& column) {
      return !is_of_interest(column) || (!wanted.empty() && std::ranges::count(wanted, column.name) == 0);
    });

    if (!table.key.empty()) {
      selected.tables.push_back(std::move(table));
    } else if (!selection.tables.empty()) {
      throw Error(ErrorKind::usage, fmt::format("{} has no key, so its rows cannot be told apart", table.label()),
                  "Give it a primary key, or a unique index on NOT NULL columns");
    } else if (!table.columns.empty()) {
      selected.keyless.push_back(relation);
    }
  }
  for (const auto& [name, exists] : listed) {
    if (exists) continue;
    throw Error(ErrorKind::usage, fmt::format("--columns names {}, which no table has outside its key", name),
                "Check its spelling and case");
  }
  return selected;
}

}  // namespace detoast::sql
