#include "formats/debezium/decode/broken_json.h"

#include <algorithm>
#include <map>

#include "processor/model/column_rules.h"

namespace detoast {
namespace {

constexpr std::size_t max_names = 4096;

/// Takes any of these characters, and returns how many quotes were among them.
std::ptrdiff_t skip(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return std::ranges::count(taken, '"');
}

}  // namespace

std::string columns_shown_unchanged(std::string_view text, const Markers& markers) {
  std::map<std::string_view, bool> is_marked;
  for (std::size_t end = text.find("\":"); end != std::string_view::npos; end = text.find("\":", end + 1)) {
    std::string_view name = text.substr(0, end);
    name.remove_prefix(name.rfind('"') + 1);
    if (name.ends_with('\\')) name.remove_suffix(1);
    std::string_view value = text.substr(end + 2);
    bool marked = skip(value, " \\\"") == 1 && value.starts_with(markers.text());
    if (marked) value.remove_prefix(markers.text().size());
    marked = marked && skip(value, "\\\"") == 1;
    is_marked.try_emplace(name, true).first->second &= marked;
    if (is_marked.size() > max_names) return {};
  }
  std::string list;
  for (const auto& [name, marked] : is_marked) {
    if (marked) append_listed_name(list, name);
  }
  return list;
}

}  // namespace detoast
