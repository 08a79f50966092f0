#include "processor/model/name_pattern.h"

#include <algorithm>

namespace detoast {
namespace {

char lower(char c) { return static_cast<char>(std::tolower(static_cast<unsigned char>(c))); }

std::string read_name(std::string_view text, bool folds) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  std::string name;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '"') {
      name += folds && !quoted ? lower(text[i]) : text[i];
    } else if (quoted && text.substr(i + 1).starts_with('"')) {
      name += text[++i];
    } else {
      quoted = !quoted;
    }
  }
  return name;
}

}  // namespace

bool fits_pattern(std::string_view pattern, std::string_view text) {
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  for (pattern.remove_prefix(star + 1); (star = pattern.find('*')) != std::string_view::npos;
       pattern.remove_prefix(star + 1)) {
    const std::size_t found = text.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + star);
  }
  return text.ends_with(pattern);
}

std::string unquoted(std::string_view text) { return read_name(text, false); }

std::string folded_name(std::string_view text) { return read_name(text, true); }

NamePattern::NamePattern(std::string_view text) : written_(unquoted(text)), folded_(folded_name(text)) {}

bool NamePattern::matches(std::string_view name) const {
  return fits_pattern(written_, name) || fits_pattern(folded_, name);
}

std::vector<std::size_t> NamePattern::select(const std::vector<std::string_view>& names) const {
  std::vector<std::size_t> indexes;
  for (const std::string* pattern : {&written_, &folded_}) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (fits_pattern(*pattern, names[i])) indexes.push_back(i);
    }
    if (!indexes.empty()) break;
  }
  return indexes;
}

}  // namespace detoast
