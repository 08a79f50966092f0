#include "connectors/kit/options/column_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "processor/model/column_rules.h"

namespace detoast {
namespace {

/// One for each column of [TABLE:]COL,COL.
std::vector<ColumnMatcher> named_columns(const std::string& option, const std::string& value) {
  const ColumnRules rules(option, {value});
  std::vector<ColumnMatcher> choices;
  for (const NamePattern& pattern : rules.named_columns()) {
    const std::string place = rules.general().empty() ? value.substr(0, value.find(':') + 1) : "";
    choices.push_back({fmt::format("{} {}{}", option, place, pattern.text()),
                       [rules, pattern](const std::string& table, const std::string& column) {
                         return pattern.matches(column) && !rules.all({table}).empty();
                       }});
  }
  return choices;
}

/// Takes the =N off the value's end.
std::optional<std::uint32_t> take_length(std::string& value) {
  const std::size_t equals = value.rfind('=');
  const char* const end = value.data() + value.size();
  std::uint32_t length = 0;
  if (equals == std::string::npos) return std::nullopt;
  if (const auto read = std::from_chars(value.data() + equals + 1, end, length);
      read.ec != std::errc{} || read.ptr != end)
    return std::nullopt;
  value.resize(equals);
  return length;
}

ColumnMask mask_of(const std::string& option, std::string& value, const Arguments& arguments) {
  constexpr std::uint32_t default_stars = 8;
  if (option == "hash-column") return {ColumnMask::Kind::hash_v2, 0, "SHA-256", arguments.text("hash-salt")};
  const std::optional<std::uint32_t> length = take_length(value);
  if (option == "truncate-column" && length) return {ColumnMask::Kind::truncate, *length};
  if (option == "mask-column" && length.value_or(0) <= ColumnMask::max_stars)
    return {ColumnMask::Kind::constant, length.value_or(default_stars)};
  throw Error(ErrorKind::usage,
              fmt::format("{} needs a length{}", arguments.shown(option),
                          length ? fmt::format(" of at most {}", ColumnMask::max_stars) : ""),
              fmt::format("Write it like --{} docs:body=100", option));
}

void add_masks(const Arguments& arguments, ColumnShaping& columns) {
  if (arguments.has("hash-column") != arguments.has("hash-salt")) {
    throw Error(ErrorKind::usage, "--hash-column and --hash-salt go together",
                "Put a long random text in DETOAST_HASH_SALT: without one, a hash gives short values away");
  }
  std::vector<ColumnShaping::Mask> masks;
  for (const std::string option : {"mask-column", "hash-column", "truncate-column"}) {
    for (std::string value : arguments.texts(option)) {
      columns.description += fmt::format("{} {} {}\n", option, value, arguments.text("hash-salt"));
      const ColumnMask mask = mask_of(option, value, arguments);
      for (ColumnMatcher& choice : named_columns("--" + option, value))
        masks.push_back({std::move(choice), mask, true});
    }
  }
  columns.masks.insert(columns.masks.begin(), masks.begin(), masks.end());
}

void add_lists(const Arguments& arguments, ColumnShaping& columns) {
  for (const std::string& value : arguments.texts("exclude-column")) {
    columns.description += fmt::format("exclude {}\n", value);
    std::ranges::move(named_columns("--exclude-column", value), std::back_inserter(columns.excluded));
  }
  for (const std::string& value : arguments.texts("include-column")) {
    columns.description += fmt::format("include {}\n", value);
    std::ranges::move(named_columns("--include-column", value), std::back_inserter(columns.expected));
  }
  const ColumnRules included("--include-column", arguments.texts("include-column"));
  if (included.empty()) return;
  columns.excluded.push_back({{}, [included](const std::string& table, const std::string& column) {
                                const ColumnRules::Columns kept = included.all({table});
                                const auto names_it = [&](const NamePattern& name) { return name.matches(column); };
                                return !kept.empty() && std::ranges::none_of(kept, names_it);
                              }});
}

}  // namespace

std::vector<Option> column_options() {
  constexpr Option::Count repeated = Option::Count::repeated;
  return {{"include-column", "[TABLE:]COL,...", "send only these columns of the table", nullptr, repeated},
          {"exclude-column", "[TABLE:]COL,...", "neither send nor store these columns", nullptr, repeated},
          {"mask-column", "[TABLE:]COL,...[=N]", "send N stars, or eight, in place of these columns' values", nullptr,
           repeated},
          {"truncate-column", "[TABLE:]COL,...=N", "send only the first N characters", nullptr, repeated},
          {"hash-column", "[TABLE:]COL,...", "send the SHA-256 of --hash-salt and the value", nullptr, repeated},
          {"hash-salt", "TEXT", "a secret; best given as DETOAST_HASH_SALT"}};
}

void add_column_options(const Arguments& arguments, ColumnShaping& columns) {
  add_lists(arguments, columns);
  add_masks(arguments, columns);
  const ColumnRules keys("--message-key", arguments.texts("message-key"));
  if (!keys.general().empty())
    throw Error(ErrorKind::usage, "--message-key must name its table",
                "Write it like --message-key public.reviews:product_id");
  for (ColumnMatcher& choice : columns.message_key) {
    choice.matches = [keys, matches = choice.matches](const std::string& table, const std::string& column) {
      return matches(table, column) && keys.naming({table}).empty();
    };
  }
  for (const std::string& value : arguments.texts("message-key"))
    std::ranges::move(named_columns("--message-key", value), std::back_inserter(columns.message_key));
}

}  // namespace detoast
