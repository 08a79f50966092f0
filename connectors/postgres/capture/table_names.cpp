#include "connectors/postgres/capture/table_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "connectors/postgres/capture/preflight.h"
#include "connectors/postgres/capture/write_safety.h"
#include "connectors/postgres/values/text_cursor.h"
#include "processor/log.h"
#include "processor/name_pattern.h"

namespace detoast::postgres {
namespace {

/// A pattern is no SQL name, but its parts may be quoted like one.
Names split_pattern(std::string_view text) {
  Names parts(1);
  bool is_quoted = false;
  for (const char c : text) {
    is_quoted ^= c == '"';
    if (c == '.' && !is_quoted && parts.size() == 1) {
      parts.emplace_back();
    } else if (c != '"') {
      parts.back() += c;
    }
  }
  return parts;
}

// A partition goes out with its root. The schema detoast holds a sink's position.
Result list_user_tables(Connection& connection) {
  return connection.query(R"(
      SELECT c.oid, nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
       WHERE relkind IN ('r', 'p') AND NOT relispartition AND relpersistence <> 't' AND c.oid >= 16384
             AND nspname NOT IN ('information_schema', 'detoast')
       ORDER BY nspname, relname)");
}

bool is_fit_or_warn(Connection& connection, const CatalogTable& table, const std::string& publication,
                    std::optional<Error>& why_not) {
  try {
    check_table(table);
    check_writes_survive(connection, table, publication);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) throw;
    why_not = error;
    log::warn_once(fmt::format("{} is left out: {}", table.label(), error.what()));
    return false;
  }
  return true;
}

}  // namespace

TablePattern::TablePattern(Connection& connection, const std::string& text) {
  try {
    readings_.push_back(parse_text_array(connection.query("SELECT parse_ident($1)", {text}).text(0, 0)));
  } catch (const ServerError& error) {
    if (!error.is("22")) throw;
    readings_.push_back(split_pattern(text));
  }
  const std::size_t dot = text.find('.');
  readings_.push_back(dot == std::string::npos ? Names{text} : Names{text.substr(0, dot), text.substr(dot + 1)});
  for (Names& parts : readings_) {
    if (parts.size() == 1) parts.insert(parts.begin(), "public");
  }
  std::erase_if(readings_, [](const Names& parts) { return parts.size() != 2; });

  // A pattern is no SQL name, so parse_ident() has not folded it.
  const Names folded = split_pattern(folded_name(text));
  if (text.find('*') == std::string::npos || folded == split_pattern(text)) return;
  const Result all = list_user_tables(connection);
  for (int i = 0; i < all.rows(); ++i) {
    if (matches(all.text(i, 1), all.text(i, 2))) return;
  }
  readings_.push_back(folded.size() == 2 ? folded : Names{"public", folded[0]});
}

std::optional<Oid> TablePattern::find(Connection& connection) const {
  for (const Names& parts : readings_) {
    if (const std::optional<Oid> oid = find_relation(connection, parts[0], parts[1])) return oid;
  }
  return std::nullopt;
}

bool TablePattern::matches(std::string_view schema, std::string_view name) const {
  return std::ranges::any_of(
      readings_, [&](const Names& parts) { return fits_pattern(parts[0], schema) && fits_pattern(parts[1], name); });
}

std::pair<std::string, std::string> split_mapping(const std::string& mapping) {
  std::size_t at = 0;
  for (bool quoted = false; at < mapping.size() && (quoted || mapping[at] != '='); ++at) quoted ^= mapping[at] == '"';
  if (at == 0 || at + 1 >= mapping.size()) {
    throw Error(ErrorKind::usage, "--map must be SOURCE_TABLE=SINK_TABLE",
                "Write it like public.orders=shop.orders_copy");
  }
  return {mapping.substr(0, at), mapping.substr(at + 1)};
}

Matches match_tables(Connection& connection, const std::string& text, const Names& excluded) {
  const TablePattern pattern(connection, text);
  std::vector<Oid> oids;
  const std::optional<Oid> named = pattern.find(connection);
  if (named) {
    oids.push_back(*named);
  } else {
    const Result all = list_user_tables(connection);
    for (int i = 0; i < all.rows(); ++i) {
      if (pattern.matches(all.text(i, 1), all.text(i, 2))) oids.push_back(all.oid(i, 0));
    }
  }
  if (oids.empty()) {
    const bool is_pattern = text.find('*') != std::string::npos;
    throw Error(ErrorKind::usage,
                fmt::format("{} {} {} the database {}", is_pattern ? "the pattern" : "the table", text,
                            is_pattern ? "matches no table in" : "does not exist in", connection.database()),
                "Check --table, which takes SCHEMA.TABLE, and the database in --source");
  }
  Matches matches{.is_named = named.has_value()};
  for (const Oid oid : oids) {
    if (std::optional<CatalogTable> table = read_table(connection, oid)) matches.tables.push_back(std::move(*table));
  }
  const std::vector<CatalogTable> matched = excluded.empty() ? std::vector<CatalogTable>() : matches.tables;
  for (const std::string& other : excluded) {
    const TablePattern exclusion(connection, other);
    const auto is_excluded = [&](const CatalogTable& table) { return exclusion.matches(table.schema, table.name); };
    if (std::ranges::any_of(matched, is_excluded)) matches.used_exclusions.insert(other);
    std::erase_if(matches.tables, is_excluded);
  }
  return matches;
}

Names unused_exclusions(const Names& excluded, const std::set<std::string>& used) {
  Names messages;
  for (const std::string& text : excluded) {
    if (!used.contains(text)) messages.push_back(fmt::format("--exclude-table {} matches none of the tables", text));
  }
  return messages;
}

std::vector<CatalogTable> resolve_tables(Connection& connection, const CaptureOptions& options) {
  std::vector<CatalogTable> found;
  std::set<Oid> seen;
  std::optional<Error> why_not;
  std::set<std::string> used_exclusions;
  for (const std::string& text : options.tables) {
    Matches matches = match_tables(connection, text, options.excluded_tables);
    used_exclusions.merge(matches.used_exclusions);
    for (CatalogTable& table : matches.tables) {
      if (matches.is_named) check_table(table);
      if (!seen.contains(table.oid) &&
          (matches.is_named || is_fit_or_warn(connection, table, options.publication, why_not))) {
        seen.insert(table.oid);
        found.push_back(std::move(table));
      }
    }
  }
  for (const std::string& message : unused_exclusions(options.excluded_tables, used_exclusions))
    log::warn_once(message);
  if (found.empty() && why_not)
    throw Error(ErrorKind::usage, "every table is left out: " + why_not->cause(), why_not->fix());
  if (found.empty()) throw Error(ErrorKind::usage, "every table is left out", "Check --table and --exclude-table");
  return found;
}

}  // namespace detoast::postgres
