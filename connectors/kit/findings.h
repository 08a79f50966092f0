#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/kit/options/arguments.h"
#include "detoast/error.h"

namespace detoast {

struct Finding {
  enum class Level : std::uint8_t { pass, warn, fail, unknown };

  Level level;
  /// Such as "source", or a table's name.
  std::string subject;
  std::string text;
  /// Empty for a pass.
  std::string fix;
};

/// What a sample of a table's rows says about its need for detoast.
struct Exposure {
  std::string table;
  std::vector<std::string> columns;
  /// Those of them that Debezium would send as null or as their default.
  std::vector<std::string> unmarked_columns;
  std::uint64_t rows = 0;
  std::uint64_t sampled_rows = 0;
  /// The share of rows that hold a value out of line.
  double share = 0;
  std::uint64_t state_bytes = 0;
  std::uint64_t full_identity_bytes = 0;
  bool has_full_identity = false;
  /// Its TOAST relation holds something, which a sample can miss.
  bool has_toast = false;

  bool is_affected() const { return !has_full_identity && (share > 0 || has_toast); }
};

struct Findings {
  void pass(std::string subject, std::string text) {
    all.push_back({Finding::Level::pass, std::move(subject), std::move(text)});
  }
  void warn(std::string subject, std::string text, std::string fix) {
    all.push_back({Finding::Level::warn, std::move(subject), std::move(text), std::move(fix)});
  }
  void fail(std::string subject, std::string text, std::string fix) {
    all.push_back({Finding::Level::fail, std::move(subject), std::move(text), std::move(fix)});
  }

  /// For what no evidence at hand settles either way.
  void unknown(std::string subject, std::string text, std::string fix) {
    all.push_back({Finding::Level::unknown, std::move(subject), std::move(text), std::move(fix)});
  }

  /// Runs a check that throws what is wrong, which becomes a finding of this level. Otherwise it passes with `good`,
  /// unless that is empty. Returns true then.
  template <class Check>
  bool attempt(const std::string& subject, const std::string& good, const Check& check,
               Finding::Level level = Finding::Level::fail) {
    try {
      check();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::stopped) throw;
      all.push_back({level, subject, error.cause(),
                     error.fix().empty() ? "Check the address, the login and the server's log" : error.fix()});
      return false;
    }
    if (!good.empty()) pass(subject, good);
    return true;
  }

  std::vector<Finding> all;
  std::vector<Exposure> exposures;
  std::vector<std::string> unsampled_tables;
};

/// Relay only reads the source, so it runs without what capture needs there.
inline bool is_for_relay(const Arguments& arguments) {
  return arguments.has("brokers") || arguments.has("topic") || arguments.has("connector");
}

}  // namespace detoast
