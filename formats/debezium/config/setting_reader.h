#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/debezium/config/settings_file.h"

namespace detoast {

/// Hands out a connector's settings, and knows which have not been asked for.
class SettingReader {
 public:
  explicit SettingReader(const ConnectorSettings& settings) : settings_(settings) {}

  /// Without the spaces around it. Throws if it is a reference, such as ${env:NAME}, that only Connect can resolve.
  std::string text(const std::string& name, std::string_view fallback = {});
  /// In lower case, as Debezium reads its modes and switches.
  std::string word(const std::string& name, std::string_view fallback = {});
  std::vector<std::string> list(const std::string& name, std::string_view fallback = {});
  /// Empty if it is a reference.
  std::string text_if_known(const std::string& name);

  /// Counts the settings whose names start with `prefix` as read.
  void skip(std::string_view prefix);
  /// The names that have not been read, and start with `prefix`.
  std::vector<std::string> unread(std::string_view prefix = {}) const;

  /// A name as it may be logged: that of a hash has its salt in it.
  static std::string shown(std::string_view name);
  /// `why` follows the setting's name.
  [[noreturn]] static void refuse(std::string_view name, const std::string& why);

 private:
  const ConnectorSettings& settings_;
  std::set<std::string, std::less<>> read_;
};

}  // namespace detoast
