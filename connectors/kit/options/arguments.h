#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace detoast {

struct Option {
  enum class Count : std::uint8_t { optional, required, repeated, required_repeated };

  const char* name;
  /// What its value is called in the help; null for a flag.
  const char* value;
  const char* help;
  const char* fallback = nullptr;
  Count count = Count::optional;
  /// Its short form, if it has one.
  char letter = 0;

  bool is_repeated() const { return count == Count::repeated || count == Count::required_repeated; }
};

class Arguments;

struct Command {
  /// One or two words.
  const char* name;
  const char* summary;
  /// What follows the name in the usage line.
  const char* synopsis;
  const char* example;
  std::vector<Option> options;
  /// What its one optional argument without a name is called; null if it has none.
  const char* operand;
  /// Returns the exit code.
  std::function<int(const Arguments&)> run;
};

/// The options given to a command. Every mistake in them is an ErrorKind::usage that quotes no value, since that could
/// be a password.
class Arguments {
 public:
  /// `origin` names where the values came from; empty for the command line.
  void set(const std::string& name, std::vector<std::string> values, const std::string& origin = {});
  void set_default(const std::string& name, const std::string& value);
  void remove(const std::string& name) { values_.erase(name); }
  void set_operand(std::string operand) { operand_ = std::move(operand); }

  /// False for an option that only has its default.
  bool is_given(const std::string& name) const { return has(name) && !defaults_.contains(name); }
  bool has(const std::string& name) const { return values_.contains(name); }
  /// Empty if the option is absent and has no default.
  std::string text(const std::string& name) const { return has(name) ? values_.at(name).back() : ""; }
  std::vector<std::string> texts(const std::string& name) const;
  const std::string& operand() const { return operand_; }

  /// The index of the option's value among `choices`.
  std::size_t choice(const std::string& name, std::initializer_list<const char*> choices) const;
  std::size_t count(const std::string& name, std::size_t min, std::size_t max) const;
  /// A number of bytes, such as 256MiB. K, M and G are powers of 1024, whatever follows them.
  std::size_t size_bytes(const std::string& name, std::size_t min_bytes, std::size_t max_bytes) const;
  /// A number of seconds, or one with ms, s, m, h or d after it.
  std::chrono::milliseconds duration(const std::string& name, int max_days = 1) const;

  /// The option, and where it came from unless that is the command line.
  std::string shown(const std::string& name) const;
  /// The options that the two do not have alike.
  std::set<std::string> differences(const Arguments& other) const;

  /// Gives what the same command line means now, with the files that it names as they are now.
  std::function<Arguments()> read_again;

 private:
  std::map<std::string, std::vector<std::string>> values_;
  std::map<std::string, std::string> origins_;
  std::set<std::string> defaults_;
  std::string operand_;
};

}  // namespace detoast
