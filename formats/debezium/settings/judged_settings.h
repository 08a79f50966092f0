#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "detoast/error.h"
#include "formats/debezium/config/debezium_config.h"

namespace detoast {

/// What capture does with one of a connector's settings.
struct SettingVerdict {
  enum class Kind : std::uint8_t { honoured, without_effect, unsupported };

  /// As it may be logged.
  std::string name;
  Kind kind = Kind::honoured;
  /// Empty if it is honoured. It quotes no value that could be a secret.
  std::string why;
};

/// Hands out a connector's settings, and keeps a verdict on each. One that is asked for counts as honoured. One whose
/// value is unfit counts as unsupported, and reads as absent, so that all such settings are found in one pass.
class JudgedSettings {
 public:
  explicit JudgedSettings(const ConnectorSettings& settings) : settings_(settings) {}

  bool has(const std::string& name) const { return settings_.contains(name); }
  /// Without the spaces around it, and with ${env:NAME}, ${file:PATH:KEY} and ${dir:PATH:FILE} resolved.
  std::string text(const std::string& name, std::string_view fallback = {});
  std::vector<std::string> list(const std::string& name, std::string_view fallback = {});
  bool flag(const std::string& name, bool fallback);
  std::int64_t number(const std::string& name, std::int64_t fallback, std::int64_t min, std::int64_t max);
  /// The index of its value, in any case, among the choices.
  std::size_t choice(const std::string& name, std::initializer_list<std::string_view> choices,
                     std::size_t fallback = 0);
  /// For a setting of which capture has only one value.
  void expect(const std::string& name, std::string_view only, const std::string& why);
  RegexList regexes(const std::string& name);
  /// From KIND.include.list and KIND.exclude.list, or their names before 2.0.
  DebeziumConfig::Filter filter(const std::string& kind);
  /// `name` if the connector has that, and otherwise `old_name`.
  std::string either(const std::string& name, const std::string& old_name);

  /// Runs `read`, and makes its ErrorKind::usage the verdict on a setting.
  template <class Read>
  void attempt(const std::string& name, const Read& read) {
    try {
      read();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::usage) throw;
      refuse(name, error.what());
    }
  }
  void refuse(const std::string& name, const std::string& why);
  /// For the settings that have no verdict yet and match one of the patterns, which have spaces between them.
  void ignore(std::string_view patterns, const std::string& why, const std::string& prefix = {});
  std::vector<std::string> unjudged(std::string_view prefix = {}) const;

  /// By name. A setting that has none yet is unsupported.
  std::vector<SettingVerdict> verdicts() const;

 private:
  const ConnectorSettings& settings_;
  std::map<std::string, SettingVerdict> verdicts_;
};

}  // namespace detoast
