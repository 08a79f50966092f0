#include "sql/selection.h"

#include <fmt/core.h>

#include <algorithm>

#include "detoast/error.h"
#include "processor/base/joined.h"

namespace detoast::sql {
namespace {

std::vector<QualifiedName> names_of(const std::vector<Relation>& relations) {
  std::vector<QualifiedName> names;
  names.reserve(relations.size());
  for (const Relation& relation : relations) names.push_back({relation.schema, relation.name});
  return names;
}

void add_with_children(const std::vector<Relation>& relations, const Relation& table, std::vector<Relation>& selected) {
  if (std::ranges::count(selected, table.id, &Relation::id) > 0) return;
  selected.push_back(table);
  for (const Relation& child : relations) {
    if (child.kind == Relation::Kind::table && std::ranges::count(child.parents, table.id) > 0) {
      add_with_children(relations, child, selected);
    }
  }
}

/// A rule that matches nothing would leave columns selected, or unselected, that the user did not mean.
void check_rules(const std::vector<Relation>& relations, const std::vector<KnownTable>& described,
                 const ColumnRules& columns) {
  std::vector<KnownTable> tables = described;
  // A rule for a table that --table leaves out is no mistake.
  for (const Relation& relation : relations) {
    const ColumnRules::Columns named = columns.naming({relation.label()});
    if (named.empty() || std::ranges::count(described, relation.label(), &KnownTable::label) > 0) continue;
    KnownTable& table = tables.emplace_back(KnownTable{relation.label()});
    for (const NamePattern& column : named) table.columns.push_back(column.text());
  }
  const std::vector<std::string> messages = columns.unmatched(tables, "in the sink");
  if (!messages.empty())
    throw Error(ErrorKind::usage, messages[0], "Check its spelling and case. A key's columns do not count");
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

bool is_pattern(const std::vector<Relation>& relations, std::string_view name, std::string_view home_schema) {
  return name.find('*') != std::string_view::npos && !find_relation(relations, name, home_schema);
}

bool is_of_interest(const Column& column) { return column.can_hold_marker() || column.guard_limit != GuardLimit::none; }

}  // namespace

std::optional<Relation> find_relation(const std::vector<Relation>& relations, std::string_view name,
                                      std::string_view home_schema) {
  std::vector<Relation> found;
  for (const std::size_t index : TablePattern(name).find(names_of(relations))) found.push_back(relations[index]);
  if (found.empty()) return std::nullopt;
  if (found.size() == 1) return found[0];
  if (const auto home = std::ranges::find(found, home_schema, &Relation::schema); home != found.end()) return *home;
  throw Error(ErrorKind::usage, fmt::format("{} could be {}", name, joined(found, " or ", &Relation::sql)),
              "Name it with its schema");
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

std::vector<Relation> match_tables(const std::vector<Relation>& relations, std::string_view name,
                                   std::string_view home_schema, std::string_view side) {
  if (!is_pattern(relations, name, home_schema)) return {require_table(relations, name, home_schema, side)};
  std::vector<Relation> tables = relations;
  std::erase_if(tables, [](const Relation& table) { return table.kind != Relation::Kind::table; });
  std::vector<Relation> found;
  for (const std::size_t index : TablePattern(name).select(names_of(tables), home_schema))
    found.push_back(tables[index]);
  if (!found.empty()) return found;
  throw Error(ErrorKind::usage, fmt::format("the pattern {} matches no table in the {}", name, side),
              "Check the database in the URL, and write the pattern as SCHEMA.TABLE");
}

std::vector<Relation> select_relations(const Dialect& sink, const std::vector<Relation>& relations,
                                       const std::vector<std::string>& names) {
  const auto [home, only_home] = sink.home_schema();
  std::vector<Relation> selected;
  for (const std::string& name : names) {
    for (const Relation& table : match_tables(relations, name, home, "sink")) {
      if (table.kind == Relation::Kind::partition) {
        const Relation& root = *std::ranges::find(relations, table.parents.at(0), &Relation::id);
        throw Error(ErrorKind::usage, fmt::format("{} is a partition", table.label()),
                    fmt::format("Name {}, which covers all of its partitions", root.label()));
      }
      add_with_children(relations, table, selected);
    }
  }
  if (!names.empty()) return selected;
  for (const Relation& relation : relations) {
    if (relation.kind == Relation::Kind::table && (!only_home || relation.schema == home)) selected.push_back(relation);
  }
  return selected;
}

SelectedTables select_tables(Dialect& sink, const Selection& selection) {
  const std::vector<Relation> relations = sink.relations();
  const std::string home = sink.home_schema().first;
  std::vector<std::string> names = selection.tables;
  std::erase_if(names, [&](const std::string& name) { return is_pattern(relations, name, home); });
  const std::vector<Relation> named =
      names.empty() ? std::vector<Relation>() : select_relations(sink, relations, names);

  SelectedTables selected;
  std::vector<KnownTable> described;
  for (const Relation& relation : select_relations(sink, relations, selection.tables)) {
    Table table = sink.describe(relation, selection.markers);
    if (table.key.empty() && !table.parents.empty()) inherit_key(sink, table, relations, selection.markers);
    KnownTable& known = described.emplace_back(KnownTable{table.label()});
    for (const Column& column : table.columns) known.columns.push_back(column.name);
    const ColumnRules::Columns wanted = selection.columns.all({table.label()});
    const std::vector<bool> is_wanted = select_columns(wanted, {known.columns.begin(), known.columns.end()});
    std::vector<Column> columns;
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      if (is_of_interest(table.columns[i]) && (wanted.empty() || is_wanted[i])) columns.push_back(table.columns[i]);
    }
    table.columns = std::move(columns);

    if (!table.key.empty()) {
      selected.tables.push_back(std::move(table));
    } else if (std::ranges::count(named, relation.id, &Relation::id) > 0) {
      throw Error(ErrorKind::usage, fmt::format("{} has no key, so its rows cannot be told apart", table.label()),
                  "Give it a primary key, or a unique index on NOT NULL columns");
    } else if (!table.columns.empty()) {
      selected.keyless.push_back(relation);
    }
  }
  check_rules(relations, described, selection.columns);
  return selected;
}

}  // namespace detoast::sql
