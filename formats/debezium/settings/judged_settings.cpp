#include "formats/debezium/settings/judged_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "formats/debezium/config/setting_reader.h"
#include "formats/debezium/settings/references.h"
#include "formats/json/json_text.h"
#include "processor/base/joined.h"
#include "processor/model/name_pattern.h"

namespace detoast {
namespace {

bool equals_in_any_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

}  // namespace

std::string JudgedSettings::text(const std::string& name, std::string_view fallback) {
  const auto found = settings_.find(name);
  if (found == settings_.end()) return std::string(fallback);
  verdicts_.try_emplace(name);
  std::string value;
  attempt(name, [&] { value = trim_json_space(resolve_references(found->second)); });
  return value.empty() ? std::string(fallback) : value;
}

std::vector<std::string> JudgedSettings::list(const std::string& name, std::string_view fallback) {
  return split_setting(text(name, fallback));
}

bool JudgedSettings::flag(const std::string& name, bool fallback) {
  return choice(name, {"false", "true"}, fallback ? 1 : 0) == 1;
}

std::int64_t JudgedSettings::number(const std::string& name, std::int64_t fallback, std::int64_t min,
                                    std::int64_t max) {
  const std::string digits = text(name);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error == std::errc{} && end == digits.data() + digits.size() && value >= min && value <= max) return value;
  if (!digits.empty()) refuse(name, fmt::format("it must be a number from {} to {}", min, max));
  return fallback;
}

std::size_t JudgedSettings::choice(const std::string& name, std::initializer_list<std::string_view> choices,
                                   std::size_t fallback) {
  const std::string value = text(name);
  const auto* const found = std::ranges::find_if(choices, [&](auto one) { return equals_in_any_case(one, value); });
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  if (!value.empty()) refuse(name, "capture has only " + joined(choices, ", "));
  return fallback;
}

void JudgedSettings::expect(const std::string& name, std::string_view only, const std::string& why) {
  if (!equals_in_any_case(text(name, only), only)) refuse(name, why);
}

RegexList JudgedSettings::regexes(const std::string& name) {
  RegexList patterns;
  attempt(name, [&] { patterns = RegexList(SettingReader::shown(name), text(name)); });
  return patterns;
}

DebeziumConfig::Filter JudgedSettings::filter(const std::string& kind) {
  const std::string excluded = either(kind + ".exclude.list", kind + ".blacklist");
  DebeziumConfig::Filter found{regexes(either(kind + ".include.list", kind + ".whitelist"))};
  found.excluded = regexes(excluded);
  if (!found.included.empty() && !found.excluded.empty())
    refuse(excluded, "Debezium refuses it beside an include list");
  return found;
}

std::string JudgedSettings::either(const std::string& name, const std::string& old_name) {
  if (!has(name)) return old_name;
  ignore(old_name, name + " takes its place");
  return name;
}

void JudgedSettings::refuse(const std::string& name, const std::string& why) {
  SettingVerdict& verdict = verdicts_[name];
  if (verdict.kind != SettingVerdict::Kind::unsupported) verdict = {{}, SettingVerdict::Kind::unsupported, why};
}

void JudgedSettings::ignore(std::string_view patterns, const std::string& why, const std::string& prefix) {
  for (const std::string& pattern : split_setting(patterns, ' ')) {
    for (const std::string& name : unjudged(prefix)) {
      if (fits_pattern(pattern, name.substr(prefix.size())))
        verdicts_[name] = {{}, SettingVerdict::Kind::without_effect, why};
    }
  }
}

std::vector<std::string> JudgedSettings::unjudged(std::string_view prefix) const {
  std::vector<std::string> names;
  for (auto at = settings_.lower_bound(prefix); at != settings_.end() && at->first.starts_with(prefix); ++at) {
    if (!verdicts_.contains(at->first)) names.push_back(at->first);
  }
  return names;
}

std::vector<SettingVerdict> JudgedSettings::verdicts() const {
  std::map<std::string, SettingVerdict> all = verdicts_;
  for (const std::string& name : unjudged())
    all[name] = {{}, SettingVerdict::Kind::unsupported, "capture does not know it, so check its spelling"};
  std::vector<SettingVerdict> list;
  for (auto& [name, verdict] : all) {
    verdict.name = name == "name" || name == "predicates" ? name : SettingReader::shown(name);
    list.push_back(std::move(verdict));
  }
  return list;
}

}  // namespace detoast
