#include "formats/debezium/config/setting_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "detoast/error.h"
#include "formats/debezium/config/java_regex.h"
#include "formats/json/json_text.h"

namespace detoast {
namespace {

bool is_reference(std::string_view text) {
  const std::size_t start = text.find("${");
  return start != std::string_view::npos && text.find(':', start) < text.find('}', start);
}

}  // namespace

std::string SettingReader::text(const std::string& name, std::string_view fallback) {
  read_.insert(name);
  const auto found = settings_.find(name);
  const std::string_view value = found == settings_.end() ? "" : trim_json_space(found->second);
  if (is_reference(value) || is_reference(name)) {
    throw Error(ErrorKind::usage,
                fmt::format("the connector's {} has a ${{...}} that only Connect can resolve", shown(name)),
                "Write the value itself into a copy of the file");
  }
  return std::string(value.empty() ? fallback : value);
}

std::string SettingReader::word(const std::string& name, std::string_view fallback) {
  std::string value = text(name, fallback);
  std::ranges::transform(value, value.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return value;
}

std::vector<std::string> SettingReader::list(const std::string& name, std::string_view fallback) {
  return split_setting(text(name, fallback));
}

std::string SettingReader::text_if_known(const std::string& name) {
  read_.insert(name);
  const auto found = settings_.find(name);
  return found == settings_.end() || is_reference(found->second) ? "" : text(name);
}

void SettingReader::skip(std::string_view prefix) {
  for (std::string& name : unread(prefix)) read_.insert(std::move(name));
}

std::vector<std::string> SettingReader::unread(std::string_view prefix) const {
  std::vector<std::string> names;
  for (const auto& [name, value] : settings_) {
    if (name.starts_with(prefix) && !read_.contains(name)) names.push_back(name);
  }
  return names;
}

std::string SettingReader::shown(std::string_view name) {
  if (const std::size_t salt = name.find("salt"); salt != std::string_view::npos)
    return std::string(name.substr(0, salt)) + "salt.***";
  constexpr std::string_view hash = "column.mask.hash.";
  if (name.starts_with(hash)) return std::string(hash) + "***";
  // A line of a password or a key that was not continued looks like a setting of another kind of name.
  const auto is_usual = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-'; };
  const bool is_name = name.size() <= 200 && std::ranges::all_of(name, is_usual) &&
                       (name.find('.') != std::string_view::npos || name == "converters" || name == "transforms");
  return std::string(is_name ? name : "setting with an unusual name");
}

void SettingReader::refuse(std::string_view name, const std::string& why) {
  throw Error(ErrorKind::usage, fmt::format("the connector's {} {}", shown(name), why),
              "Take it out of the connector. Or, if it touches no key and no large column of these topics, take it out "
              "of a copy of the file, and give --connector that copy");
}

}  // namespace detoast
