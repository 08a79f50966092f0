#include "connectors/kit/options/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "detoast/error.h"

namespace detoast {
namespace {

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

void Arguments::set(const std::string& name, std::vector<std::string> values, const std::string& origin) {
  values_[name] = std::move(values);
  if (!origin.empty()) origins_[name] = origin;
}

void Arguments::set_default(const std::string& name, const std::string& value) {
  values_[name] = {value};
  defaults_.insert(name);
}

std::string Arguments::shown(const std::string& name) const {
  return origins_.contains(name) ? fmt::format("--{}, from {},", name, origins_.at(name)) : "--" + name;
}

std::set<std::string> Arguments::differences(const Arguments& other) const {
  std::set<std::string> names;
  for (const Arguments* side : {this, &other}) {
    for (const auto& [name, values] : side->values_) {
      if (texts(name) != other.texts(name)) names.insert(name);
    }
  }
  return names;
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

std::size_t Arguments::count(const std::string& name, std::size_t min, std::size_t max) const {
  const std::string digits = text(name);
  std::size_t number = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error == std::errc{} && stop == digits.data() + digits.size() && number >= min && number <= max) return number;
  throw Error(ErrorKind::usage, fmt::format("{} must be a number from {} to {}", shown(name), min, max));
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

std::chrono::milliseconds Arguments::duration(const std::string& name, int max_days) const {
  constexpr double day_ms = 86'400'000;
  const std::optional<double> ms =
      quantity(text(name), {{"", 1000}, {"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}, {"d", day_ms}});
  if (!ms || *ms > max_days * day_ms) {
    throw Error(ErrorKind::usage, fmt::format("{} must be a time of at most {}, such as 5s or 500ms", shown(name),
                                              max_days == 1 ? "a day" : fmt::format("{} days", max_days)));
  }
  return std::chrono::milliseconds(static_cast<std::int64_t>(*ms));
}

}  // namespace detoast
