#include <bit>
#include <chrono>

#include "formats/json/json_cursor.h"
#include "formats/json/json_text.h"
#include "formats/protobuf/json_bridge.h"

namespace detoast::protobuf {
namespace {

bool may_be_left_out(const Field& field) { return !field.has_presence && !field.is_repeated; }

/// Reads JSON by a field, and writes Protobuf.
class JsonTranscoder : public JsonCursor {
 public:
  JsonTranscoder(std::string& out, std::string_view json) : JsonCursor(json), out_(out) {}

  bool value(const Field& field) {
    if (skip("null")) return true;
    if (!field.is_repeated) return element(field);
    const bool is_object = skip("{");
    if (!is_object && !skip("[")) return false;
    for (bool is_first = true; !skip(is_object ? "}" : "]"); is_first = false) {
      if ((!is_first && !skip(",")) || !(is_object ? entry(field, ":") : element(field))) return false;
    }
    return true;
  }

 private:
  bool element(const Field& field) {
    switch (field.kind) {
      case Kind::message:
        return message(field);
      case Kind::string:
      case Kind::bytes:
        return text(field);
      case Kind::float32:
        return real<std::uint32_t, float>(field);
      case Kind::float64:
        return real<std::uint64_t, double>(field);
      case Kind::boolean:
        append_integer(out_, is_at('t') ? 1 : 0, field);
        return skip("true") || skip("false");
      case Kind::int32:
        return integer<std::int32_t>(field);
      case Kind::int64:
        return integer<std::int64_t>(field);
      default:
        return false;
    }
  }

  template <class Integer>
  bool integer(const Field& field) {
    Integer read = 0;
    const bool fits = number(read);
    append_integer(out_, read, field);
    return fits;
  }

  template <class Bits, class Float>
  bool real(const Field& field) {
    Float read = 0;
    if (!floating(read)) return false;
    if (std::bit_cast<Bits>(read) == 0 && may_be_left_out(field)) return true;
    put_tag(out_, field.number, wire_of(field.kind));
    put_little_endian(out_, std::bit_cast<Bits>(read));
    return true;
  }

  bool text(const Field& field) {
    std::string_view inside;
    std::string bytes;
    if (!string(inside) || (field.kind == Kind::bytes && !decode_base64(inside, bytes))) return false;
    append_bytes(out_, field.kind == Kind::bytes ? bytes : unescaped(inside), field);
    return true;
  }

  bool entry(const Field& field, std::string_view separator) {
    if (field.message == nullptr || field.message->meaning != Meaning::entry) return false;
    const std::size_t start = open_message(out_, field);
    const bool fits = value(field.message->fields[0]) && skip(separator) && value(field.message->fields[1]);
    close_message(out_, start);
    return fits;
  }

  bool message(const Field& field) {
    const Message& type = *field.message;
    if (type.meaning == Meaning::entry) return skip("[") && entry(field, ",") && skip("]");
    const std::size_t start = open_message(out_, field);
    const bool fits = type.meaning == Meaning::structure                                     ? structure(type)
                      : type.meaning == Meaning::wrapper || type.meaning == Meaning::decimal ? element(type.fields[0])
                                                                                             : time(type);
    if (type.meaning == Meaning::decimal) {
      append_integer(out_, field.precision, type.fields[1]);
      append_integer(out_, field.scale, type.fields[2]);
    }
    close_message(out_, start);
    return fits;
  }

  bool structure(const Message& type) {
    if (!skip("{")) return false;
    for (const Field& field : type.fields) {
      std::string_view name;
      if ((&field != type.fields.data() && !skip(",")) || !string(name) || name != field.name || !skip(":") ||
          !value(field))
        return false;
    }
    return skip("}");
  }

  bool time(const Message& type) {
    namespace chrono = std::chrono;
    std::int64_t count = 0;
    if (!number(count)) return false;
    const auto put = [&](std::initializer_list<std::int64_t> parts) {
      for (const std::int64_t& part : parts)
        append_integer(out_, part, type.fields[static_cast<std::size_t>(&part - parts.begin())]);
    };
    const std::int64_t millis = (count % 1000 + 1000) % 1000;
    if (type.meaning == Meaning::timestamp) put({count / 1000 - (count % 1000 < 0 ? 1 : 0), millis * 1'000'000});
    if (type.meaning == Meaning::time)
      put({count / 3'600'000, count / 60'000 % 60, count / 1000 % 60, millis * 1'000'000});
    if (type.meaning != Meaning::date) return true;
    // Google's dates have the years 1 to 9999.
    if (count < -719'162 || count > 2'932'896) return false;
    const chrono::year_month_day date{chrono::sys_days(chrono::days(count))};
    put({static_cast<int>(date.year()), static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day())});
    return true;
  }

  std::string& out_;
};

}  // namespace

void append_integer(std::string& out, std::int64_t value, const Field& field) {
  if (field.message != nullptr) {
    const std::size_t start = open_message(out, field);
    append_integer(out, value, field.message->fields[0]);
    return close_message(out, start);
  }
  if (value == 0 && may_be_left_out(field)) return;
  put_tag(out, field.number, Wire::varint);
  put_signed_varint(out, value);
}

void append_bytes(std::string& out, std::string_view value, const Field& field) {
  if (field.message != nullptr) {
    const std::size_t start = open_message(out, field);
    append_bytes(out, value, field.message->fields[0]);
    return close_message(out, start);
  }
  if (value.empty() && may_be_left_out(field)) return;
  put_tag(out, field.number, Wire::sized);
  put_text(out, value);
}

bool append_from_json(std::string& out, std::string_view json, const Field& field) {
  JsonTranscoder transcoder(out, json);
  return transcoder.value(field) && transcoder.is_done();
}

}  // namespace detoast::protobuf
