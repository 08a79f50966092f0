#include "connectors/ndjson/line_reader.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "detoast/error.h"
#include "formats/json/json_text.h"
#include "processor/base/arena.h"

namespace detoast {
namespace {

constexpr std::size_t usual_capacity = std::size_t{512} << 10U;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

}  // namespace

LineReader::LineReader(const File& file, std::size_t max_text_bytes) : file_(file), max_text_bytes_(max_text_bytes) {
  resize(usual_capacity);
}

// realloc() moves large blocks by remapping them, so a long line is never held twice.
void LineReader::resize(std::size_t capacity) {
  char* const old = buffer_.release();
  auto* const moved = static_cast<char*>(std::realloc(old, capacity + 1 + json_padding_bytes));
  buffer_.reset(moved != nullptr ? moved : old);
  if (moved == nullptr) throw std::bad_alloc();
  capacity_ = capacity;
}

bool LineReader::fill(std::chrono::milliseconds wait) {
  if (!starved_ || ended_) return false;
  if (begin_ > 0) {
    std::memmove(buffer_.get(), buffer_.get() + begin_, end_ - begin_);
    line_ -= begin_;
    searched_ -= begin_;
    end_ -= begin_;
    begin_ = 0;
  }
  if (capacity_ - end_ < usual_capacity / 2) resize(capacity_ * 2);

  pollfd wanted{file_.descriptor(), POLLIN, 0};
  if (poll(&wanted, 1, static_cast<int>(wait.count())) <= 0) return false;
  const std::size_t count = file_.read(buffer_.get() + end_, std::min(capacity_ - end_, usual_capacity));
  end_ += count;
  ended_ = count == 0;
  if (ended_ && end_ > begin_ && buffer_.get()[end_ - 1] != '\n') buffer_.get()[end_++] = '\n';
  starved_ = false;
  return true;
}

void LineReader::inspect_start(std::string_view line) {
  const auto refuse = [&](std::string_view cause, const char* fix) {
    throw Error(ErrorKind::input, fmt::format("line {}: the input is {}", line_number_, cause), fix);
  };
  const bool has_zero = line.size() >= 2 && (line[0] == '\0') != (line[1] == '\0');
  if (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF") || has_zero) {
    refuse("UTF-16 or UTF-32, not UTF-8", "Convert it first: iconv -f UTF-16 -t UTF-8");
  }
  if (line.starts_with("\x1F\x8B")) refuse("compressed with gzip", "Pipe it through gunzip");
  line = trim_json_space(line);
  if (line == "[" || (line.starts_with('[') && line.ends_with(','))) {
    refuse("a top-level JSON array, not one record a line", "Pipe it through jq -c '.[]'");
  }
  indented_ = line == "{";
  started_ = !line.empty();
}

bool LineReader::ends_document(std::string_view line) {
  bool in_string = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (!in_string) depth_ += (c == '{' || c == '[') ? 1 : (c == '}' || c == ']') ? -1 : 0;
  }
  return depth_ <= 0 || line.starts_with('}');
}

LineReader::Text LineReader::take(std::size_t size, bool continues) {
  const Text text{{buffer_.get() + begin_, size}, text_number_, in_long_text_ || size > max_text_bytes_, continues};
  in_long_text_ = continues;
  begin_ = line_;
  if (!continues) {
    text_number_ = line_number_;
    depth_ = 0;
  }
  return text;
}

std::optional<LineReader::Text> LineReader::next() {
  const char* const data = buffer_.get();
  while (const auto* newline = static_cast<const char*>(std::memchr(data + searched_, '\n', end_ - searched_))) {
    if (line_number_ == 1 && !in_long_text_ && std::string_view(data + line_, newline).starts_with(byte_order_mark)) {
      begin_ = line_ += byte_order_mark.size();
    }
    const std::string_view line(data + line_, newline);
    if (!started_ && !in_long_text_) inspect_start(line);
    // A document that starts while another is open shows that the other was cut short.
    if (indented_ && line_ > begin_ && line.starts_with('{')) return take(line_ - 1 - begin_, false);

    const bool is_blank = line_ == begin_ && !in_long_text_ && trim_json_space(line).empty();
    line_ = searched_ = static_cast<std::size_t>(newline - data) + 1;
    ++line_number_;
    if (is_blank) {
      take(0, false);
    } else if (!indented_ || ends_document(line)) {
      return take(line_ - 1 - begin_, false);
    }
  }
  searched_ = end_;
  if (ended_ && (begin_ < end_ || in_long_text_)) return take(begin_ < end_ ? end_ - 1 - begin_ : 0, false);
  if (end_ - begin_ > (in_long_text_ ? 0 : max_text_bytes_)) {
    line_ = end_;
    return take(end_ - begin_, true);
  }
  starved_ = true;
  return std::nullopt;
}

}  // namespace detoast
