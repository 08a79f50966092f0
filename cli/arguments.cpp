#include "cli/arguments.h"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "cli/settings_sources.h"
#include "detoast/error.h"

namespace detoast::cli {
namespace {

namespace po = boost::program_options;

std::vector<po::option> parse(const Command& command, const std::vector<std::string>& words) {
  po::options_description description;
  for (const Option& option : command.options) {
    const std::string names = option.letter == 0 ? option.name : fmt::format("{},{}", option.name, option.letter);
    if (option.value == nullptr) {
      description.add_options()(names.c_str(), "");
    } else {
      description.add_options()(names.c_str(), po::value<std::string>(), "");
    }
  }
  // An abbreviation that works today would break when an option is added.
  const int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
  return po::command_line_parser(words).options(description).style(style).allow_unregistered().run().options;
}

/// A number and a unit, in the smallest of `units`.
std::optional<double> quantity(const std::string& text, const std::map<std::string, double>& units) {
  double count = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), count, std::chars_format::fixed);
  std::string unit(stop, text.data() + text.size());
  std::erase(unit, ' ');
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  if (error != std::errc{} || !(count >= 0) || !units.contains(unit)) return std::nullopt;
  return count * units.at(unit);
}

std::string whole_size(std::size_t bytes) {
  for (const auto& [shift, unit] : {std::pair(30U, "GiB"), {20U, "MiB"}, {10U, "KiB"}}) {
    if (bytes >> shift > 0) return fmt::format("{}{}", bytes >> shift, unit);
  }
  return std::to_string(bytes);
}

}  // namespace

Arguments::Arguments(const Command& command, const std::vector<std::string>& words, const std::vector<Command>& all) {
  const auto refuse = [&](const std::string& cause, const std::string& hint = {}) {
    throw Error(ErrorKind::usage, cause,
                fmt::format("{}{}See detoast {} --help", hint, hint.empty() ? "" : " ", command.name));
  };
  std::vector<po::option> given;
  try {
    given = parse(command, words);
  } catch (const po::error& error) {
    refuse(error.what());
  }
  for (const po::option& option : given) {
    const std::string value = option.value.empty() ? "" : option.value.front();
    if (option.unregistered) {
      refuse(fmt::format("unknown option {}{}", option.string_key.starts_with('-') ? "" : "--", option.string_key),
             suggest(option.string_key, option_names(command), "--"));
    } else if (option.position_key < 0) {
      if (!option.value.empty() && value.empty()) refuse(fmt::format("--{} is empty", option.string_key));
      values_[option.string_key].push_back(value);
    } else if (command.operand != nullptr && option.position_key == 0) {
      operand_ = value;
    } else {
      refuse("there is an argument too many; an option that takes several values must be repeated for each");
    }
  }
  const auto add = [&](Given more, const std::string& origin) {
    for (const auto& [name, values] : more) {
      if (!has(name)) origins_[name] = origin;
    }
    values_.merge(more);
  };
  add(from_environment(command), "the environment");
  if (has("config")) add(from_config_file(text("config"), command, all), text("config"));
  std::erase_if(values_, [](const auto& entry) { return entry.second.empty(); });
  for (const Option& option : command.options) {
    const std::size_t times = texts(option.name).size();
    const bool is_required =
        option.count == Option::Count::required || option.count == Option::Count::required_repeated;
    if (times == 0 && is_required) refuse(fmt::format("--{} {} is missing", option.name, option.value));
    if (times > 1 && !option.is_repeated()) refuse(fmt::format("{} is given more than once", shown(option.name)));
    if (times == 0 && option.fallback != nullptr) values_[option.name] = {option.fallback};
  }
}

std::string Arguments::shown(const std::string& name) const {
  return origins_.contains(name) ? fmt::format("--{}, from {},", name, origins_.at(name)) : "--" + name;
}

std::vector<std::string> Arguments::texts(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>{};
}

std::size_t Arguments::choice(const std::string& name, std::initializer_list<const char*> choices) const {
  const auto* const found = std::ranges::find(choices, text(name));
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  std::string list;
  for (const char* choice : choices) list += fmt::format("{}{}", list.empty() ? "" : ", ", choice);
  throw Error(ErrorKind::usage, fmt::format("{} must be one of {}", shown(name), list));
}

std::size_t Arguments::count(const std::string& name, std::size_t max) const {
  const std::string digits = text(name);
  std::size_t number = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error == std::errc{} && stop == digits.data() + digits.size() && number <= max) return number;
  throw Error(ErrorKind::usage, fmt::format("{} must be a number from 0 to {}", shown(name), max));
}

std::size_t Arguments::size_bytes(const std::string& name, std::size_t min_bytes, std::size_t max_bytes) const {
  std::map<std::string, double> units{{"", 1}, {"b", 1}};
  double scale = 1;
  for (const std::string prefix : {"k", "m", "g"})
    units[prefix] = units[prefix + "b"] = units[prefix + "i"] = units[prefix + "ib"] = scale *= 1024;
  const std::optional<double> bytes = quantity(text(name), units);
  if (!bytes || *bytes < static_cast<double>(min_bytes) || *bytes > static_cast<double>(max_bytes)) {
    throw Error(ErrorKind::usage, fmt::format("{} must be a size from {} to {}", shown(name), whole_size(min_bytes),
                                              whole_size(max_bytes)));
  }
  return static_cast<std::size_t>(*bytes);
}

std::chrono::milliseconds Arguments::duration(const std::string& name) const {
  constexpr double day_ms = 86'400'000;
  const std::optional<double> ms = quantity(text(name), {{"", 1000}, {"ms", 1}, {"s", 1000}, {"m", 60'000}});
  if (!ms || *ms > day_ms) {
    throw Error(ErrorKind::usage, fmt::format("{} must be a time of at most a day, such as 5s or 500ms", shown(name)));
  }
  return std::chrono::milliseconds(static_cast<std::int64_t>(*ms));
}

}  // namespace detoast::cli
