#include "formats/debezium/encode/json_format.h"

#include <fmt/format.h>

#include <algorithm>

#include "detoast/error.h"
#include "formats/debezium/encode/event_schemas.h"
#include "formats/debezium/encode/json_numbers.h"
#include "formats/debezium/encode/schema_variants.h"
#include "formats/json/json_text.h"

namespace detoast {
namespace {

std::string wrapper_start(const ConnectSchema& schema) {
  std::string text = R"({"schema":)";
  schema.append_json(text);
  return text + R"(,"payload":)";
}

/// Jackson writes a character above U+FFFF as two escapes. A key must have the same bytes to get the same partition.
void escape_astral(std::string& json) {
  const auto is_lead = [](char c) { return static_cast<unsigned char>(c) >= 0xF0; };
  if (std::ranges::none_of(json, is_lead)) return;
  std::string escaped;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (!is_lead(json[i]) || i + 3 >= json.size()) {
      escaped += json[i];
      continue;
    }
    std::uint32_t code = static_cast<unsigned char>(json[i]) & 7U;
    for (int left = 3; left > 0; --left) code = code << 6U | (static_cast<unsigned char>(json[++i]) & 0x3FU);
    escaped += fmt::format("\\u{:04X}\\u{:04X}", 0xD800 + ((code - 0x10000) >> 10U), 0xDC00 + (code & 0x3FFU));
  }
  json = std::move(escaped);
}

}  // namespace

void append_column_json(std::string& out, const TableSchema& table, std::size_t column, const Cell& cell,
                        const EventOptions& options) {
  const ColumnType& type = table.columns[column].type;
  try {
    if (cell.has_value()) return options.mapping->append_json(out, type, cell.bytes, options.modes);
    if (cell.presence == Presence::null) return void(out += "null");
    const MarkerForm form = options.mapping->marker_form(type, options.modes);
    if (form == MarkerForm::none && options.modes.has_schemas) throw Error(ErrorKind::input, "an unknown value");
    out += options.markers.json(form == MarkerForm::none ? MarkerForm::text : form);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    throw Error(ErrorKind::input, fmt::format("{} of {} holds {}, which its schema cannot express",
                                              table.columns[column].name, table.identity->label, error.what()));
  }
}

struct JsonFormat::Prepared {
  struct Column {
    /// Its name as a member, and its filler if it has one.
    std::string member, filler;
    bool is_json_already;
  };

  std::vector<Column> columns;
  std::unique_ptr<SourceBlock> source;
  std::string key_start;
  std::optional<SchemaVariants<std::string>> starts;
};

JsonFormat::JsonFormat(EventOptions options) : options_(std::move(options)) {}

JsonFormat::Prepared& JsonFormat::prepare(const TableSchema& table) const {
  return table.attached<Prepared>(this, [&] {
    Prepared prepared;
    for (const ColumnSchema& column : table.columns) {
      prepared.columns.push_back({json_string(column.name) + ':',
                                  column.is_nullable ? "null" : options_.mapping->filler_json(column, options_.modes),
                                  options_.mapping->is_json_already(column.type)});
    }
    prepared.source = options_.mapping->source_block(*table.identity, options_.topic_prefix);
    if (options_.modes.has_schemas) {
      prepared.key_start = wrapper_start(key_schema(table, options_));
      prepared.starts.emplace(table, options_, true);
    }
    return prepared;
  });
}

void JsonFormat::write_key(std::string& out, const TableSchema& table, RowValues row) {
  const Prepared& prepared = prepare(table);
  out = prepared.key_start;
  char separator = '{';
  for (const std::size_t column : table.key) {
    out.append(1, std::exchange(separator, ',')).append(prepared.columns[column].member);
    append_column_json(out, table, column, row[column], options_);
  }
  out += options_.modes.has_schemas ? "}}" : "}";
  escape_astral(out);
}

void JsonFormat::append_row(std::string& out, const Prepared& prepared, const Envelope& envelope,
                            const RowValues* row) const {
  if (row == nullptr) return void(out += "null");
  const bool has_filler = row == envelope.before && !envelope.event.capture.old_row_is_whole;
  out += '{';
  for (std::size_t i = 0; i < row->size(); ++i) {
    if (i > 0) out += ',';
    out += prepared.columns[i].member;
    if (has_filler && !(*row)[i].has_value()) {
      out += prepared.columns[i].filler;
    } else if (prepared.columns[i].is_json_already && (*row)[i].has_value()) {
      out += (*row)[i].bytes;
    } else {
      append_column_json(out, *envelope.event.schema, i, (*row)[i], options_);
    }
  }
  out += '}';
}

void JsonFormat::write_envelope(std::string& out, const Envelope& envelope) {
  const Event& event = envelope.event;
  Prepared& prepared = prepare(*event.schema);
  out.clear();
  if (prepared.starts) out = prepared.starts->of(envelope, wrapper_start);
  append_row(out += R"({"before":)", prepared, envelope, envelope.before);
  append_row(out += R"(,"after":)", prepared, envelope, envelope.after);
  prepared.source->append_json(out += R"(,"source":)", event);
  out.append(R"(,"transaction":null,"op":")") += envelope.op;
  append_number(out.append(R"(","ts_ms":)"), envelope.now_ns / 1'000'000);
  append_fine_times(out, envelope.now_ns);
  out += prepared.starts ? "}}" : "}";
}

}  // namespace detoast
