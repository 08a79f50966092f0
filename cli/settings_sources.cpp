#include "cli/settings_sources.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <sstream>
#include <utility>

#include "cli/substitution.h"
#include "detoast/error.h"
#include "formats/json/json_text.h"
#include "processor/base/file.h"
#include "processor/base/log.h"

namespace detoast::cli {
namespace {

constexpr std::string_view variable_prefix = "DETOAST_";
constexpr std::string_view file_suffix = "_FILE";

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == b[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

bool is_true(std::string word, const std::string& place) {
  if (word.size() > 2 && word.front() == word.back() && (word[0] == '"' || word[0] == '\''))
    word = word.substr(1, word.size() - 2);
  std::ranges::transform(word, word.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  throw Error(ErrorKind::usage, place + " must be true or false");
}

/// `place` says where the value stands.
void take(Given& given, const Option& option, const std::string& value, const std::string& place) {
  std::vector<std::string>& values = given[option.name];
  if (option.value != nullptr) {
    if (value.empty()) throw Error(ErrorKind::usage, place + " is empty");
    values.push_back(value);
  } else if (is_true(value, place)) {
    values.assign(1, {});
  }
}

// Kubernetes and other commands have variables with our prefix too, so only a near miss is worth a word.
void warn_of_misspelt_variables(const Command& command) {
  std::vector<std::string> known;
  known.reserve(command.options.size());
  for (const Option& option : command.options) known.push_back(variable_of(option).substr(variable_prefix.size()));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view name = std::string_view(*entry).substr(0, std::string_view(*entry).find('='));
    if (!name.starts_with(variable_prefix)) continue;
    name.remove_prefix(variable_prefix.size());
    if (std::ranges::count(known, name) == 0 && name.ends_with(file_suffix)) name.remove_suffix(file_suffix.size());
    if (std::ranges::count(known, name.substr(0, name.find_last_not_of("_0123456789") + 1)) > 0) continue;
    const std::string hint = suggest(name, known, variable_prefix);
    if (!hint.empty()) log::warn(fmt::format("{}{} is no option of {}. {}", variable_prefix, name, command.name, hint));
  }
}

/// Around a table's or a column's name, double quotes are SQL's.
bool is_quoted(std::string_view value, const Option& option) {
  if (value.size() < 2 || value.front() != value.back() || option.value == nullptr) return false;
  const std::string_view form = option.value;
  const bool is_sql_name = form.find("TABLE") != std::string_view::npos || form == "SOURCE=TARGET";
  return value.front() == '\'' || (value.front() == '"' && !is_sql_name);
}

bool is_in_section(const Command& command, std::string_view section) {
  const std::string_view name = command.name;
  return section.empty() || name == section || name.substr(0, name.find(' ')) == section;
}

/// Those of the commands that a section is for.
std::vector<std::string> names_in(const std::vector<Command>& all, std::string_view section) {
  std::vector<std::string> names;
  for (const Command& command : all) {
    if (is_in_section(command, section)) std::ranges::copy(option_names(command), std::back_inserter(names));
  }
  return names;
}

}  // namespace

std::vector<std::string> option_names(const Command& command) {
  std::vector<std::string> names;
  names.reserve(command.options.size());
  for (const Option& option : command.options) names.emplace_back(option.name);
  return names;
}

std::string suggest(std::string_view word, const std::vector<std::string>& candidates, std::string_view prefix) {
  constexpr std::size_t longest_word = 64;
  const auto distance = [&](const std::string& candidate) {
    return edit_distance(word.substr(0, longest_word), candidate);
  };
  const auto nearest = std::ranges::min_element(candidates, {}, distance);
  if (nearest == candidates.end() || distance(*nearest) > (word.size() < 4 ? 1 : 2)) return {};
  return fmt::format("Did you mean {}{}?", prefix, *nearest);
}

std::string variable_of(const Option& option) {
  std::string name(variable_prefix);
  for (const char c : std::string_view(option.name)) name += c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return name;
}

Given from_environment(const Command& command) {
  warn_of_misspelt_variables(command);
  Given given;
  for (const Option& option : command.options) {
    for (int number = 0; number == 0 || option.is_repeated(); ++number) {
      const std::string name = variable_of(option) + (number == 0 ? "" : fmt::format("_{}", number));
      const char* value = std::getenv(name.c_str());
      const std::string file_name = name + std::string(file_suffix);
      const char* file = std::getenv(file_name.c_str());
      const bool has_value = value != nullptr && *value != '\0';
      const bool has_file = file != nullptr && *file != '\0';
      if (has_value && has_file)
        throw Error(ErrorKind::usage, fmt::format("{} and {} are both set", name, file_name), "Set one");
      if (has_value || has_file) take(given, option, has_value ? value : read_secret(file, file_name), name);
      if (value == nullptr && file == nullptr && number > 1) break;
    }
  }
  return given;
}

Given from_config_file(const std::string& path, const Command& command, const std::vector<Command>& all) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::string text = read_file(path);
  std::istringstream lines(text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
  Given shared;
  Given own;
  std::string section;
  std::string whole;
  for (int number = 1; std::getline(lines, whole); ++number) {
    const std::string_view line = trim_json_space(whole);
    const std::string place = fmt::format("line {} of {}", number, path);
    if (line.find('\r') != std::string_view::npos || line.find("\xC2\xA0") != std::string_view::npos) {
      throw Error(ErrorKind::usage, place + " has a carriage return or a no-break space within it",
                  "Save the file with line feeds and plain spaces");
    }
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with('[') && line.ends_with(']')) {
      section = line.substr(1, line.size() - 2);
      if (names_in(all, section).empty())
        throw Error(ErrorKind::usage, place + " names no command", "Write it like [capture]");
      continue;
    }
    const std::size_t equals = line.find('=');
    const std::string name(trim_json_space(line.substr(0, equals)));
    if (const std::vector<std::string> names = names_in(all, section);
        equals == std::string_view::npos || std::ranges::count(names, name) == 0) {
      if (std::ranges::count(names, name) > 0)
        throw Error(ErrorKind::usage, place + " gives no value", fmt::format("Write it like {} = true", name));
      // The line is not quoted, since it may be a part of a password.
      const std::string hint = suggest(name, names);
      throw Error(ErrorKind::usage, place + " sets no known option" + (section.empty() ? "" : " of " + section),
                  hint.empty() || equals == std::string_view::npos ? "Write it like on-miss = stop" : hint);
    }
    const auto option = std::ranges::find(command.options, name, &Option::name);
    if (option == command.options.end() || !is_in_section(command, section)) continue;
    std::string_view value = trim_json_space(line.substr(equals + 1));
    const bool is_literal = value.starts_with('\'') && is_quoted(value, *option);
    if (is_quoted(value, *option)) {
      value = value.substr(1, value.size() - 2);
    } else if (value.starts_with("~/") || value.find(" #") != std::string_view::npos) {
      throw Error(ErrorKind::usage, place + " has a ~ or a comment, which would be taken as they stand",
                  "Write the whole path, give the comment a line of its own, or put the value in single quotes");
    }
    take(section.empty() ? shared : own, *option, is_literal ? std::string(value) : substituted(value, place), place);
  }
  own.merge(shared);
  return own;
}

}  // namespace detoast::cli
