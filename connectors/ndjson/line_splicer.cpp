#include "connectors/ndjson/line_splicer.h"

#include <algorithm>

#include "formats/json/json_text.h"
#include "processor/model/flags.h"
#include "processor/model/splice.h"

namespace detoast {
namespace {

/// What takes the place of the line's headers; empty if they stay as they are.
std::string new_headers(const Line& line, const Event& event) {
  const auto is_flagged = [](const Cell& cell) { return cell.fill > Fill::exact; };
  if (line.headers_form == Line::Headers::no_room) return {};
  if (!line.had_flags && std::ranges::none_of(event.cells, is_flagged)) return {};
  const bool is_array = line.headers_form == Line::Headers::flat_array;
  std::string entries(line.other_headers);
  for (const Flag& flag : all_flags) {
    const std::string columns = flagged_columns(event, flag);
    if (columns.empty()) continue;
    if (!entries.empty()) entries += ',';
    entries += json_string(flag.header) + (is_array ? ',' : ':') + json_string(columns);
  }
  return (line.headers.empty() ? ",\"headers\":" : "") + (is_array ? '[' + entries + ']' : '{' + entries + '}');
}

/// Finds, from left to right, where parts of a decoded value lie in the string that it was decoded from.
class EscapedPlaces {
 public:
  explicit EscapedPlaces(const Line& line) : escaped_(line.escaped_value), decoded_(line.decoded_value.data()) {}

  std::string_view find(std::string_view part) {
    const char* const begin = advance_to(part.data());
    return {begin, advance_to(part.data() + part.size())};
  }

 private:
  const char* advance_to(const char* decoded) {
    escaped_.remove_prefix(escaped_size(escaped_, static_cast<std::size_t>(decoded - decoded_)));
    decoded_ = decoded;
    return escaped_.data();
  }

  std::string_view escaped_;
  const char* decoded_;
};

}  // namespace

void append_enriched(std::string& out, const Line& line, const Event& event) {
  std::string headers = new_headers(line, event);
  const char* copied = line.text.data();
  const auto copy_up_to = [&](const char* place) {
    if (!headers.empty() && line.headers.data() <= place) {
      out.append(copied, line.headers.data()).append(headers);
      copied = line.headers.data() + line.headers.size();
      headers.clear();
    }
    out.append(copied, place);
  };

  const bool is_escaped = !line.escaped_value.empty();
  EscapedPlaces places(line);
  for (const Cell& cell : event.cells) {
    if (!is_filled(cell)) continue;
    const std::string_view marker = is_escaped ? places.find(cell.marker) : cell.marker;
    copy_up_to(marker.data());
    if (is_escaped) {
      append_escaped(out, filled_json(cell));
    } else {
      out.append(filled_json(cell));
    }
    copied = marker.data() + marker.size();
  }
  copy_up_to(line.text.data() + line.text.size());
}

}  // namespace detoast
