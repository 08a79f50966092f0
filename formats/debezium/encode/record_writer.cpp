#include "formats/debezium/encode/record_writer.h"

namespace detoast {
namespace {

using registry::Side;

std::unique_ptr<Converter> make_converter(const ConverterOptions& converter, const EventOptions& options, Side side,
                                          registry::Registry* registry) {
  using Format = ConverterOptions::Format;
  const ValueWriting values{*options.mapping, options.markers, converter.adapt(options.modes)};
  if (converter.format == Format::json) return json_converter(values, side);
  if (converter.format == Format::avro) return avro_converter(values, side, *registry);
  if (converter.format == Format::protobuf) return protobuf_converter(values, side, *registry, converter.nullables);
  if (converter.format == Format::raw) return raw_converter(values);
  return text_converter(values, converter.format == Format::header);
}

Record::Form form_of(const std::optional<Part>& part, const ConverterOptions& converter) {
  using Format = ConverterOptions::Format;
  if (converter.needs_registry()) return Record::Form::binary;
  if (converter.format == Format::json || !part) return Record::Form::json;
  if (converter.format == Format::raw && part->schema.kind == ConnectSchema::Kind::bytes) return Record::Form::binary;
  const bool is_json = part->schema.kind >= ConnectSchema::Kind::array && converter.format != Format::text;
  return is_json || part->schema.name == "io.debezium.data.Json" ? Record::Form::json : Record::Form::text;
}

}  // namespace

Converters::Converters(const EventOptions& event_options, registry::Registry* registry)
    : options(event_options),
      key(make_converter(options.key, options, Side::key, registry)),
      value(make_converter(options.value, options, Side::value, registry)),
      header(make_converter(options.header, options, Side::value, registry)) {}

RecordWriter::RecordWriter(Draft draft, const TableSchema* table, const Converters& converters, bool runs_transforms)
    : is_dropped_(runs_transforms && !transform(draft, converters.options.transforms)), topic_(draft.topic) {
  if (is_dropped_) return;
  key_form_ = form_of(draft.key, converters.options.key);
  value_form_ = form_of(draft.value, converters.options.value);
  const auto compile = [&](Part& part, Converter& converter, const ConverterOptions& options) {
    part.schema.field.reset();
    if (options.replaces_nulls) part.replace_nulls();
    return converter.compile(part, table, topic_);
  };
  if (draft.key) key_ = compile(*draft.key, *converters.key, converters.options.key);
  if (draft.value) value_ = compile(*draft.value, *converters.value, converters.options.value);
  for (Part& part : draft.headers) {
    std::string name = part.schema.field.value();
    headers_.push_back({std::move(name), compile(part, *converters.header, converters.options.header)});
  }
}

void RecordWriter::write(const Occasion& occasion, bool leaves_out_long_texts, RecordBuffer& buffer,
                         Record& record) const {
  const auto bytes_of = [&](PartWriter* writer, std::string& out) {
    return writer != nullptr && writer->write(out, occasion) ? std::optional<std::string_view>(out) : std::nullopt;
  };
  record.topic = topic_;
  record.key = bytes_of(key_.get(), buffer.key);
  if (buffer.value.capacity() > 16 * large_value_bytes) std::string().swap(buffer.value);
  record.long_texts.clear();
  Occasion of_value = occasion;
  if (leaves_out_long_texts) of_value.long_texts = &record.long_texts;
  const bool has_value = value_ && value_->write(buffer.value, of_value);
  record.value = has_value ? std::optional<std::string_view>(buffer.value) : std::nullopt;
  record.partition.reset();
  record.timestamp_ms = 0;
  record.key_form = key_form_;
  record.value_form = value_form_;
  record.is_from_outbox = false;
  record.id = {};
  record.headers.clear();
  if (buffer.headers.size() < headers_.size()) buffer.headers.resize(headers_.size());
  for (std::size_t i = 0; i < headers_.size(); ++i)
    record.headers.push_back({headers_[i].name, bytes_of(headers_[i].writer.get(), buffer.headers[i])});
}

}  // namespace detoast
