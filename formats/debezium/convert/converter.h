#pragma once

// Connect's converters: from the parts of a draft to bytes.

#include <memory>
#include <string>

#include "formats/debezium/draft/debezium_mapping.h"
#include "formats/debezium/markers.h"
#include "formats/protobuf/connect_proto.h"
#include "formats/registry/registry.h"

namespace detoast {

struct ConverterOptions {
  enum class Format : std::uint8_t {
    json,
    avro,
    protobuf,
    text,    ///< StringConverter.
    header,  ///< SimpleHeaderConverter: a struct is JSON, and anything else its text.
    raw,     ///< BinaryDataConverter: as `header`, but bytes stay bytes, and a struct can have its schema.
  };

  bool needs_registry() const { return format == Format::avro || format == Format::protobuf; }
  /// The modes under which this converter's values are written.
  ValueModes adapt(ValueModes modes) const {
    modes.has_schemas = needs_registry() || ((format == Format::json || format == Format::raw) && has_schemas);
    modes.decimal_is_number = format == Format::json && decimal_is_number;
    return modes;
  }

  Format format = Format::json;
  bool has_schemas = false;
  bool decimal_is_number = false;
  /// A null is written as its field's default.
  bool replaces_nulls = false;
  protobuf::Nullables nullables = protobuf::Nullables::optional;
};

/// How the cells of a source become Debezium's values.
struct ValueWriting {
  const DebeziumMapping& mapping;
  const Markers& markers;
  ValueModes modes;
};

/// Writes one key, value or header of a draft.
class PartWriter {
 public:
  virtual ~PartWriter() = default;

  /// Replaces `out`, or returns false if there are no bytes at all. Throws ErrorKind::input for a value that the format
  /// cannot hold.
  virtual bool write(std::string& out, const Occasion& occasion) = 0;
};

class Converter {
 public:
  virtual ~Converter() = default;

  /// A schema is registered under the topic's subject. `table` is null if the part has no column. The converter must
  /// outlive the writer.
  virtual std::unique_ptr<PartWriter> compile(const Part& part, const TableSchema* table, const std::string& topic) = 0;
};

/// These take the modes that ConverterOptions::adapt() gives.
std::unique_ptr<Converter> json_converter(const ValueWriting& values, registry::Side side);
std::unique_ptr<Converter> text_converter(const ValueWriting& values, bool structs_are_json);
std::unique_ptr<Converter> raw_converter(const ValueWriting& values);
std::unique_ptr<Converter> avro_converter(const ValueWriting& values, registry::Side side,
                                          registry::Registry& registry);
std::unique_ptr<Converter> protobuf_converter(const ValueWriting& values, registry::Side side,
                                              registry::Registry& registry, protobuf::Nullables nullables);

}  // namespace detoast
