#pragma once

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string_view>

#include "processor/base/file.h"

namespace detoast {

/// Splits input into the texts of its records: one a line or, if the first line is a lone "{", one an indented
/// document. It skips a byte order mark and blank lines.
class LineReader {
 public:
  struct Text {
    /// Without the final newline, and followed by `json_padding_bytes` readable bytes.
    std::string_view bytes;
    /// The line on which it starts, counting from 1.
    std::uint64_t number = 0;
    /// A text over the size limit comes in pieces.
    bool too_long = false;
    /// True for each piece but the last.
    bool continues = false;
  };

  LineReader(const File& file, std::size_t max_text_bytes);

  /// Reads more input if next() needs it, waiting at most `wait`. Returns true if any came. Earlier texts die.
  bool fill(std::chrono::milliseconds wait);
  /// The next text that is complete. Throws ErrorKind::input if the input as a whole has an unusable form.
  std::optional<Text> next();
  /// True once next() has returned all there is.
  bool at_end() const { return ended_ && begin_ == end_; }
  std::size_t max_text_bytes() const { return max_text_bytes_; }

 private:
  void resize(std::size_t capacity);
  void inspect_start(std::string_view line);
  bool ends_document(std::string_view line);
  Text take(std::size_t size, bool continues);

  const File& file_;
  std::size_t max_text_bytes_;
  std::unique_ptr<char, decltype(&std::free)> buffer_{nullptr, &std::free};
  std::size_t capacity_ = 0;
  // begin_ <= line_ <= searched_ <= end_: the text in hand, its current line, how far that has no newline, the input.
  std::size_t begin_ = 0;
  std::size_t line_ = 0;
  std::size_t searched_ = 0;
  std::size_t end_ = 0;
  std::uint64_t text_number_ = 1;
  std::uint64_t line_number_ = 1;
  std::int64_t depth_ = 0;
  bool started_ = false;
  bool indented_ = false;
  bool in_long_text_ = false;
  bool starved_ = true;
  bool ended_ = false;
};

}  // namespace detoast
