#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/pipeline.h"

namespace detoast::cli {
namespace {

std::string overview(const std::vector<Command>& commands) {
  std::string text =
      "detoast puts back the large values that Postgres leaves out of change events.\n\n"
      "Usage: detoast COMMAND [OPTION...]\n\nCommands:\n";
  for (const Command& command : commands) text += fmt::format("  {:<15}{}\n", command.name, command.summary);
  return text + "\nSee detoast COMMAND --help for a command's options, and detoast --version.\n";
}

int dispatch(std::vector<std::string> words) {
  std::vector<Command> commands = guard_commands();
  commands.insert(commands.begin(), {enrich_command(), capture_command(), backfill_command(), relay_command()});
  commands.insert(commands.end(), {audit_command(), state_forget_command()});
  const bool starts_with_help = !words.empty() && words[0] == "help";
  if (starts_with_help) words.erase(words.begin());
  const bool wants_help = std::erase(words, "--help") + std::erase(words, "-h") > 0 || starts_with_help;
  for (const Command& command : commands) {
    const std::string_view name = command.name;
    const auto length = static_cast<std::size_t>(std::ranges::count(name, ' ')) + 1;
    if (words.size() < length || (length == 1 ? words[0] : words[0] + ' ' + words[1]) != name) continue;
    if (!wants_help) return command.run(Arguments(command, {words.begin() + static_cast<int>(length), words.end()}));
    fmt::print("{}", help_text(command));
    return 0;
  }
  if (words.size() == 1 && words[0] == "--version") {
    fmt::print("detoast {}\n", DETOAST_VERSION);
    return 0;
  }
  if (!words.empty() && !wants_help) {
    throw Error(ErrorKind::usage,
                fmt::format("unknown or incomplete command {}", words[0].substr(0, words[0].find_first_of("=:"))),
                "See detoast --help");
  }
  fmt::print(wants_help ? stdout : stderr, "{}", overview(commands));
  return wants_help ? 0 : 2;
}

}  // namespace
}  // namespace detoast::cli

int main(int argc, char** argv) {
  try {
    return detoast::cli::dispatch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    return detoast::cli::report(error);
  }
}
