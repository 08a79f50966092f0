#include "connectors/postgres/values/topic_decoder.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <charconv>

#include "connectors/postgres/client/text_cursor.h"
#include "connectors/postgres/values/topic_numbers.h"
#include "formats/json/json_index.h"
#include "formats/json/json_text.h"
#include "processor/base/bytes.h"
#include "processor/base/joined.h"

namespace detoast::postgres {
namespace {

using Decoded = Type::Kind;

// That of Postgres.
constexpr int max_dimensions = 6;

std::string floating_from_topic(std::string_view json) {
  if (json == R"("NaN")" || json == R"("Infinity")" || json == R"("-Infinity")")
    return std::string(json.substr(1, json.size() - 2));
  if (!is_json_number(json)) refuse_misfit();
  return std::string(json.ends_with(".0") ? json.substr(0, json.size() - 2) : json);
}

std::string bytes_from_topic(const TopicType& column, std::string text) {
  std::string bytes;
  const bool can_be_hex = text.size() % 2 == 0 && has_only(text, "0123456789abcdef");
  if (!column.binary && can_be_hex && text.size() % 4 == 0 && !text.empty())
    refuse_ambiguity("hex or base64", "--connector");
  const bool is_hex = column.binary ? column.binary == BinaryMode::hex : can_be_hex;
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  if (!(is_hex ? decode_hex(text, bytes) : decode_base64(text, bytes))) refuse_misfit();
  return bytes;
}

std::string bits_from_topic(const Type& type, std::string_view base64) {
  if (type.name == "varbit" || !type.size)
    throw Error(ErrorKind::input, "is a bit string that has lost its length", "Leave the column out of the events");
  std::string bytes;
  if (!decode_base64(base64, bytes)) refuse_misfit();
  std::string bits(static_cast<std::size_t>(std::clamp(*type.size, 0, 83'886'080)), '0');
  for (std::size_t i = 0; i < 8 * bytes.size(); ++i) {
    if ((static_cast<unsigned char>(bytes[i / 8]) >> (i % 8) & 1U) == 0) continue;
    if (i >= bits.size()) refuse_misfit();
    bits[bits.size() - 1 - i] = '1';
  }
  return bits;
}

// Debezium closes the ring of a polygon, and gives all four corners of a box.
std::string figure_from_topic(std::string_view wkb, std::string_view kind, bool is_closed) {
  ByteReader reader(wkb, "a figure");
  if (reader.take(kind == "box" || kind == "polygon" ? 9 : 5)[0] != 1) refuse_misfit();
  std::vector<std::string> points;
  for (auto left = from_little_endian<std::uint32_t>(reader.take(4)); left > 0; --left) {
    const auto x = from_little_endian<double>(reader.take(8));
    points.push_back(fmt::format("({},{})", x, from_little_endian<double>(reader.take(8))));
  }
  if (kind == "box" && points.size() == 5) return points[0] + ',' + points[2];
  if (kind == "polygon" && points.size() > 1) points.pop_back();
  const std::string list = joined(points, ",");
  return kind == "polygon" || is_closed ? '(' + list + ')' : '[' + list + ']';
}

std::string geometry_from_topic(JsonValue value, Arena& arena) {
  const auto number = [](JsonValue part) { return floating_from_topic(part.raw()); };
  const auto point = [&](JsonValue part) { return fmt::format("({},{})", number(part["x"]), number(part["y"])); };
  if (value["x"].exists()) return point(value);
  if (value["center"].exists()) return fmt::format("<{},{}>", point(value["center"]), number(value["radius"]));
  if (value["a"].exists())
    return fmt::format("{{{},{},{}}}", number(value["a"]), number(value["b"]), number(value["c"]));
  std::string wkb;
  if (!value["wkb"].is(JsonType::string) || !decode_base64(value["wkb"].text(arena), wkb)) refuse_misfit();
  if (const std::string_view kind = value["extensions"]["type"].text(arena); !kind.empty())
    return figure_from_topic(wkb, kind, value["extensions"]["closed"].text(arena) == "true");
  std::string hex;
  append_hex(hex, wkb);
  std::ranges::transform(hex, hex.begin(), [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  return hex;
}

std::string hstore_from_topic(JsonValue object, Arena& arena) {
  if (!object.is(JsonType::object)) refuse_misfit();
  std::string text;
  for (const JsonValue member : object) {
    if (!member.is(JsonType::string) && !member.is(JsonType::null)) refuse_misfit();
    text += fmt::format("{}{}=>{}", text.empty() ? "" : ", ", quote_element(member.name(arena)),
                        member.is(JsonType::null) ? "NULL" : quote_element(member.text(arena)));
  }
  return text;
}

class TopicDecoder final : public ColumnDecoder {
 public:
  explicit TopicDecoder(const ColumnHints& hints) : column_(hints) {
    is_type_vague = column_.is_vague;
    if (column_.type.kind == Decoded::array) {
      const auto element_of = [](const Type* array) { return array != nullptr ? array->element.get() : nullptr; };
      element_ = std::make_unique<TopicDecoder>(
          ColumnHints{hints.schema != nullptr ? hints.schema->parts.data() : nullptr, element_of(hints.source),
                      element_of(hints.sink), hints.connector});
      column_.type.element = std::make_shared<const Type>(element_->type);
      if (hints.schema != nullptr) column_.type.name = '_' + element_->type.name;
      is_type_vague |= element_->is_type_vague;
    }
    type = column_.type;
  }

  std::string_view decode(std::string_view json, Arena& arena) override {
    std::string_view text;
    try {
      text = convert(json, arena);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) refuse_misfit();
      throw;
    }
    if (text.find('\0') != std::string_view::npos)
      throw Error(ErrorKind::input, "has a zero byte, which no text of Postgres has");
    return text;
  }

 private:
  /// It ends the life of what the last call returned.
  JsonValue parse(std::string_view json, Arena& arena) {
    if (!index_) index_.emplace();
    return index_->parse(arena.copy(json));
  }

  std::vector<std::string_view> elements(std::string_view json, Arena& arena) {
    if (!json.starts_with('[')) refuse_misfit();
    std::vector<std::string_view> found;
    for (const JsonValue element : parse(json, arena)) found.push_back(element.raw());
    return found;
  }

  std::string_view convert(std::string_view json, Arena& arena) {
    const bool is_string = json.starts_with('"');
    const bool is_flag = json == "true" || json == "false";
    std::string_view text = is_string ? json.substr(1, json.size() - 2) : json;
    if (is_string && text.find('\\') != std::string_view::npos) text = arena.copy(unescaped(text));
    if (column_.is_text_in_bytes) return arena.copy(bytes_from_topic(column_, std::string(text)));
    switch (type.kind) {
      case Decoded::text:
      case Decoded::other:
      case Decoded::uuid:
      case Decoded::geometry:
        return json.starts_with('{') ? arena.copy(from_struct(json, arena)) : text;
      case Decoded::boolean:
        if (!is_flag) refuse_misfit();
        return json == "true" ? "t" : "f";
      case Decoded::integer:
        if (is_flag) return json == "true" ? "1" : "0";
        return checked<std::int64_t>(json);
      case Decoded::floating:
        text = arena.copy(floating_from_topic(json));
        return type.bits == 32 ? checked<float>(text) : checked<double>(text);
      case Decoded::bits:
        if (is_flag) return json == "true" ? "1" : "0";
        return arena.copy(bits_from_topic(type, text));
      default:
        return arena.copy(convert_others(json, text, is_string, arena));
    }
  }

  template <class Number>
  static std::string_view checked(std::string_view text) {
    Number number{};
    const char* const end = text.data() + text.size();
    if (std::from_chars(text.data(), end, number) != std::from_chars_result{end, std::errc{}}) refuse_misfit();
    return text;
  }

  std::string convert_others(std::string_view json, std::string_view text, bool is_string, Arena& arena) {
    std::string out;
    switch (type.kind) {
      case Decoded::numeric:
      case Decoded::money:
        return json.starts_with('{') ? from_scaled(parse(json, arena), arena)
                                     : decimal_from_topic(column_, text, is_string);
      case Decoded::bytea:
        if (!is_string) refuse_misfit();
        append_hex(out = "\\x", bytes_from_topic(column_, std::string(text)));
        return out;
      case Decoded::hstore:
        return hstore_from_topic(parse(text, arena), arena);
      case Decoded::vector:
        return '[' + joined(elements(json, arena), ",", floating_from_topic) + ']';
      case Decoded::array:
        append_array(out, json, 1, arena);
        return out;
      default:
        return moment_from_topic(column_, text, is_string);
    }
  }

  std::string from_scaled(JsonValue value, Arena& arena) const {
    const std::optional<std::int64_t> scale = value["scale"].integer();
    if (!scale) refuse_misfit();
    return decimal_from_unscaled(column_, value["value"].text(arena), *scale);
  }

  // For a column that takes text. What is none of Debezium's structs is an hstore.
  std::string from_struct(std::string_view json, Arena& arena) {
    const JsonValue value = parse(json, arena);
    if (value["scale"].is(JsonType::number)) return from_scaled(value, arena);
    if (value["dimensions"].is(JsonType::number)) {
      const std::string_view size = value["dimensions"].raw();
      const auto entry = [&](std::string_view pair) { return joined(elements(pair, arena), ":", floating_from_topic); };
      return fmt::format("{{{}}}/{}", joined(elements(value["vector"].raw(), arena), ",", entry), size);
    }
    const bool is_figure = (value["wkb"].exists() && value["srid"].exists()) || value["radius"].is(JsonType::number) ||
                           value["a"].is(JsonType::number);
    return is_figure || type.kind == Decoded::geometry ? geometry_from_topic(value, arena)
                                                       : hstore_from_topic(value, arena);
  }

  void append_array(std::string& out, std::string_view json, int depth, Arena& arena) {
    if (depth > max_dimensions) refuse_misfit();
    const std::size_t start = (out += '{').size();
    for (const std::string_view element : elements(json, arena)) {
      if (out.size() > start) out += element_->type.delimiter;
      if (element == "null") {
        out += "NULL";
      } else if (element.starts_with('[') && element_->type.kind != Decoded::vector) {
        append_array(out, element, depth + 1, arena);
      } else {
        const std::string_view text = element_->decode(element, arena);
        const bool is_plain = !text.empty() && text.find_first_of("{}\",;\\ \t\n\r\v\f") == std::string_view::npos &&
                              (text.size() != 4 || strncasecmp(text.data(), "null", 4) != 0);
        out += is_plain ? std::string(text) : quote_element(text);
      }
    }
    out += '}';
  }

  TopicType column_;
  std::unique_ptr<TopicDecoder> element_;
  std::optional<JsonIndex> index_;
};

}  // namespace

std::unique_ptr<ColumnDecoder> topic_decoder(const ColumnHints& hints) { return std::make_unique<TopicDecoder>(hints); }

}  // namespace detoast::postgres
