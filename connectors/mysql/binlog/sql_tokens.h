#pragma once

#include <cstdint>
#include <string>

namespace detoast::mysql {

/// A name as it is compared where case does not count. All characters outside ASCII are taken for one, so that no two
/// spellings of a name differ.
std::string folded(std::string_view name);

/// The words, names and signs of a statement in UTF-8, without its comments and its texts. What a comment with a
/// version number holds counts as part of it.
class SqlTokens {
 public:
  struct Token {
    enum class Kind : std::uint8_t { end, word, quoted_name, sign };

    bool is_name() const { return kind == Kind::word || kind == Kind::quoted_name; }
    /// True for a sign, or a word in any case, that is one of these. They have spaces between them.
    bool is(std::string_view choices) const;

    Kind kind = Kind::end;
    std::string text;
  };

  SqlTokens(std::string_view sql, bool has_ansi_quotes, bool has_backslash_escapes)
      : rest_(sql), has_ansi_quotes_(has_ansi_quotes), has_backslash_escapes_(has_backslash_escapes), next_(scan()) {}

  bool empty() const { return next_.kind == Token::Kind::end; }
  const Token& peek() const { return next_; }
  Token take();
  /// Takes the next token if it is one of these.
  bool skip(std::string_view choices);
  /// The same for as long as it is.
  void skip_all(std::string_view choices);

 private:
  Token scan();
  bool skip_comment();
  std::string take_quoted(bool has_escapes);

  std::string_view rest_;
  bool has_ansi_quotes_, has_backslash_escapes_;
  bool is_in_versioned_comment_ = false;
  Token next_;
};

}  // namespace detoast::mysql
