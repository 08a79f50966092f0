#include "formats/debezium/config/java_regex.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <regex>

#include "detoast/error.h"
#include "formats/json/json_text.h"

namespace detoast {
namespace {

// Postgres's and Kafka's names are far shorter, and matching recurses for each character.
constexpr std::size_t max_name_bytes = 1000;

/// ECMAScript would take these for the plain letters, or for nested repeats.
bool has_java_only_syntax(std::string_view pattern) {
  for (std::size_t i = 0; i + 1 < pattern.size(); ++i) {
    const auto next_is = [&](std::string_view any) { return any.find(pattern[i + 1]) != std::string_view::npos; };
    if (pattern[i] == '\\' ? next_is("AEGHPQRVXZehkpz") : pattern[i] == '&' && next_is("&")) return true;
    if (std::string_view("*+?}").find(pattern[i]) != std::string_view::npos && next_is("+*{")) return true;
    i += pattern[i] == '\\' ? 1 : 0;
  }
  return false;
}

/// Takes the names out of a pattern's groups, and returns their numbers.
std::map<std::string, std::size_t, std::less<>> number_groups(std::string& pattern) {
  std::map<std::string, std::size_t, std::less<>> numbers;
  std::size_t count = 0;
  bool is_in_class = false;
  for (std::size_t i = 0; i < pattern.size(); i += pattern[i] == '\\' ? 2 : 1) {
    is_in_class = pattern[i] == '[' || (is_in_class && pattern[i] != ']');
    if (is_in_class || pattern[i] != '(') continue;
    const std::string_view rest = std::string_view(pattern).substr(i + 1);
    const std::size_t end = rest.find('>');
    const bool is_named = rest.starts_with("?<") && end != std::string_view::npos &&
                          std::isalpha(static_cast<unsigned char>(rest[2])) != 0;
    count += is_named || !rest.starts_with('?') ? 1 : 0;
    if (!is_named) continue;
    numbers[std::string(rest.substr(2, end - 2))] = count;
    pattern.erase(i + 1, end + 1);
  }
  return numbers;
}

}  // namespace

struct JavaRegex::Compiled {
  std::map<std::string, std::size_t, std::less<>> groups;
  std::regex regex;
};

JavaRegex::JavaRegex(std::string_view setting, const std::string& pattern, bool ignores_case) {
  const auto refusal = [&] {
    return Error(ErrorKind::usage,
                 fmt::format("the connector's {} has a regular expression that detoast cannot read", setting),
                 fmt::format("In a copy of the file, write it in at most {} bytes and without Java's own syntax, such "
                             "as \\Q or \\p",
                             max_bytes));
  };
  const bool has_flag = pattern.starts_with("(?i)");
  if (pattern.size() > max_bytes || has_java_only_syntax(pattern)) throw refusal();
  try {
    const auto flags = ignores_case || has_flag ? std::regex::ECMAScript | std::regex::icase : std::regex::ECMAScript;
    std::string plain = pattern.substr(has_flag ? 4 : 0);
    compiled_ = std::make_shared<const Compiled>(Compiled{number_groups(plain), std::regex(plain, flags)});
  } catch (const std::regex_error&) {
    throw refusal();
  }
}

bool JavaRegex::matches(const std::string& name) const {
  return name.size() <= max_name_bytes && std::regex_match(name, compiled_->regex);
}

std::optional<std::string> JavaRegex::replace(const std::string& name, const std::string& replacement) const {
  if (!matches(name)) return std::nullopt;
  // In Java a backslash makes the next character plain.
  std::string format;
  for (std::size_t i = 0; i < replacement.size(); ++i) {
    if (const std::size_t end = replacement.find('}', i);
        replacement.compare(i, 2, "${") == 0 && end != std::string::npos) {
      const auto group = compiled_->groups.find(std::string_view(replacement).substr(i + 2, end - i - 2));
      if (group == compiled_->groups.end())
        throw Error(
            ErrorKind::usage,
            fmt::format("the replacement {:.200} names a group that its regular expression lacks", replacement));
      format += fmt::format("${:02}", group->second);
      i = end;
      continue;
    }
    const bool is_escaped = replacement[i] == '\\' && i + 1 < replacement.size();
    i += is_escaped ? 1 : 0;
    format.append(is_escaped && replacement[i] == '$' ? 2 : 1, replacement[i]);
  }
  return std::regex_replace(name, compiled_->regex, format, std::regex_constants::format_first_only);
}

std::vector<std::string> split_setting(std::string_view list, char separator) {
  std::vector<std::string> parts(1);
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i] == separator) {
      parts.emplace_back();
    } else {
      i += list[i] == '\\' && list.substr(i + 1).starts_with(separator) ? 1 : 0;
      parts.back() += list[i];
    }
  }
  for (std::string& part : parts) part = std::string(trim_json_space(part));
  std::erase(parts, "");
  return parts;
}

RegexList::RegexList(std::string_view setting, std::string_view list) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view(R"(_.*+?()[]|\^$)").find(static_cast<char>(c)) != std::string::npos;
  };
  for (const std::string& pattern : split_setting(list)) {
    patterns_.emplace_back(setting, pattern, true);
    is_plain_ &= std::ranges::all_of(pattern, is_plain);
  }
}

bool RegexList::matches(const std::string& name) const {
  return std::ranges::any_of(patterns_, [&](const JavaRegex& pattern) { return pattern.matches(name); });
}

}  // namespace detoast
