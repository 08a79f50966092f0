#include "connectors/ndjson/line_resolver.h"

#include <algorithm>

#include "connectors/ndjson/line_splicer.h"
#include "formats/debezium/decode/json_shapes.h"
#include "processor/model/flags.h"

namespace detoast {

void LineResolver::resolve(std::string& out, std::size_t start) {
  if (!may_have_reference(std::string_view(out).substr(start))) return;
  arena_.clear();
  Line line{.text = arena_.copy(std::string_view(out).substr(start))};
  out.resize(start);
  const JsonRecord record = parser_.parse(line, arena_);
  // Where the line has its headers, a row's own text that looks like a reference stays as it is.
  std::optional<std::vector<std::string>> columns;
  if (line.headers_form != Line::Headers::no_room) columns.emplace();
  for (const auto& [name, text] : record.other_headers) {
    if (name == offloaded_header) columns = split_names(text);
  }
  Event event;
  const JsonValue value = Unwrapped(record.value).payload;
  if (!is_bare_envelope(value)) resolve_row(value, columns, event);
  for (const JsonValue part : is_bare_envelope(value) ? value : JsonValue()) {
    if (part.has_name("before") || part.has_name("after")) resolve_row(part, columns, event);
  }
  line.had_flags = columns && !columns->empty();
  if (line.had_flags) drop_header(line);
  append_enriched(out, line, event);
}

void LineResolver::resolve_row(JsonValue row, const std::optional<std::vector<std::string>>& columns, Event& event) {
  for (const JsonValue column : row) {
    if (columns && std::ranges::count(*columns, column.name(arena_)) == 0) continue;
    if (const std::optional<std::string> value = offloader_.resolve(column.raw())) {
      event.cells.push_back(
          {.bytes = arena_.copy(*value), .marker = column.raw(), .presence = Presence::withheld, .fill = Fill::exact});
    }
  }
}

void LineResolver::drop_header(Line& line) {
  std::string kept;
  bool is_name = true;
  bool is_kept = true;
  for (const JsonValue entry : headers_.parse(line.headers)) {
    const bool is_member = line.headers_form == Line::Headers::object;
    if (is_member || is_name) is_kept = (is_member ? entry.name(arena_) : entry.text(arena_)) != offloaded_header;
    if (is_kept) kept.append(kept.empty() ? "" : ",").append(is_member ? entry.raw_member() : entry.raw());
    is_name = !is_name;
  }
  line.other_headers = arena_.copy(kept);
}

}  // namespace detoast
