#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "processor/base/string_map.h"

namespace detoast::mysql {

/// Turns the texts of one character set into UTF-8. A snapshot has the server do that, and the two must agree, which
/// iconv's tables and MySQL's do not. So the server is asked once for each character.
class Charset {
 public:
  /// Gives the UTF-8 of each of the characters.
  using Ask =
      std::function<std::vector<std::string>(const std::string& charset, std::span<const std::string> characters)>;

  Charset(std::string its_name, unsigned its_max_bytes, Ask ask);

  /// The result lies in `bytes` or in `scratch`.
  std::string_view to_utf8(std::string_view bytes, std::string& scratch);

  const std::string name;
  /// Of one character.
  const unsigned max_bytes;

 private:
  std::size_t first_size(std::string_view bytes) const;
  void learn(std::string_view bytes);

  Ask ask_;
  const bool is_utf8_, extends_ascii_;
  StringMap<std::string> known_;
};

/// Those of a server.
class Charsets {
 public:
  void add(unsigned collation, const std::string& name, unsigned max_bytes, const Charset::Ask& ask);
  /// Both throw for one that the server does not have. Binary strings have the one named "binary".
  Charset& named(const std::string& name);
  Charset& of_collation(unsigned number);

 private:
  std::map<std::string, Charset> by_name_;
  std::map<unsigned, Charset*> by_collation_;
};

}  // namespace detoast::mysql
