#include "connectors/postgres/client/text_cursor.h"

#include <algorithm>

#include "detoast/error.h"
#include "formats/json/json_text.h"

namespace detoast::postgres {

void TextCursor::fail() {
  throw Error(ErrorKind::failed, "Postgres printed a value in a form that its type does not have");
}

bool TextCursor::skip(std::string_view prefix) {
  if (!rest_.starts_with(prefix)) return false;
  rest_.remove_prefix(prefix.size());
  return true;
}

void TextCursor::expect(std::string_view prefix) {
  if (!skip(prefix)) fail();
}

std::string_view TextCursor::until(std::string_view stops) {
  const auto* const end = std::find_first_of(rest_.begin(), rest_.end(), stops.begin(), stops.end());
  const std::string_view taken(rest_.begin(), end);
  rest_.remove_prefix(taken.size());
  return taken;
}

std::int64_t TextCursor::digits() {
  std::int64_t value = 0;
  int count = 0;
  for (; is_digit(peek()); rest_.remove_prefix(1)) {
    if (++count > 18) fail();
    value = value * 10 + (peek() - '0');
  }
  if (count == 0) fail();
  return value;
}

std::int64_t TextCursor::fraction_us() {
  std::int64_t value = 0;
  if (!skip(".")) return value;
  for (std::int64_t unit = 100'000; is_digit(peek()); unit /= 10, rest_.remove_prefix(1))
    value += (peek() - '0') * unit;
  return value;
}

void TextCursor::quoted(std::string& out) {
  expect("\"");
  out = until("\"\\");
  while (skip("\\")) {
    if (empty()) fail();
    out += peek();
    rest_.remove_prefix(1);
    out += until("\"\\");
  }
  expect("\"");
}

std::vector<std::string> parse_text_array(std::string_view text) {
  TextCursor cursor(text);
  cursor.expect("{");
  std::vector<std::string> elements;
  while (!cursor.skip("}")) {
    if (!elements.empty()) cursor.expect(",");
    std::string& element = elements.emplace_back();
    if (cursor.peek() == '"') {
      cursor.quoted(element);
    } else {
      element = cursor.until(",}");
    }
  }
  return elements;
}

}  // namespace detoast::postgres
