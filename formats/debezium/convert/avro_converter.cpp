// Avro with Confluent's framing.

#include <utility>

#include "formats/avro/json_bridge.h"
#include "formats/connect/avro_schema.h"
#include "formats/debezium/convert/shared_schemas.h"
#include "formats/debezium/convert/slot_values.h"
#include "formats/registry/framing.h"

namespace detoast {
namespace {

class AvroWriter final : public PartWriter {
 public:
  AvroWriter(const Part& part, const TableSchema* table, const ValueWriting& values, std::uint32_t id,
             std::shared_ptr<const avro::Schema> schema)
      : schema_(std::move(schema)), end_(registry::confluent_prefix(id)), is_null_(part.is_null) {
    if (!is_null_) add(part, schema_->root(), table, values);
  }

  bool write(std::string& out, const Occasion& occasion) override {
    if (is_null_) return false;
    out.clear();
    for (const Step& step : steps_) {
      out += step.bytes;
      const FactValue value = step.value.plain_value(occasion);
      if (const auto* const json = std::get_if<JsonText>(&value)) {
        if (!avro::append_from_json(out, json->json, *step.type)) step.value.refuse(occasion, "Avro");
        continue;
      }
      if (step.value_branch >= 0) avro::put_long(out, step.value_branch);
      const auto* const number = std::get_if<std::int64_t>(&value);
      number != nullptr ? avro::put_long(out, *number) : avro::put_bytes(out, std::get<std::string_view>(value));
    }
    out += end_;
    return true;
  }

 private:
  struct Step {
    std::string bytes;
    SlotValues value;
    const avro::Node* type;
    /// Negative if the type is no union.
    int value_branch;
  };

  void add(const Part& part, const avro::Node& type, const TableSchema* table, const ValueWriting& values) {
    const avro::Nullable nullable(type);
    const int value_branch = nullable.null_branch < 0 ? -1 : nullable.value_branch();
    if (part.is_null || !part.json.empty()) {
      if (avro::append_from_json(end_, part.is_null ? "null" : part.json, type)) return;
      throw Error(ErrorKind::input, "a transform leaves a null where the Avro schema allows none");
    }
    if (part.slot)
      return steps_.push_back({std::exchange(end_, {}), SlotValues(*part.slot, table, values), &type, value_branch});
    if (value_branch >= 0) avro::put_long(end_, value_branch);
    for (std::size_t i = 0; i < part.fields.size(); ++i) add(part.fields[i], *nullable.value->parts[i], table, values);
  }

  std::shared_ptr<const avro::Schema> schema_;
  std::vector<Step> steps_;
  std::string end_;
  bool is_null_;
};

class AvroConverter final : public Converter {
 public:
  AvroConverter(ValueWriting values, registry::Side side, registry::Registry& registry)
      : values_(std::move(values)), side_(side), registry_(registry) {}

  std::unique_ptr<PartWriter> compile(const Part& part, const TableSchema* table, const std::string& topic) override {
    if (part.is_null) return std::make_unique<AvroWriter>(part, table, values_, 0, nullptr);
    const std::string text = avro_schema_text(part.whole_schema());
    const std::uint32_t id = registry_.add(topic, side_, {.text = text});
    return std::make_unique<AvroWriter>(part, table, values_, id, schemas_.get(id, text));
  }

 private:
  ValueWriting values_;
  registry::Side side_;
  registry::Registry& registry_;
  SharedSchemas<avro::Schema> schemas_;
};

}  // namespace

std::unique_ptr<Converter> avro_converter(const ValueWriting& values, registry::Side side,
                                          registry::Registry& registry) {
  return std::make_unique<AvroConverter>(values, side, registry);
}

}  // namespace detoast
