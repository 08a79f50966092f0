#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace detoast::mysql {

/// A transaction's name on every server: MySQL's UUID[:TAG]:NUMBER, or MariaDB's DOMAIN-SERVER-NUMBER.
struct Gtid {
  /// Empty for a transaction without one.
  std::string text() const;

  /// All before the number.
  std::string origin;
  std::uint64_t number = 0;
};

/// The transactions that a server has run, or that a reader has had. For MariaDB it is the last of each domain.
class GtidSet {
 public:
  /// As a server prints it. Nothing if it is malformed.
  static std::optional<GtidSet> parse(std::string_view text);
  std::string text() const;
  /// As MySQL takes it in a request for its log.
  std::string encoded() const;

  void add(const Gtid& gtid);
  bool contains(const GtidSet& other) const;

 private:
  struct Last {
    std::string origin;
    std::uint64_t number = 0;
  };
  /// The last number of each range, by its first.
  using Ranges = std::map<std::uint64_t, std::uint64_t>;

  bool add_item(std::string_view item);
  static void add_range(Ranges& ranges, std::uint64_t first, std::uint64_t last);

  std::map<std::string, Ranges, std::less<>> ranges_;
  std::map<std::string, Last, std::less<>> domains_;
};

/// The usual text of sixteen bytes.
std::string uuid_text(std::string_view bytes);

}  // namespace detoast::mysql
