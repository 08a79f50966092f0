#include "cli/manual.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/settings_sources.h"
#include "processor/base/joined.h"

namespace detoast::cli {
namespace {

std::string form_of(const Option& option) {
  const std::string form =
      option.value != nullptr ? fmt::format("--{} {}", option.name, option.value) : fmt::format("--{}", option.name);
  return option.letter == 0 ? form : fmt::format("-{}, {}", option.letter, form);
}

std::string meaning_of(const Option& option) {
  return fmt::format("{}{}{}", option.help, option.is_repeated() ? " (repeatable)" : "",
                     option.fallback != nullptr ? fmt::format(" (default: {})", option.fallback) : "");
}

/// As a line of its own.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) escaped += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\'' ? "\\(aq" : std::string(1, c);
  return escaped + '\n';
}

}  // namespace

std::string overview(const std::vector<Command>& commands) {
  std::string text = fmt::format("detoast {}.\n\nUsage: detoast COMMAND [OPTION...]\n\nCommands:\n", tagline);
  for (const Command& command : commands) text += fmt::format("  {:<15}{}\n", command.name, command.summary);
  return text + "\nSee detoast COMMAND --help for a command's options, and detoast --version.\n";
}

std::string help_text(const Command& command) {
  std::string text =
      fmt::format("{}\n\nUsage: detoast {} {}\n\nOptions:\n", command.summary, command.name, command.synopsis);
  for (const Option& option : command.options)
    text += fmt::format("  {:<33} {}\n", form_of(option), meaning_of(option));
  return text + fmt::format("\nExample:\n  {}\n", command.example);
}

std::string manual_page(const std::vector<Command>& commands) {
  std::string page = fmt::format(
      ".TH DETOAST 1 \"\" \"detoast {}\"\n.nh\n.ad l\n.SH NAME\ndetoast \\- {}\n.SH SYNOPSIS\n.B detoast\n.I "
      "COMMAND\n[OPTION...]\n.SH COMMANDS\n",
      DETOAST_VERSION, tagline);
  for (const Command& command : commands) {
    page += fmt::format(".SS {}\n{}.PP\n{}", command.name, roff(command.summary),
                        roff(fmt::format("detoast {} {}", command.name, command.synopsis)));
    for (const Option& option : command.options) page += ".TP\n.B " + roff(form_of(option)) + roff(meaning_of(option));
    page += ".PP\nExample:\n" + roff(command.example);
  }
  return page + ".SH ENVIRONMENT\n" +
         roff(
             "An option that is not on the command line comes from a variable, such as DETOAST_ON_MISS for --on-miss, "
             "and then from the --config file, which has lines such as on-miss = stop. PGPASSWORD, PGPASSFILE and "
             "libpq's other variables apply.") +
         ".SH EXIT STATUS\n" +
         roff("0 if done, 1 if failed or problems were found, 2 for wrong usage or configuration.") + ".SH SEE ALSO\n" +
         roff("The full manual is in share/doc/detoast, under the prefix of the installation.");
}

std::string bash_completion(const std::vector<Command>& commands) {
  std::map<std::string, std::string> next_words;
  for (const Command& command : commands) {
    const std::string name = command.name;
    const std::string first = name.substr(0, name.find(' '));
    if (!next_words.contains(first + ' ') && !next_words.contains(first + " *")) next_words[""] += first + ' ';
    if (first != name) next_words[first + ' '] += name.substr(first.size() + 1) + ' ';
    next_words[name + " *"] = "--help --" + joined(option_names(command), " --");
  }
  std::string cases;
  for (const auto& [typed, words] : next_words) {
    const bool is_options = typed.ends_with('*');
    cases += fmt::format("    '{}'{}) words='{}' ;;\n", typed.substr(0, typed.size() - (is_options ? 1 : 0)),
                         is_options ? "*" : "", words);
  }
  return R"sh(# bash completion for detoast
_detoast() {
  local typed='' words='' word current=${COMP_WORDS[COMP_CWORD]}
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do typed+="$word "; done
  case $typed in
)sh" + cases +
         R"sh(  esac
  # What follows an option may be a file.
  [[ $words == -* && $current != -* ]] || mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _detoast detoast
)sh";
}

}  // namespace detoast::cli
