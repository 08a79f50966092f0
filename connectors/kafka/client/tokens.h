#pragma once

// Tokens for SASL's OAUTHBEARER. librdkafka can fetch them only if it was built with curl, which Debian 12's is not.

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "connectors/kafka/client/properties.h"

namespace detoast::kafka {

/// Holds --kafka-token-command among the user's settings.
inline constexpr const char* token_command_setting = "token command";

/// True for a setting that Tokens follows in place of librdkafka.
bool is_token_setting(std::string_view name);

struct Token {
  /// Reads the answer of a token server, or a bare token. Nothing if it is neither.
  static std::optional<Token> parse(std::string_view answer);

  std::string value, principal;
  std::chrono::system_clock::time_point got_at, expires_at;
};

/// Gets tokens from a command, or from a server by OAuth's client credentials. Any thread may use it.
class Tokens {
 public:
  /// The one for these settings, which lives for ever; null if they leave the login to librdkafka. Throws
  /// ErrorKind::usage if they are incomplete.
  static Tokens* of(const Properties& properties);

  explicit Tokens(Properties settings);

  /// One that has at least half of its life left. A refusal by the server is ErrorKind::usage.
  Token get();
  /// Has the next get() fetch a new one.
  void forget() { is_forgotten_ = true; }
  /// Names and values in turn.
  const std::vector<std::string>& extensions() const { return extensions_; }

 private:
  std::string setting(const std::string& name) const;
  std::string ask_server() const;

  const Properties settings_;
  std::vector<std::string> extensions_;
  std::mutex mutex_;
  Token token_;
  std::atomic<bool> is_forgotten_ = false;
};

}  // namespace detoast::kafka
