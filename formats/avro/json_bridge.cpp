#include "formats/avro/json_bridge.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "formats/json/json_cursor.h"
#include "formats/json/json_text.h"

namespace detoast::avro {
namespace {

void append_collection(std::string& out, Reader& reader, const Node& type, std::size_t max_bytes) {
  const bool is_map = type.kind == Kind::map;
  out += is_map ? '{' : '[';
  const std::size_t start = out.size();
  while (std::uint64_t left = reader.block(type)) {
    for (; left > 0; --left) {
      if (out.size() > start) out += ',';
      if (is_map) {
        append_json_string(out, reader.text());
        out += ':';
      }
      append_as_json(out, reader, *type.parts[0], max_bytes);
    }
  }
  out += is_map ? '}' : ']';
}

/// Reads JSON by a type, and writes Avro.
class Transcoder : public JsonCursor {
 public:
  Transcoder(std::string& out, std::string_view json) : JsonCursor(json), out_(out) {}

  bool value(const Node& type) {
    switch (type.kind) {
      case Kind::null:
        return skip("null");
      case Kind::boolean:
        out_ += static_cast<char>(is_at('t'));
        return skip("true") || skip("false");
      case Kind::int32:
        return integer<std::int32_t>();
      case Kind::int64:
        return integer<std::int64_t>();
      case Kind::float32:
        return floating<std::uint32_t, float>();
      case Kind::float64:
        return floating<std::uint64_t, double>();
      case Kind::string:
        return text(false);
      case Kind::bytes:
        return text(true);
      case Kind::array:
      case Kind::map:
        return collection(type);
      case Kind::record:
        return record(type);
      case Kind::choice:
        return nullable(Nullable(type));
      default:
        return false;
    }
  }

 private:
  template <class Integer>
  bool integer() {
    Integer number = 0;
    const bool fits = JsonCursor::number(number);
    put_long(out_, number);
    return fits;
  }

  template <class Bits, class Float>
  bool floating() {
    Float number = 0;
    const bool fits = JsonCursor::floating(number);
    put_little_endian(out_, std::bit_cast<Bits>(number));
    return fits;
  }

  bool text(bool is_base64) {
    std::string_view inside;
    if (!string(inside)) return false;
    if (is_base64 && !decode_base64(inside, decoded_)) return false;
    if (!is_base64 && inside.find('\\') == std::string_view::npos) {
      put_bytes(out_, inside);
    } else {
      put_bytes(out_, is_base64 ? decoded_ : unescaped(inside));
    }
    return true;
  }

  bool nullable(const Nullable& type) {
    if (type.null_branch < 0) return false;
    const bool is_null = skip("null");
    put_long(out_, is_null ? type.null_branch : type.value_branch());
    return is_null || value(*type.value);
  }

  bool collection(const Node& type) {
    const bool is_map = type.kind == Kind::map;
    if (!skip(is_map ? "{" : "[")) return false;
    const std::size_t start = out_.size();
    std::int64_t count = 0;
    for (; !skip(is_map ? "}" : "]"); ++count) {
      if ((count > 0 && !skip(",")) || (is_map && !(text(false) && skip(":"))) || !value(*type.parts[0])) return false;
    }
    std::string head;
    put_long(head, count);
    out_.insert(start, head);
    if (count > 0) put_long(out_, 0);
    return true;
  }

  bool record(const Node& type) {
    // An entry of a map whose keys are no strings.
    if (type.parts.size() == 2 && skip("["))
      return value(*type.parts[0]) && skip(",") && value(*type.parts[1]) && skip("]");
    if (!skip("{")) return false;
    for (std::size_t i = 0; i < type.parts.size(); ++i) {
      std::string_view name;
      if ((i > 0 && !skip(",")) || !string(name) || name != type.names[i] || !skip(":") || !value(*type.parts[i]))
        return false;
    }
    return skip("}");
  }

  std::string& out_;
  std::string decoded_;
};

}  // namespace

void append_as_json(std::string& out, Reader& reader, const Node& type, std::size_t max_bytes) {
  if (out.size() > max_bytes)
    throw Error(ErrorKind::input, fmt::format("it is longer than {} bytes as JSON", max_bytes));
  switch (type.kind) {
    case Kind::null:
      return void(out += "null");
    case Kind::boolean:
      return void(out += reader.take(1)[0] != 0 ? "true" : "false");
    case Kind::int32:
    case Kind::int64:
      return void(out += fmt::format_int(reader.number()).c_str());
    case Kind::float32:
      return append_json_number(out, from_little_endian<float>(reader.take(4)));
    case Kind::float64:
      return append_json_number(out, from_little_endian<double>(reader.take(8)));
    case Kind::enumeration:
      return append_json_string(out, type.names[reader.index(type.names.size())]);
    case Kind::fixed:
    case Kind::bytes:
      append_base64(out += '"', type.kind == Kind::fixed ? reader.take(type.fixed_bytes) : reader.text());
      return void(out += '"');
    case Kind::string:
      return append_json_string(out, reader.text());
    case Kind::choice:
      return append_as_json(out, reader, *type.parts[reader.index(type.parts.size())], max_bytes);
    case Kind::array:
    case Kind::map:
      return append_collection(out, reader, type, max_bytes);
    case Kind::record:
      out += '{';
      for (std::size_t i = 0; i < type.parts.size(); ++i) {
        append_json_string(out += i > 0 ? "," : "", type.names[i]);
        append_as_json(out += ':', reader, *type.parts[i], max_bytes);
      }
      out += '}';
  }
}

bool append_from_json(std::string& out, std::string_view json, const Node& type) {
  Transcoder transcoder(out, json);
  return transcoder.value(type) && transcoder.is_done();
}

}  // namespace detoast::avro
