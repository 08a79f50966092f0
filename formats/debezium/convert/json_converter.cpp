// JsonConverter, and the converters that write texts and bytes as they are.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "formats/connect/java_chars.h"
#include "formats/debezium/convert/slot_values.h"
#include "formats/json/json_text.h"

namespace detoast {
namespace {

/// Jackson writes a character above U+FFFF as two escapes. A key must have the same bytes to get the same partition.
void escape_astral(std::string& json) {
  if (std::ranges::none_of(json, starts_astral)) return;
  std::string escaped;
  for (std::string_view rest = json; !rest.empty();) {
    if (!starts_astral(rest[0]) || rest.size() < 4) {
      escaped += rest[0];
      rest.remove_prefix(1);
      continue;
    }
    const auto [high, low] = surrogates_of(take_character(rest));
    escaped += fmt::format("\\u{:04X}\\u{:04X}", high, low);
  }
  json = std::move(escaped);
}

class JsonWriter final : public PartWriter {
 public:
  JsonWriter(const Part& part, const TableSchema* table, const ValueWriting& values, bool is_key) : is_key_(is_key) {
    if (values.modes.has_schemas) {
      part.whole_schema().append_json(end_ = R"({"schema":)");
      end_ += R"(,"payload":)";
    }
    add(part, table, values);
    if (values.modes.has_schemas) end_ += '}';
  }

  bool write(std::string& out, const Occasion& occasion) override {
    out.clear();
    for (const Step& step : steps_) step.value.append_json(out += step.text, occasion);
    out += end_;
    if (is_key_) escape_astral(out);
    return true;
  }

 private:
  struct Step {
    std::string text;
    SlotValues value;
  };

  void add(const Part& part, const TableSchema* table, const ValueWriting& values) {
    if (part.is_null || !part.json.empty()) return void(end_ += part.is_null ? "null" : part.json);
    if (part.slot) return steps_.push_back({std::exchange(end_, {}), SlotValues(*part.slot, table, values)});
    end_ += '{';
    for (const Part& field : part.fields) {
      append_json_string(end_ += &field == part.fields.data() ? "" : ",", field.schema.field.value());
      end_ += ':';
      add(field, table, values);
    }
    end_ += '}';
  }

  std::vector<Step> steps_;
  std::string end_;
  bool is_key_;
};

/// A string without its quotes, and no bytes for a null.
class TextWriter final : public PartWriter {
 public:
  TextWriter(const Part& part, const TableSchema* table, const ValueWriting& values)
      : json_(part, table, values, false) {}

  bool write(std::string& out, const Occasion& occasion) override {
    json_.write(out, occasion);
    if (out == "null") return false;
    if (!out.starts_with('"')) return true;
    out.pop_back();
    out.erase(0, 1);
    if (out.find('\\') != std::string::npos) out = unescaped(out);
    return true;
  }

 private:
  JsonWriter json_;
};

/// As Java prints a struct: Struct{id=1,name=a}.
class StructTextWriter final : public PartWriter {
 public:
  StructTextWriter(const Part& part, const TableSchema* table, const ValueWriting& values) {
    for (const Part& field : part.fields)
      fields_.emplace_back(field.schema.field.value(), TextWriter(field, table, values));
  }

  bool write(std::string& out, const Occasion& occasion) override {
    out = "Struct{";
    const char* separator = "";
    for (auto& [name, writer] : fields_) {
      if (writer.write(text_, occasion)) out.append(std::exchange(separator, ",")).append(name).append("=") += text_;
    }
    out += '}';
    return true;
  }

 private:
  std::vector<std::pair<std::string, TextWriter>> fields_;
  std::string text_;
};

/// The bytes of a string or of bytes, and the JSON of anything else.
class RawWriter final : public PartWriter {
 public:
  RawWriter(const Part& part, const TableSchema* table, const ValueWriting& values)
      : value_(*part.slot, table, values) {}

  bool write(std::string& out, const Occasion& occasion) override {
    const FactValue value = value_.plain_value(occasion);
    if (const auto* const json = std::get_if<JsonText>(&value)) {
      out = json->json.starts_with('"') ? unescaped(json->json.substr(1, json->json.size() - 2))
                                        : std::string(json->json);
      return json->json != "null";
    }
    const auto* const number = std::get_if<std::int64_t>(&value);
    number != nullptr ? out = std::to_string(*number) : out = std::get<std::string_view>(value);
    return true;
  }

 private:
  SlotValues value_;
};

class RawConverter final : public Converter {
 public:
  explicit RawConverter(ValueWriting values) : values_(std::move(values)) {}

  std::unique_ptr<PartWriter> compile(const Part& part, const TableSchema* table, const std::string&) override {
    const bool is_bare = part.schema.kind == ConnectSchema::Kind::bytes || !values_.modes.has_schemas;
    if (part.slot && !part.is_null && is_bare) return std::make_unique<RawWriter>(part, table, values_);
    return std::make_unique<TextWriter>(part, table, values_);
  }

 private:
  ValueWriting values_;
};

class JsonConverter final : public Converter {
 public:
  JsonConverter(ValueWriting values, bool is_key) : values_(std::move(values)), is_key_(is_key) {}

  std::unique_ptr<PartWriter> compile(const Part& part, const TableSchema* table, const std::string&) override {
    return std::make_unique<JsonWriter>(part, table, values_, is_key_);
  }

 private:
  ValueWriting values_;
  bool is_key_;
};

class TextConverter final : public Converter {
 public:
  TextConverter(ValueWriting values, bool structs_are_json)
      : values_(std::move(values)), structs_are_json_(structs_are_json) {}

  std::unique_ptr<PartWriter> compile(const Part& part, const TableSchema* table, const std::string& topic) override {
    if (structs_are_json_ || part.is_null) return std::make_unique<TextWriter>(part, table, values_);
    if (!part.has_fields()) {
      expect_plain(part, topic);
      return std::make_unique<TextWriter>(part, table, values_);
    }
    for (const Part& field : part.fields) expect_plain(field, topic);
    return std::make_unique<StructTextWriter>(part, table, values_);
  }

 private:
  // Java prints the others in forms of its own, such as the address of an array of bytes.
  static void expect_plain(const Part& part, const std::string& topic) {
    using Is = ConnectSchema::Kind;
    const ConnectSchema& schema = part.schema;
    if ((schema.kind <= Is::int64 || schema.kind == Is::string) && !schema.name.starts_with("org.apache.kafka."))
      return;
    throw Error(ErrorKind::usage,
                fmt::format("StringConverter would print {} in {} as only Java does",
                            schema.field.value_or("a key or a value"), topic),
                "Keep the connector, and put detoast relay behind it");
  }

  ValueWriting values_;
  bool structs_are_json_;
};

}  // namespace

std::unique_ptr<Converter> json_converter(const ValueWriting& values, registry::Side side) {
  return std::make_unique<JsonConverter>(values, side == registry::Side::key);
}

std::unique_ptr<Converter> raw_converter(const ValueWriting& values) { return std::make_unique<RawConverter>(values); }

std::unique_ptr<Converter> text_converter(const ValueWriting& values, bool structs_are_json) {
  return std::make_unique<TextConverter>(values, structs_are_json);
}

}  // namespace detoast
