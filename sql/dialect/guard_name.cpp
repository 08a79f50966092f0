#include "sql/dialect/guard_name.h"

#include <fmt/core.h>

#include <algorithm>

#include "detoast/error.h"
#include "processor/stage/state/row_record.h"

namespace detoast::sql {
namespace {

constexpr std::string_view name_start = "detoast_guard";
constexpr char version = '1';
constexpr std::size_t max_stem_bytes = 26;
constexpr std::size_t hash_digits = 6;
constexpr std::size_t tail_bytes = 3 * (1 + hash_digits);

std::string short_hash(std::string_view text) {
  return fmt::format("{:016x}", ValueHash::of(text).low).substr(0, hash_digits);
}

}  // namespace

GuardName GuardName::make(std::string_view stem, std::string_view place, const Markers& markers,
                          std::string_view body) {
  std::string plain(stem.substr(0, max_stem_bytes));
  for (char& c : plain) {
    const auto byte = static_cast<unsigned char>(c);
    c = byte < 0x80 && std::isalnum(byte) != 0 ? static_cast<char>(std::tolower(byte)) : '_';
  }
  return {plain, short_hash(place), short_hash(markers.bytes()), short_hash(body)};
}

std::optional<GuardName> GuardName::parse(std::string_view name) {
  const std::size_t stem_at = name_start.size() + 2;
  if (!name.starts_with(name_start) || name.size() < stem_at + tail_bytes || name[stem_at - 1] != '_')
    return std::nullopt;
  const std::string_view tail = name.substr(name.size() - tail_bytes);
  const auto hash = [&](std::size_t index) {
    return std::string(tail.substr(1 + index * (1 + hash_digits), hash_digits));
  };
  GuardName parsed{std::string(name.substr(stem_at, name.size() - stem_at - tail_bytes)), hash(0), hash(1), hash(2)};
  const std::string digits = parsed.place_hash + parsed.marker_hash + parsed.body_hash;
  const char found = name[name_start.size()];
  if (digits.find_first_not_of("0123456789abcdef") != std::string::npos || !parsed.text().ends_with(tail) ||
      found < version || found > '9') {
    return std::nullopt;
  }
  if (found == version) return parsed;
  throw Error(
      ErrorKind::usage,
      fmt::format("the guard {} has format version {}, which is newer than this detoast's {}", name, found, version),
      "Upgrade detoast");
}

std::string GuardName::text() const {
  return fmt::format("{}{}_{}_{}_{}_{}", name_start, version, stem, place_hash, marker_hash, body_hash);
}

}  // namespace detoast::sql
