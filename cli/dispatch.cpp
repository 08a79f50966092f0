#include "cli/dispatch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "cli/admin/status_file.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/manual.h"
#include "cli/run_pipeline.h"
#include "cli/settings_sources.h"
#include "connectors/all.h"
#include "processor/base/log.h"
#include "processor/base/report.h"

namespace detoast::cli {
namespace {

std::vector<Command> all_commands() {
  static const Program program{all_connectors(), run_pipeline, run_workers};
  std::vector<Command> commands{check_command(), capture_command(), backfill_command()};
  for (const Connector& connector : all_connectors().all()) {
    if (connector.commands != nullptr) std::ranges::move(connector.commands(program), std::back_inserter(commands));
  }
  // The help starts with these, in this order.
  auto next = commands.begin();
  for (const std::string_view name : {"check", "relay", "cutover", "capture", "backfill"}) {
    const auto found =
        std::ranges::find(commands, name, [](const Command& command) { return std::string_view(command.name); });
    if (found != commands.end()) std::rotate(next++, found, found + 1);
  }
  commands.push_back(verify_command());
  std::ranges::move(guard_commands(), std::back_inserter(commands));
  commands.insert(commands.end(), {audit_command(), status_command(), tap_command(), state_get_command(),
                                   state_verify_command(), state_forget_command(), teardown_command()});
  for (Command& command : commands) {
    command.options.push_back({"config", "FILE", "more options, as lines such as on-miss = stop"});
    command.options.push_back({"log-format", "plain|json", "how messages go to stderr", "plain"});
  }
  return commands;
}

/// Mistakes in the other options are logged too.
bool asks_for_json_log(const std::vector<std::string>& words) {
  const char* const variable = std::getenv("DETOAST_LOG_FORMAT");
  std::string_view format = variable != nullptr ? variable : "";
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "--log-format" && i + 1 < words.size()) format = words[i + 1];
    if (words[i].starts_with("--log-format=")) format = std::string_view(words[i]).substr(words[i].find('=') + 1);
  }
  return format == "json";
}

int run(const Command& command, const std::vector<std::string>& words, const std::vector<Command>& all) {
  if (asks_for_json_log(words)) log::set_format(log::Format::json);
  Arguments arguments = parse_arguments(command, words, all);
  arguments.read_again = [&] { return parse_arguments(command, words, all); };
  log::set_format(static_cast<log::Format>(arguments.choice("log-format", {"plain", "json"})));
  try {
    return command.run(arguments);
  } catch (const Error& error) {
    // A pipeline's monitor has only the errors of its loop. A wrong command line says nothing of the pipeline.
    if (arguments.has("server-timeout") && error.kind() != ErrorKind::usage && error.kind() != ErrorKind::stopped)
      StatusFile::add_failure(arguments.text("state"), error);
    throw;
  }
}

[[noreturn]] void refuse_command(const std::vector<std::string>& words, const std::vector<Command>& commands) {
  std::vector<std::string> names;
  names.reserve(commands.size());
  for (const Command& command : commands) names.emplace_back(command.name);
  std::string hint = words.size() > 1 ? suggest(words[0] + ' ' + words[1], names) : "";
  if (hint.empty()) hint = suggest(words[0], names);
  throw Error(ErrorKind::usage,
              fmt::format("unknown or incomplete command {}", words[0].substr(0, words[0].find_first_of("=:"))),
              (hint.empty() ? "" : hint + ' ') + "See detoast --help");
}

int dispatch(std::vector<std::string> words) {
  const std::vector<Command> commands = all_commands();
  const bool starts_with_help = !words.empty() && words[0] == "help";
  if (starts_with_help) words.erase(words.begin());
  const bool wants_help = std::erase(words, "--help") + std::erase(words, "-h") > 0 || starts_with_help;
  for (const Command& command : commands) {
    const std::string_view name = command.name;
    const auto length = static_cast<std::size_t>(std::ranges::count(name, ' ')) + 1;
    if (words.size() < length || (length == 1 ? words[0] : words[0] + ' ' + words[1]) != name) continue;
    if (!wants_help) return run(command, {words.begin() + static_cast<int>(length), words.end()}, commands);
    print(help_text(command));
    return 0;
  }
  const std::string only = words.size() == 1 ? words[0] : "";
  if (only == "--version" || only == "--manual-page" || only == "--bash-completion") {
    print(only == "--version"       ? "detoast " DETOAST_VERSION "\n"
          : only == "--manual-page" ? manual_page(commands)
                                    : bash_completion(commands));
    return 0;
  }
  if (!words.empty() && !wants_help) refuse_command(words, commands);
  fmt::print(wants_help ? stdout : stderr, "{}", overview(commands));
  return wants_help ? 0 : 2;
}

}  // namespace

int run_program(int argc, char** argv) {
  try {
    return dispatch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    return report(error);
  }
}

}  // namespace detoast::cli

// Read by jemalloc. Each further arena would keep its own high-water mark, and freed pages count against --memory.
extern "C" {
const char* malloc_conf = "narenas:1,dirty_decay_ms:700,muzzy_decay_ms:0";
}
