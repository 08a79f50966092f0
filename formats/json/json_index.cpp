#include "formats/json/json_index.h"

// Without this, a document that ends early sends the parser past its last token.
#define SIMDJSON_CHECK_EOF 1
#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "detoast/error.h"
#include "formats/json/json_skeleton.h"
#include "formats/json/json_text.h"

namespace detoast {
namespace {

namespace ondemand = simdjson::ondemand;
static_assert(simdjson::SIMDJSON_PADDING <= json_padding_bytes);

[[noreturn]] void refuse(std::string_view why) {
  throw Error(ErrorKind::input, fmt::format("not valid JSON ({})", why));
}

[[noreturn]] void refuse(simdjson::error_code error) {
  switch (error) {
    case simdjson::UTF8_ERROR:
      refuse("it is not UTF-8; binary records, such as Avro, cannot be read");
    case simdjson::UNCLOSED_STRING:
      refuse("a string is not closed; is the record truncated?");
    case simdjson::UNESCAPED_CHARS:
      refuse("a string holds a raw control character");
    case simdjson::EMPTY:
      refuse("it is empty");
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
      refuse("it is truncated, or other text follows it");
    default:
      refuse("a comma, colon or bracket is missing or misplaced; is the record truncated?");
  }
}

template <class Value>
Value checked(simdjson::simdjson_result<Value> result) {
  if (result.error() != simdjson::SUCCESS) refuse(result.error());
  return std::move(result).value_unsafe();
}

// On-Demand does not check the scalars that it skips, and its own conversions refuse valid big numbers.
[[gnu::always_inline]] inline JsonType check_scalar(std::string_view token, bool may_have_escapes) {
  if (token.size() >= 2 && token.front() == '"' && token.back() == '"') {
    if (may_have_escapes && !has_valid_escapes(token.substr(1, token.size() - 2))) refuse("a string has a bad escape");
    return JsonType::string;
  }
  if (!token.empty() && token[0] != '0' && std::ranges::all_of(token, is_digit)) return JsonType::number;
  if (token == "null") return JsonType::null;
  if (is_json_number(token)) return JsonType::number;
  if (token == "true" || token == "false") return JsonType::boolean;
  refuse("a bad literal or number");
}

}  // namespace

struct JsonIndex::Parser {
  /// Visits the value of the node at `at`, or only checks it if that is `unindexed`.
  [[gnu::always_inline]] void visit(ondemand::value& value, int depth, std::size_t at) {
    const std::string_view token = value.raw_json_token();
    if (token.data() >= end || token.data() + token.size() >= end) refuse(simdjson::INCOMPLETE_ARRAY_OR_OBJECT);
    const bool is_scalar = token[0] != '{' && token[0] != '[';
    JsonType type = token[0] == '{' ? JsonType::object : JsonType::array;
    const char* last = is_scalar ? token.data() + token.size() : visit_inside(value, type, depth);
    if (*last != ',' && *last != '}' && *last != ']') refuse(simdjson::TAPE_ERROR);
    while (is_json_space(last[-1])) --last;
    const std::string_view raw(token.data(), last);
    if (is_scalar) type = check_scalar(raw, has_backslash(raw));
    if (at != unindexed) finish(at, type, raw);
  }

  /// Returns what follows the object or array.
  const char* visit_inside(ondemand::value value, JsonType type, int depth) {
    if (depth >= max_depth) refuse(fmt::format("it is nested more than {} levels deep, the limit", max_depth));
    if (type == JsonType::object) {
      visit_members(checked(value.get_object()), depth + 1);
    } else {
      visit_elements(checked(value.get_array()), depth + 1, false);
    }
    return checked(document.current_location());
  }

  void visit_members(ondemand::object object, int depth) {
    const bool indexed = depth <= indexed_depth && arrays_open == 0;
    for (auto member : object) {
      ondemand::field field = checked(std::move(member));
      const char* name_end = field.value().raw_json_token().data();
      if (name_end >= end) refuse(simdjson::INCOMPLETE_ARRAY_OR_OBJECT);
      // Only a colon and whitespace lie between the name's closing quote and the value.
      do {
        --name_end;
      } while (*name_end != '"');
      const std::string_view name(field.key().raw(), name_end);
      const bool escapes = has_backslash(name);
      if (escapes && !has_valid_escapes(name)) refuse("a name has a bad escape");
      if (indexed) {
        JsonNode& node = nodes.emplace_back();
        node.name = name;
        node.name_has_escapes = escapes;
      }
      visit(field.value(), depth, indexed ? nodes.size() - 1 : unindexed);
    }
  }

  void visit_elements(ondemand::array array, int depth, bool indexed) {
    ++arrays_open;
    for (auto element : array) {
      if (indexed) nodes.emplace_back();
      ondemand::value value = checked(element);
      visit(value, depth, indexed ? nodes.size() - 1 : unindexed);
    }
    --arrays_open;
  }

  /// For parts of the text in their order. Few have one, so a single search serves for many.
  bool has_backslash(std::string_view part) {
    if (next_backslash <= part.data()) {
      const void* found = std::memchr(part.data(), '\\', static_cast<std::size_t>(end - part.data()));
      next_backslash = found != nullptr ? static_cast<const char*>(found) : end;
    }
    return next_backslash < part.data() + part.size();
  }

  void finish(std::size_t at, JsonType type, std::string_view raw) {
    nodes[at].type = type;
    nodes[at].raw = raw;
    nodes[at].span = static_cast<std::uint32_t>(nodes.size() - at);
  }

  void parse(std::string_view text) {
    document = checked(parser.iterate(text.data(), text.size(), text.size() + json_padding_bytes));
    end = text.data() + text.size();
    next_backslash = text.data();
    arrays_open = 0;
    nodes.assign(1, {});
    if (text[0] != '{' && text[0] != '[') {
      if (checked(document.raw_json_token()).size() < text.size()) refuse("it is not an object, or other text follows");
      return finish(0, check_scalar(text, true), text);
    }
    if (text[0] == '{') {
      visit_members(checked(document.get_object()), 1);
    } else {
      visit_elements(checked(document.get_array()), 1, true);
    }
    if (document.current_location().error() == simdjson::SUCCESS) refuse("a second document follows the first");
    finish(0, text[0] == '{' ? JsonType::object : JsonType::array, text);
  }

  static constexpr std::size_t unindexed = -1;

  ondemand::parser parser;
  ondemand::document document;
  std::vector<JsonNode> nodes;
  JsonSkeleton skeleton;
  const char* end = nullptr;
  const char* next_backslash = nullptr;
  int arrays_open = 0;
};

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text); }

JsonIndex::JsonIndex() : parser_(std::make_unique<Parser>()) {}
JsonIndex::~JsonIndex() = default;

JsonValue JsonIndex::parse(std::string_view text) {
  text = trim_json_space(text);
  if (text.empty()) refuse(simdjson::EMPTY);
  if (const JsonNode* const nodes = parser_->skeleton.match(text)) return JsonValue(nodes);
  parser_->parse(text);
  parser_->skeleton.offer(parser_->nodes);
  return JsonValue(parser_->nodes.data());
}

std::string_view JsonValue::decode(std::string_view inside, Arena& arena) {
  char* out = arena.allocate(inside.size());
  const std::size_t size = unescape(inside, out);
  out[size] = '\0';
  return {out, size};
}

std::string_view JsonValue::text(Arena& arena) const {
  if (!is(JsonType::string)) return {};
  return inside().find('\\') == std::string_view::npos ? inside() : decode(inside(), arena);
}

std::optional<std::int64_t> JsonValue::integer() const {
  const std::string_view digits = is(JsonType::string) ? inside() : raw();
  std::int64_t value = 0;
  // Every event has several, and this many digits cannot overflow.
  if (!digits.empty() && digits.size() <= 18) {
    const auto add = [&](char c) { return is_digit(c) && (value = value * 10 + (c - '0')) >= 0; };
    if (std::ranges::all_of(digits, add)) return value;
  }
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc{} || stop != digits.data() + digits.size()) return std::nullopt;
  return value;
}

bool JsonValue::escaped_name_is(std::string_view name) const { return unescaped(node_->name) == name; }

std::size_t JsonValue::size() const {
  std::size_t count = 0;
  for (Iterator it = begin(); it != end(); ++it) ++count;
  return count;
}

}  // namespace detoast
