#include "connectors/mysql/binlog/sql_tokens.h"

#include <algorithm>
#include <utility>

namespace detoast::mysql {
namespace {

bool is_in_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c >= 0x80; }

}  // namespace

std::string folded(std::string_view name) {
  std::string out;
  for (const unsigned char c : name) {
    if (c < 0x80 || c >= 0xC0) out += c < 0x80 ? static_cast<char>(std::tolower(c)) : '\xFF';
  }
  return out;
}

bool SqlTokens::Token::is(std::string_view choices) const {
  if (kind != Kind::word && kind != Kind::sign) return false;
  return (' ' + std::string(choices) + ' ').find(' ' + folded(text) + ' ') != std::string::npos;
}

SqlTokens::Token SqlTokens::take() { return std::exchange(next_, scan()); }

bool SqlTokens::skip(std::string_view choices) {
  if (!next_.is(choices)) return false;
  take();
  return true;
}

void SqlTokens::skip_all(std::string_view choices) {
  while (next_.is(choices)) take();
}

bool SqlTokens::skip_comment() {
  const auto skip_to = [&](std::size_t at) { rest_.remove_prefix(std::min(at, rest_.size())); };
  const bool has_dashes = rest_.starts_with("--") && (rest_.size() == 2 || static_cast<unsigned char>(rest_[2]) <= ' ');
  if (has_dashes || rest_.starts_with('#')) {
    skip_to(rest_.find('\n'));
  } else if (rest_.starts_with("/*!") || rest_.starts_with("/*M!")) {
    skip_to(rest_.find_first_not_of("0123456789", rest_.find('!') + 1));
    is_in_versioned_comment_ = true;
  } else if (rest_.starts_with("/*") || (rest_.starts_with("*/") && std::exchange(is_in_versioned_comment_, false))) {
    skip_to(rest_.find("*/", rest_[0] == '*' ? 0 : 2));
    skip_to(2);
  } else {
    return false;
  }
  return true;
}

std::string SqlTokens::take_quoted(bool has_escapes) {
  const char quote = rest_[0];
  std::string text;
  std::size_t at = 1;
  for (; at < rest_.size(); ++at) {
    const bool is_doubled = rest_[at] == quote && at + 1 < rest_.size() && rest_[at + 1] == quote;
    if (rest_[at] == quote && !is_doubled) break;
    text += rest_[at];
    if (is_doubled || (has_escapes && rest_[at] == '\\')) ++at;
  }
  rest_.remove_prefix(std::min(at + 1, rest_.size()));
  return text;
}

SqlTokens::Token SqlTokens::scan() {
  while (!rest_.empty()) {
    const char first = rest_[0];
    if (first == '`' || (first == '"' && has_ansi_quotes_)) return {Token::Kind::quoted_name, take_quoted(false)};
    if (first == '\'' || first == '"') {
      take_quoted(has_backslash_escapes_);
    } else if (static_cast<unsigned char>(first) <= ' ') {
      rest_.remove_prefix(1);
    } else if (!skip_comment()) {
      const auto size = static_cast<std::size_t>(std::ranges::find_if_not(rest_, is_in_word) - rest_.begin());
      Token token{size > 0 ? Token::Kind::word : Token::Kind::sign,
                  std::string(rest_.substr(0, std::max<std::size_t>(size, 1)))};
      rest_.remove_prefix(token.text.size());
      return token;
    }
  }
  return {};
}

}  // namespace detoast::mysql
