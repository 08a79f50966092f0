#include "connectors/postgres/client/local_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace detoast::postgres {
namespace {

constexpr std::string_view spaces = " \t\r\n";

bool is_word_part(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte >= 0x80;
}

/// Where `closer` next ends, or else the text does.
std::size_t end_of(std::string_view text, std::string_view closer, std::size_t from) {
  const std::size_t at = text.find(closer, from);
  return at == std::string_view::npos ? text.size() : at + closer.size();
}

/// The size of the space or comment that starts the text; zero if none does.
std::size_t blank_size(std::string_view text) {
  if (text.starts_with("--")) return end_of(text, "\n", 2);
  if (text.starts_with("/*")) return end_of(text, "*/", 2);
  return std::min(text.find_first_not_of(spaces), text.size());
}

std::size_t escape_string_size(std::string_view text) {
  std::size_t size = 2;
  for (; size < text.size(); ++size) {
    if (text[size] == '\\' || text.substr(size, 2) == "''") {
      ++size;
    } else if (text[size] == '\'') {
      break;
    }
  }
  return std::min(size + 1, text.size());
}

/// The size of the word, quoted text or other character that starts a text.
std::size_t token_size(std::string_view text) {
  if (text[0] == '\'' || text[0] == '"') return end_of(text, text.substr(0, 1), 1);
  if (text.starts_with("E'") || text.starts_with("e'")) return escape_string_size(text);
  const bool is_word = is_word_part(text[0]);
  if (!is_word && text[0] != '$') return 1;
  std::size_t size = 1;
  while (size < text.size() && (is_word_part(text[size]) || (is_word && text[size] == '$'))) ++size;
  const bool is_dollar_quote = !is_word && text.substr(size).starts_with('$');
  return is_dollar_quote ? end_of(text, text.substr(0, size + 1), size + 1) : size;
}

/// Takes the next keyword or setting's name, in lower case.
std::string take_word(std::string_view& text) {
  while (const std::size_t size = blank_size(text)) text.remove_prefix(size);
  std::string word;
  for (; !text.empty() && (is_word_part(text[0]) || text[0] == '.'); text.remove_prefix(1))
    word += static_cast<char>(std::tolower(static_cast<unsigned char>(text[0])));
  return word;
}

}  // namespace

std::vector<std::string_view> split_statements(std::string_view sql) {
  std::vector<std::string_view> statements;
  while (!sql.empty()) {
    if (const std::size_t skipped = sql[0] == ';' ? 1 : blank_size(sql)) {
      sql.remove_prefix(skipped);
      continue;
    }
    std::size_t size = 0;
    while (size < sql.size() && sql[size] != ';') {
      const std::size_t blank = blank_size(sql.substr(size));
      size += blank > 0 ? blank : token_size(sql.substr(size));
    }
    statements.push_back(sql.substr(0, size));
    sql.remove_prefix(size);
  }
  return statements;
}

bool opens_transaction(std::string_view statement) {
  const std::string verb = take_word(statement);
  return verb == "begin" || verb == "start";
}

std::optional<std::string> LocalSettings::take(std::string_view statement) {
  const std::string verb = take_word(statement);
  if (verb != "set" && verb != "reset") return std::nullopt;
  std::string name = take_word(statement);
  if (name == "local" || name == "transaction" || name == "constraints") return std::nullopt;
  if (name == "session") name = take_word(statement);
  // A default for later transactions does nothing to the one that it is set in.
  constexpr std::string_view of_default = "default_";
  if (name.starts_with("default_transaction_")) name.erase(0, of_default.size());
  return statements_[name] = fmt::format("SET LOCAL {}{}", name, verb == "set" ? statement : " TO DEFAULT");
}

std::string LocalSettings::sql() const {
  std::string sql;
  // The line break ends a comment.
  for (const auto& [name, statement] : statements_) sql.append(statement) += "\n;";
  return sql;
}

}  // namespace detoast::postgres
