#include "connectors/mysql/binlog/statements.h"

#include <algorithm>
#include <utility>

namespace detoast::mysql {
namespace {

using Token = SqlTokens::Token;

class StatementReader {
 public:
  StatementReader(SqlTokens tokens, const std::string& database) : tokens_(std::move(tokens)), database_(database) {}

  std::vector<TableEffect> read() {
    // MariaDB's SET STATEMENT name=value FOR ...
    if (tokens_.skip("set") && !(tokens_.skip("statement") && skip_past("for"))) return {};
    const Token verb = tokens_.take();
    if (verb.is("create")) read_create();
    if (verb.is("drop")) read_drop();
    if (verb.is("rename") && tokens_.skip("table tables")) read_renames();
    if (verb.is("alter")) read_alter();
    if (verb.is("truncate")) {
      tokens_.skip("table");
      table().truncates = true;
    }
    if (verb.is("insert replace")) {
      tokens_.skip_all("low_priority delayed high_priority ignore into");
      table().writes = true;
    }
    if (verb.is("update delete load with select do call")) read_any_writes();
    return std::move(effects_);
  }

 private:
  bool skip_past(std::string_view word) {
    while (!tokens_.empty()) {
      if (tokens_.take().is(word)) return true;
    }
    return false;
  }

  /// Adds an effect for the table whose name comes next.
  TableEffect& table() {
    tokens_.skip_all("if not exists");
    TableEffect& effect = effects_.emplace_back(TableEffect{database_, tokens_.take().text});
    if (tokens_.skip(".")) effect.database = std::exchange(effect.table, tokens_.take().text);
    if (effect.table.empty()) effect.database.clear();
    if (tokens_.skip("wait")) tokens_.take();
    tokens_.skip("nowait");
    return effect;
  }

  void read_any_writes() {
    // A statement with a long list of values must not take memory for each.
    std::set<std::pair<std::string, std::string>> seen;
    while (!tokens_.empty()) {
      if (!tokens_.peek().is_name() || tokens_.peek().is("if not exists")) {
        tokens_.take();
        continue;
      }
      TableEffect& effect = table();
      effect.writes = true;
      const bool is_number = effect.table.find_first_not_of("0123456789") == std::string::npos;
      if (is_number || !seen.emplace(effect.database, effect.table).second) effects_.pop_back();
    }
  }

  void drop_database() {
    tokens_.skip_all("if not exists");
    effects_.push_back({.database = tokens_.take().text, .drops = true});
  }

  void read_create() {
    const bool replaces = tokens_.skip("or") && tokens_.skip("replace");
    if (tokens_.skip("table")) {
      TableEffect& effect = table();
      (replaces ? effect.replaces : effect.creates) = true;
    } else if (replaces && tokens_.skip("database schema")) {
      drop_database();
    } else if ((tokens_.skip("unique") || (replaces && tokens_.skip("index"))) && skip_past("on")) {
      table().changes_indexes = true;
    }
  }

  void read_drop() {
    if (tokens_.skip("database schema")) return drop_database();
    if (tokens_.skip("index")) {
      tokens_.skip_all("if exists");
      const bool is_primary = folded(tokens_.take().text) == "primary";
      if (!skip_past("on")) return;
      TableEffect& effect = table();
      (is_primary ? effect.replaces : effect.changes_indexes) = true;
    } else if (tokens_.skip("table tables")) {
      do table().drops = true;
      while (tokens_.skip(","));
    }
  }

  void read_renames() {
    do {
      table().drops = true;
      tokens_.skip("to");
      table().replaces = true;
    } while (tokens_.skip(","));
  }

  void read_alter() {
    tokens_.skip("online");
    const bool skips_duplicates = tokens_.skip("ignore");
    if (!tokens_.skip("table")) return;
    table().loses_rows = skips_duplicates;
    while (!tokens_.empty()) read_clause();
  }

  /// Up to the next comma outside parentheses.
  std::vector<Token> rest_of_clause() {
    std::vector<Token> clause;
    for (int depth = 0; !tokens_.empty() && !(depth <= 0 && tokens_.skip(","));) {
      if (depth <= 0 && tokens_.skip("table")) {
        table().replaces = true;
        continue;
      }
      const Token& token = clause.emplace_back(tokens_.take());
      depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
    }
    return clause;
  }

  std::string column() {
    tokens_.skip_all("column if not exists");
    return folded(tokens_.take().text);
  }

  void read_clause() {
    const Token verb = tokens_.take();
    TableEffect clause;
    if (verb.is("add")) tokens_.skip_all("column if not exists");
    const bool adds_several = verb.is("add") && tokens_.peek().is("(");
    const bool is_of_column =
        !tokens_.peek().is("index key fulltext spatial check constraint foreign unique primary partition (");
    const bool is_of_partition = tokens_.peek().is("partition");
    if (verb.is("rename") && !tokens_.peek().is("column index key")) {
      tokens_.skip("to as =");
      effects_[0].drops = true;
      table().replaces = true;
    } else if (verb.is("add modify change rename") && is_of_column) {
      clause.rewritten.insert(column());
      if (verb.is("change") || (verb.is("rename") && tokens_.skip("to"))) clause.rewritten.insert(column());
    } else if (verb.is("drop alter") && is_of_column) {
      (verb.is("drop") ? clause.dropped : clause.with_new_default).insert(column());
    }
    read_rest(verb, adds_several, clause);
    clause.loses_rows = verb.is("drop truncate") && is_of_partition;
    clause.changes_indexes |= verb.is("drop") && !is_of_column && !is_of_partition;
    effects_[0].add(clause);
  }

  void read_rest(const Token& verb, bool adds_several, TableEffect& clause) {
    const std::vector<Token> rest = rest_of_clause();
    const auto has = [&](std::string_view words) {
      return std::ranges::any_of(rest, [&](const Token& token) { return token.is(words); });
    };
    const auto is_primary = [](const Token& token) { return folded(token.text) == "primary"; };
    clause.replaces =
        verb.is("convert exchange import discard") || has("versioning") || std::ranges::any_of(rest, is_primary);
    clause.changes_indexes = has("unique");
    // From now on such a key changes its columns with no event.
    const bool cascades = verb.is("add") && has("foreign") && has("cascade set");
    bool is_listed = adds_several;
    for (const Token& token : rest) {
      is_listed = (is_listed || (cascades && token.is("("))) && !(cascades && token.is(")") && !adds_several);
      if (is_listed && token.is_name()) clause.rewritten.insert(folded(token.text));
      if (!adds_several && token.is("references")) break;
    }
  }

  SqlTokens tokens_;
  const std::string& database_;
  std::vector<TableEffect> effects_;
};

}  // namespace

std::string replaced_table(SqlTokens statement) {
  if (statement.skip("set")) {
    while (!statement.empty() && !statement.skip("for")) statement.take();
  }
  if (statement.skip("load")) {
    while (!statement.empty() && !statement.peek().is("replace into")) statement.take();
  }
  if (!statement.skip("replace")) return {};
  statement.skip_all("low_priority delayed into table");
  const Token name = statement.take();
  return folded(statement.skip(".") ? statement.take().text : name.text);
}

void TableEffect::add(const TableEffect& later) {
  for (const auto flag : {&TableEffect::creates, &TableEffect::drops, &TableEffect::replaces, &TableEffect::truncates,
                          &TableEffect::loses_rows, &TableEffect::changes_indexes, &TableEffect::writes})
    this->*flag |= later.*flag;
  for (const auto columns : {&TableEffect::rewritten, &TableEffect::dropped, &TableEffect::with_new_default})
    (this->*columns).insert((later.*columns).begin(), (later.*columns).end());
}

bool TableEffect::concerns(std::string_view column) const {
  const std::string name = folded(column);
  return rewritten.contains(name) || dropped.contains(name);
}

std::vector<TableEffect> effects_of(SqlTokens statement, const std::string& database) {
  return StatementReader(std::move(statement), database).read();
}

}  // namespace detoast::mysql
