#include "cli/command_line.h"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <fmt/core.h>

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

}  // namespace

Arguments parse_arguments(const Command& command, const std::vector<std::string>& words,
                          const std::vector<Command>& all) {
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
  Arguments arguments;
  Given values;
  for (const po::option& option : given) {
    const std::string value = option.value.empty() ? "" : option.value.front();
    if (option.unregistered) {
      refuse(fmt::format("unknown option {}{}", option.string_key.starts_with('-') ? "" : "--", option.string_key),
             suggest(option.string_key, option_names(command), "--"));
    } else if (option.position_key < 0) {
      if (!option.value.empty() && value.empty()) refuse(fmt::format("--{} is empty", option.string_key));
      values[option.string_key].push_back(value);
    } else if (command.operand != nullptr && option.position_key == 0) {
      arguments.set_operand(value);
    } else {
      refuse("there is an argument too many; an option that takes several values must be repeated for each");
    }
  }
  // The first source to name an option decides it, also by switching a flag off.
  std::set<std::string> decided;
  const auto add = [&](const Given& more, const std::string& origin) {
    for (const auto& [name, texts] : more) {
      if (decided.insert(name).second && !texts.empty()) arguments.set(name, texts, origin);
    }
  };
  add(values, {});
  add(from_environment(command), "the environment");
  if (arguments.has("config")) add(from_config_file(arguments.text("config"), command, all), arguments.text("config"));
  for (const Option& option : command.options) {
    const std::size_t times = arguments.texts(option.name).size();
    const bool is_required =
        option.count == Option::Count::required || option.count == Option::Count::required_repeated;
    if (times == 0 && is_required) refuse(fmt::format("--{} {} is missing", option.name, option.value));
    if (times > 1 && !option.is_repeated())
      refuse(fmt::format("{} is given more than once", arguments.shown(option.name)));
    if (times == 0 && option.fallback != nullptr) arguments.set_default(option.name, option.fallback);
  }
  return arguments;
}

}  // namespace detoast::cli
