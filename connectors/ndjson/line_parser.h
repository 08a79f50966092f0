#pragma once

#include "connectors/ndjson/line.h"
#include "formats/debezium/decode/json_decoder.h"

namespace detoast {

/// Recognises the shape of each line: a record line, a line of `kcat -J`, key<TAB>value, or a bare value.
class LineParser {
 public:
  /// Completes `line` from its text. The result is valid until the next call; what it points at lives with the text
  /// and the arena. Throws ErrorKind::input if the line is not valid.
  JsonRecord parse(Line& line, Arena& arena);

 private:
  bool parse_tabbed(std::string_view text, JsonRecord& record, JsonValue& whole);
  void parse_wrapped(JsonValue whole, bool from_kcat, Line& line, Arena& arena, JsonRecord& record);
  void parse_headers(JsonValue whole, Line& line, Arena& arena, JsonRecord& record);
  void parse_key(std::string_view text, JsonRecord& record);

  JsonIndex line_index_;
  JsonIndex key_index_;
  JsonIndex value_index_;
  JsonIndex headers_index_;
};

}  // namespace detoast
