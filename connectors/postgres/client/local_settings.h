#pragma once

// What lets a Connection keep its settings to itself in a server session that a pooler shares with other clients.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace detoast::postgres {

/// The statements of a text, without their semicolons and the space and comments before them. They point into `sql`,
/// which is read as under standard_conforming_strings.
std::vector<std::string_view> split_statements(std::string_view sql);

bool opens_transaction(std::string_view statement);

/// The settings that a caller meant for its session, as statements that end with a transaction.
class LocalSettings {
 public:
  /// If the statement is a SET or RESET that would outlast its transaction, this keeps it and returns its local form.
  std::optional<std::string> take(std::string_view statement);
  /// All of them, to be sent right before BEGIN in the same text. BEGIN's own options then override them.
  std::string sql() const;

 private:
  /// By the setting's name.
  std::map<std::string, std::string> statements_;
};

}  // namespace detoast::postgres
