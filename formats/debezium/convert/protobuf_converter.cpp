// Protobuf with Confluent's framing.

#include <utility>

#include "formats/debezium/convert/shared_schemas.h"
#include "formats/debezium/convert/slot_values.h"
#include "formats/protobuf/json_bridge.h"
#include "formats/registry/framing.h"

namespace detoast {
namespace {

class ProtobufWriter final : public PartWriter {
 public:
  ProtobufWriter(const Part& part, const TableSchema* table, const ValueWriting& values, std::uint32_t id,
                 std::shared_ptr<const protobuf::Schema> schema)
      : schema_(std::move(schema)) {
    if (part.is_null) return;
    // The zero stands for the schema's first message.
    root_.emplace().end = registry::confluent_prefix(id) + '\0';
    add_fields(*root_, part, schema_->message({}), table, values);
  }

  bool write(std::string& out, const Occasion& occasion) override {
    out.clear();
    if (root_) append(out, *root_, occasion);
    return root_.has_value();
  }

 private:
  struct Step;
  struct Steps {
    std::vector<Step> steps;
    std::string end;
  };
  /// Constant bytes, and then a field that is either a value or a message.
  struct Step {
    std::string bytes;
    const protobuf::Field* field;
    std::optional<SlotValues> value;
    Steps inner;
  };

  static void add_fields(Steps& to, const Part& whole, const protobuf::Message& message, const TableSchema* table,
                         const ValueWriting& values) {
    for (std::size_t i = 0; i < whole.fields.size(); ++i) {
      const Part& part = whole.fields[i];
      const protobuf::Field& field = message.fields[i];
      if (part.is_null) continue;
      if (!part.json.empty()) {
        if (!protobuf::append_from_json(to.end, part.json, field)) throw std::logic_error("a constant has no Protobuf");
        continue;
      }
      Step& step = to.steps.emplace_back(Step{std::exchange(to.end, {}), &field});
      if (part.slot) step.value.emplace(*part.slot, table, values);
      if (!part.slot) add_fields(step.inner, part, *field.message, table, values);
    }
  }

  static void append(std::string& out, const Steps& all, const Occasion& occasion) {
    for (const Step& step : all.steps) {
      out += step.bytes;
      if (!step.value) {
        const std::size_t start = protobuf::open_message(out, *step.field);
        append(out, step.inner, occasion);
        protobuf::close_message(out, start);
        continue;
      }
      const FactValue value = step.value->plain_value(occasion);
      if (const auto* const number = std::get_if<std::int64_t>(&value)) {
        protobuf::append_integer(out, *number, *step.field);
      } else if (const auto* const bytes = std::get_if<std::string_view>(&value)) {
        protobuf::append_bytes(out, *bytes, *step.field);
      } else if (!protobuf::append_from_json(out, std::get<JsonText>(value).json, *step.field)) {
        step.value->refuse(occasion, "Protobuf");
      }
    }
    out += all.end;
  }

  std::shared_ptr<const protobuf::Schema> schema_;
  std::optional<Steps> root_;
};

class ProtobufConverter final : public Converter {
 public:
  ProtobufConverter(ValueWriting values, registry::Side side, registry::Registry& registry,
                    protobuf::Nullables nullables)
      : values_(std::move(values)), side_(side), registry_(registry), nullables_(nullables) {}

  std::unique_ptr<PartWriter> compile(const Part& part, const TableSchema* table, const std::string& topic) override {
    if (part.is_null) return std::make_unique<ProtobufWriter>(part, table, values_, 0, nullptr);
    // It then has the bytes of Google's wrapper for its type.
    if (!part.has_fields()) return compile(Part::structure({.name = "Wrapper"}, {part.as("value")}), table, topic);
    const std::string text = protobuf::schema_text(part.whole_schema(), nullables_);
    const std::uint32_t id = registry_.add(topic, side_, {registry::SchemaFormat::protobuf, text});
    return std::make_unique<ProtobufWriter>(part, table, values_, id, schemas_.get(id, text));
  }

 private:
  ValueWriting values_;
  registry::Side side_;
  registry::Registry& registry_;
  protobuf::Nullables nullables_;
  SharedSchemas<protobuf::Schema> schemas_;
};

}  // namespace

std::unique_ptr<Converter> protobuf_converter(const ValueWriting& values, registry::Side side,
                                              registry::Registry& registry, protobuf::Nullables nullables) {
  return std::make_unique<ProtobufConverter>(values, side, registry, nullables);
}

}  // namespace detoast
