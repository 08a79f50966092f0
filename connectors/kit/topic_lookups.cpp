#include "connectors/kit/topic_lookups.h"

#include "formats/json/json_text.h"
#include "processor/base/bytes.h"
#include "processor/model/value_codec.h"

namespace detoast {
namespace {

/// Cuts or hashes a value that is already Debezium's JSON. Debezium leaves arrays and maps whole.
bool hide(std::string& json, const ShownPart& shown, MarkerForm form) {
  if (shown.shows_all() || !json.starts_with('"')) return true;
  const std::string text = unescaped(std::string_view(json).substr(1, json.size() - 2));
  std::string bytes;
  const bool is_bytes = form == MarkerForm::base64 && decode_base64(text, bytes);
  const std::optional<std::string> part = is_bytes ? shown.shown_bytes(bytes) : shown.shown_text(text);
  if (!part) return false;
  std::string base64;
  if (is_bytes) append_base64(base64, *part);
  json = json_string(is_bytes ? base64 : *part);
  return true;
}

}  // namespace

void add_looked_up_json(Event& event, std::size_t cell, std::string json, Encoding encoding, const ShownPart& shown,
                        Arena& arena) {
  if (!hide(json, shown, event.cells[cell].marker_form)) return;
  if (event.topic.codec == nullptr) {
    event.looked_up.values.push_back({cell, arena.copy(json), encoding});
  } else if (const std::optional<std::string> bytes = event.topic.codec->from_json(cell, json)) {
    event.looked_up.values.push_back({cell, arena.copy(*bytes), event.cells[cell].encoding});
  }
}

}  // namespace detoast
