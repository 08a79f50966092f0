#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/debezium/value_modes.h"
#include "processor/base/arena.h"

namespace detoast {

/// Real values start with "__" too often for a marker that is cut shorter than this to be told from them.
inline constexpr std::size_t min_cut_marker_bytes = 4;

/// One of Debezium's ways to hide a column's values. It treats its own marker like any value.
struct ColumnMask {
  enum class Kind : std::uint8_t {
    truncate,  ///< column.truncate.to.N.chars
    constant,  ///< column.mask.with.N.chars
    hash,      ///< column.mask.hash.ALGORITHM.with.salt.SALT, which hashes the text as Java serialises it
    hash_v2,   ///< column.mask.hash.v2.ALGORITHM.with.salt.SALT, which hashes the text itself
  };

  static constexpr std::uint32_t max_stars = 10'000;

  /// The mask that a setting of this name makes, if any.
  static std::optional<ColumnMask> named(std::string_view name);

  bool operator==(const ColumnMask&) const = default;
  bool is_hash() const { return kind == Kind::hash || kind == Kind::hash_v2; }
  /// The hex digits that a hash makes of a text. Debezium then cuts them to the column's declared length. Nothing if
  /// OpenSSL lacks the algorithm.
  std::optional<std::string> hashed(std::string_view text) const;
  /// What it leaves of a text, in a column of that declared length. It lies in `text` or in `arena`.
  std::string_view applied(std::string_view text, std::optional<int> max_length, Arena& arena) const;
  /// What a truncation leaves of a binary value. In the modes that make a string of it, Debezium counts characters.
  std::size_t kept_bytes(BinaryMode mode) const {
    return mode == BinaryMode::bytes ? length : mode == BinaryMode::hex ? length / 2 : length / 4 * 3;
  }

  Kind kind = Kind::constant;
  std::uint32_t length = 0;
  std::string algorithm;
  /// A secret.
  std::string salt;
};

/// The start of a UTF-8 text that Java counts as `length` characters. Nothing if that would split one in two.
std::optional<std::string_view> first_java_chars(std::string_view text, std::size_t length);

}  // namespace detoast
