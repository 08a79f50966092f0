#include "connectors/postgres/events/json_format.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/postgres/events/column_defaults.h"
#include "connectors/postgres/events/event_schemas.h"
#include "connectors/postgres/events/schema_variants.h"
#include "processor/json/json_text.h"

namespace detoast::postgres {
namespace {

template <class Integer>
void append_number(std::string& out, Integer value) {
  const fmt::format_int digits(value);
  out.append(digits.data(), digits.size());
}

void append_fine_times(std::string& out, std::int64_t time_ns) {
  append_number(out.append(R"(,"ts_us":)"), time_ns / 1000);
  append_number(out.append(R"(,"ts_ns":)"), time_ns);
}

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

void append_column_json(std::string& out, const TableLayout& layout, std::size_t column,
                        const pgoutput::TupleValue& value, const EventOptions& options) {
  const Type& type = layout.columns[column].type;
  try {
    if (value.presence == Presence::present) return append_debezium_value(out, type, value.text, options.modes);
    if (value.presence == Presence::null) return void(out += "null");
    const MarkerForm form = marker_form(type, options.modes);
    if (form == MarkerForm::none && options.modes.has_schemas) throw Error(ErrorKind::input, "an unknown value");
    out += options.markers.json(form == MarkerForm::none ? MarkerForm::text : form);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    throw Error(ErrorKind::input, fmt::format("{} of {} holds {}, which its schema cannot express",
                                              layout.columns[column].name, layout.table->label, error.what()));
  }
}

void append_sequence(std::string& out, const RowChange& change, std::string_view quote) {
  if (change.previous_end == Lsn{}) {
    out += "[null";
  } else {
    append_number(out.append("[").append(quote), number(change.previous_end));
    out += quote;
  }
  append_number(out.append(",").append(quote), number(change.lsn));
  out.append(quote) += ']';
}

struct JsonFormat::Prepared {
  /// For each column: its name as a member, and its filler if it has one.
  std::vector<std::string> members;
  std::vector<std::string> fillers;
  std::string database;
  std::string names;
  std::string key_start;
  std::optional<SchemaVariants<std::string>> starts;
};

JsonFormat::JsonFormat(EventOptions options)
    : options_(std::move(options)),
      source_start_(fmt::format(R"(,"source":{{"version":"detoast-{}","connector":"postgresql","name":{},"ts_ms":)",
                                DETOAST_VERSION, json_string(options_.connector))) {}

JsonFormat::Prepared& JsonFormat::prepare(const TableLayout& layout) const {
  return layout.attached<Prepared>(this, [&] {
    Prepared prepared;
    for (const TableLayout::Column& column : layout.columns) {
      prepared.members.push_back(json_string(column.name) + ':');
      prepared.fillers.push_back(column.is_nullable ? "null" : filler_json(column, options_.modes));
    }
    const TableIdentity& table = *layout.table;
    prepared.database = fmt::format(R"(","db":{},"sequence":")", json_string(table.database));
    prepared.names =
        fmt::format(R"(,"schema":{},"table":{},"txId":)", json_string(table.schema), json_string(table.name));
    if (options_.modes.has_schemas) {
      prepared.key_start = wrapper_start(key_schema(layout, options_.modes));
      prepared.starts.emplace(layout, options_.modes, true);
    }
    return prepared;
  });
}

void JsonFormat::write_key(std::string& out, const TableLayout& layout, RowValues row) {
  const Prepared& prepared = prepare(layout);
  out = prepared.key_start;
  char separator = '{';
  for (const std::size_t column : layout.key) {
    out.append(1, std::exchange(separator, ',')).append(prepared.members[column]);
    append_column_json(out, layout, column, row[column], options_);
  }
  out += options_.modes.has_schemas ? "}}" : "}";
  escape_astral(out);
}

void JsonFormat::append_row(std::string& out, const Prepared& prepared, const Envelope& envelope,
                            const RowValues* row) const {
  if (row == nullptr) return void(out += "null");
  const bool has_filler = row == envelope.before && !envelope.change.old_is_whole;
  const std::vector<TableLayout::Column>& columns = envelope.change.layout->columns;
  out += '{';
  for (std::size_t i = 0; i < row->size(); ++i) {
    if (i > 0) out += ',';
    out += prepared.members[i];
    if (has_filler && (*row)[i].presence != Presence::present) {
      out += prepared.fillers[i];
    } else if ((*row)[i].presence == Presence::present && columns[i].type.kind == Type::Kind::integer) {
      out += (*row)[i].text;
    } else {
      append_column_json(out, *envelope.change.layout, i, (*row)[i], options_);
    }
  }
  out += '}';
}

void JsonFormat::write_envelope(std::string& out, const Envelope& envelope) {
  const RowChange& change = envelope.change;
  const Event& event = envelope.event;
  Prepared& prepared = prepare(*change.layout);
  out.clear();
  if (prepared.starts) out = prepared.starts->of(envelope, wrapper_start);
  append_row(out += R"({"before":)", prepared, envelope, envelope.before);
  append_row(out += R"(,"after":)", prepared, envelope, envelope.after);

  append_number(out.append(source_start_), event.commit_time_us / 1000);
  out.append(R"(,"snapshot":")").append(change.snapshot).append(prepared.database);
  append_sequence(out, change, R"(\")");
  append_fine_times(out += '"', event.commit_time_us * 1000);
  out += prepared.names;
  if (change.is_incremental()) {
    out += R"(null,"lsn":null)";
  } else {
    append_number(out, change.xid);
    append_number(out.append(R"(,"lsn":)"), number(change.lsn));
  }
  out.append(R"(,"xmin":null,"origin":null,"origin_lsn":null},"transaction":null,"op":")") += envelope.op;
  append_number(out.append(R"(","ts_ms":)"), envelope.now_ns / 1'000'000);
  append_fine_times(out, envelope.now_ns);
  out += prepared.starts ? "}}" : "}";
}

}  // namespace detoast::postgres
