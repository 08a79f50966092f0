#include "formats/protobuf/connect_proto.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "detoast/error.h"
#include "formats/connect/names.h"

namespace detoast::protobuf {
namespace {

using Is = ConnectSchema::Kind;

std::string last_part(const std::string& name) { return field_name(name.substr(name.rfind('.') + 1), NameMode::avro); }

class ProtoWriter {
 public:
  explicit ProtoWriter(Nullables nullables) : nullables_(nullables) {}

  std::string file(const ConnectSchema& schema) {
    const std::string name = schema_name(schema.name, NameMode::avro);
    const std::string body = message(last_part(name), schema.parts, "");
    std::string text = "syntax = \"proto3\";\n";
    if (const std::size_t dot = name.rfind('.'); dot != std::string::npos)
      text += fmt::format("package {};\n", name.substr(0, dot));
    for (const std::string_view import : imports_) text += fmt::format("import \"{}\";\n", import);
    return text + '\n' + body;
  }

 private:
  /// The messages that one message defines, and the names that are taken in it.
  struct Scope {
    std::string indent;
    std::string definitions;
    std::set<std::string> fields, messages;
  };

  std::string message(const std::string& name, const std::vector<ConnectSchema>& parts, const std::string& indent) {
    Scope scope{indent + "  "};
    for (const ConnectSchema& part : parts) {
      if (scope.fields.insert(field_name(part.field.value(), NameMode::avro)).second) continue;
      throw Error(ErrorKind::input,
                  fmt::format("two columns have the name {} in Protobuf", field_name(*part.field, NameMode::avro)),
                  "Rename one");
    }
    std::string fields;
    int number = 0;
    for (const ConnectSchema& part : parts) {
      fields += fmt::format("{}{} {} = {}{};\n", scope.indent, field_type(part, scope),
                            field_name(*part.field, NameMode::avro), ++number, options(part));
    }
    return fmt::format("{0}message {1} {{\n{2}{3}{0}}}\n", indent, name, fields, scope.definitions);
  }

  std::string field_type(const ConnectSchema& schema, Scope& scope) {
    if (schema.kind == Is::array) {
      if (schema.parts[0].kind == Is::array || schema.parts[0].kind == Is::map)
        throw Error(ErrorKind::input,
                    fmt::format("{} is an array of collections, which Protobuf cannot hold", *schema.field));
      return "repeated " + type(schema.parts[0], scope);
    }
    if (schema.kind == Is::map) {
      const ConnectSchema entry{
          .kind = Is::structure,
          .name = fmt::format("ConnectDefault{}Entry", ++maps_),
          .parts = {schema.parts[0].as("key", false), schema.parts[1].as("value", schema.parts[1].is_optional)}};
      return "repeated " + type(entry, scope);
    }
    const std::string name = type(schema, scope);
    const bool is_scalar = schema.kind != Is::structure && name.find('.') == std::string::npos;
    return (schema.is_optional && is_scalar && nullables_ == Nullables::optional ? "optional " : "") + name;
  }

  std::string imported(std::string_view file, std::string name) {
    imports_.insert(file);
    return name;
  }

  std::string type(const ConnectSchema& schema, Scope& scope) {
    if (schema.name == connect_decimal) return imported("confluent/type/decimal.proto", ".confluent.type.Decimal");
    if (schema.name == connect_date) return imported("google/type/date.proto", ".google.type.Date");
    if (schema.name == connect_time) return imported("google/type/timeofday.proto", ".google.type.TimeOfDay");
    if (schema.name == connect_timestamp)
      return imported("google/protobuf/timestamp.proto", ".google.protobuf.Timestamp");
    if (schema.kind == Is::structure) {
      std::string name = last_part(schema.name);
      while (scope.fields.contains(name)) name += "Message";
      if (scope.messages.insert(name).second) scope.definitions += message(name, schema.parts, scope.indent);
      return name;
    }
    const auto kind = static_cast<std::size_t>(schema.kind == Is::int8 ? Is::int32 : schema.kind);
    constexpr std::array scalars{"bool", "int32", "int32", "int64", "float", "double", "string", "bytes"};
    constexpr std::array wrappers{"Bool", "Int32", "Int32", "Int64", "Float", "Double", "String", "Bytes"};
    if (!schema.is_optional || nullables_ != Nullables::wrapper) return scalars.at(kind);
    return imported("google/protobuf/wrappers.proto", fmt::format(".google.protobuf.{}Value", wrappers.at(kind)));
  }

  // Confluent's converter needs these to give a consumer the same Connect schema.
  std::string options(const ConnectSchema& field) {
    const ConnectSchema& schema = field.kind == Is::array ? field.parts[0] : field;
    std::string list;
    const auto add = [&](const char* key, const std::string& value) {
      list += fmt::format(R"({}{{ key: "{}", value: "{}" }})", list.empty() ? "" : ", ", key, value);
    };
    if (schema.kind == Is::int16) add("connect.type", "int16");
    if (schema.kind == Is::int8) add("connect.type", "int8");
    if (schema.name == connect_decimal) {
      if (const auto precision = schema.number("connect.decimal.precision"))
        add("precision", std::to_string(*precision));
      add("scale", std::to_string(schema.number("scale").value_or(0)));
    }
    if (list.empty()) return {};
    return imported("confluent/meta.proto", fmt::format(" [(confluent.field_meta) = {{ params: [{}] }}]", list));
  }

  Nullables nullables_;
  std::set<std::string_view> imports_;
  int maps_ = 0;
};

}  // namespace

std::string schema_text(const ConnectSchema& schema, Nullables nullables) {
  return ProtoWriter(nullables).file(schema);
}

}  // namespace detoast::protobuf
