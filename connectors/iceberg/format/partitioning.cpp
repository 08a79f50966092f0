#include "connectors/iceberg/format/partitioning.h"

#include <algorithm>
#include <charconv>
#include <chrono>

#include "processor/base/bytes.h"

namespace detoast::iceberg {
namespace {

constexpr std::array<std::string_view, 8> transform_names{"identity", "bucket", "truncate", "year",
                                                          "month",    "day",    "hour",     "void"};
constexpr std::int64_t hour_us = 3'600'000'000;

/// MurmurHash3's 32 bits for x86, with the seed zero, which the specification fixes.
std::uint32_t murmur3(std::string_view bytes) {
  const auto scrambled = [](std::string_view piece) {
    std::uint32_t word = 0;
    for (std::size_t i = piece.size(); i-- > 0;) word = word << 8U | static_cast<std::uint8_t>(piece[i]);
    return std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U;
  };
  const std::size_t whole = bytes.size() / 4 * 4;
  std::uint32_t hash = 0;
  for (std::size_t at = 0; at < whole; at += 4)
    hash = std::rotl(hash ^ scrambled(bytes.substr(at, 4)), 13) * 5 + 0xE6546B64U;
  hash ^= scrambled(bytes.substr(whole)) ^ static_cast<std::uint32_t>(bytes.size());
  hash = (hash ^ hash >> 16U) * 0x85EBCA6BU;
  hash = (hash ^ hash >> 13U) * 0xC2B2AE35U;
  return hash ^ hash >> 16U;
}

template <class Number>
Number rounded_down(Number value, Number step) {
  const Number rest = (value % step + step) % step;
  Number result = 0;
  __builtin_sub_overflow(value, rest, &result);
  return result;
}

std::int64_t periods_since_1970(Transform::Kind kind, const Type& source, std::int64_t value) {
  if (kind == Transform::Kind::hour) return rounded_down(value, hour_us) / hour_us;
  const std::int64_t days =
      source.primitive == Primitive::date ? value : rounded_down(value, 24 * hour_us) / (24 * hour_us);
  // The calendar repeats every 400 years, and std::chrono has only 16 bits for a year.
  constexpr std::int64_t era_days = 146'097;
  const std::int64_t era_start = rounded_down(days, era_days);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days - era_start))};
  const std::int64_t years = era_start / era_days * 400 + static_cast<int>(date.year()) - 1970;
  return kind == Transform::Kind::day    ? days
         : kind == Transform::Kind::year ? years
                                         : 12 * years + static_cast<unsigned>(date.month()) - 1;
}

}  // namespace

Transform Transform::parse(std::string_view text) {
  const std::string_view name = text.substr(0, text.find('['));
  Transform transform{static_cast<Kind>(std::ranges::find(transform_names, name) - transform_names.begin())};
  if (name.size() < text.size())
    std::from_chars(text.data() + name.size() + 1, text.data() + text.size(), transform.size);
  const bool has_size = transform.kind == Kind::bucket || transform.kind == Kind::truncate;
  return transform.kind != Kind::unknown && has_size == (transform.size > 0) && transform.text() == text
             ? transform
             : Transform{Kind::unknown};
}

std::string Transform::text() const {
  const std::string name(kind == Kind::unknown ? "unknown" : transform_names.at(static_cast<std::size_t>(kind)));
  return size > 0 ? name + '[' + std::to_string(size) + ']' : name;
}

bool Transform::takes(const Type& source) const {
  using enum Primitive;
  const auto is_among = [&](std::initializer_list<Primitive> all) {
    return std::ranges::count(all, source.primitive) > 0;
  };
  if (kind == Kind::none) return true;
  if (source.is_list || source.primitive == other || kind == Kind::unknown) return false;
  if (kind == Kind::bucket) return !is_among({boolean, float32, float64});
  if (kind == Kind::truncate) return is_among({int32, int64, decimal, string, binary});
  return kind == Kind::identity || is_among({timestamp, timestamptz}) ||
         (source.primitive == date && kind != Kind::hour);
}

Type Transform::result(const Type& source) const {
  if (kind == Kind::identity || kind == Kind::truncate || (kind == Kind::none && source.primitive != Primitive::other))
    return source;
  return {kind == Kind::day ? Primitive::date : Primitive::int32};
}

std::optional<std::string> Transform::apply(const Type& source, const Stored& value) const {
  if (!value || kind == Kind::none) return std::nullopt;
  if (kind == Kind::identity) return std::string(*value);
  const auto width = static_cast<std::size_t>(size);
  std::string made;
  if (kind == Kind::bucket) {
    const bool is_short = source.primitive == Primitive::int32 || source.primitive == Primitive::date;
    put_long(made, static_cast<std::int64_t>(
                       (murmur3(single_value_bytes(is_short ? Type{Primitive::int64} : source, *value)) & INT32_MAX) %
                       width));
  } else if (kind != Kind::truncate) {
    put_long(made, periods_since_1970(kind, source, long_of(*value)));
  } else if (source.primitive == Primitive::decimal) {
    put_unscaled(made, rounded_down<Unscaled>(unscaled_of(*value), size));
  } else if (source.stored_size() > 0) {
    const auto rounded = rounded_down<std::int64_t>(long_of(*value), size);
    put_long(made, source.primitive == Primitive::int32 ? static_cast<std::int32_t>(rounded) : rounded);
  } else {
    made = source.primitive == Primitive::string ? first_characters(*value, width) : value->substr(0, width);
  }
  return made;
}

std::string single_value_bytes(const Type& type, std::string_view stored) {
  using enum Primitive;
  std::string bytes;
  switch (type.primitive) {
    case int32:
    case date:
      put_little_endian(bytes, static_cast<std::uint32_t>(long_of(stored)));
      return bytes;
    case int64:
    case time:
    case timestamp:
    case timestamptz:
      put_little_endian(bytes, static_cast<std::uint64_t>(long_of(stored)));
      return bytes;
    case float32:
      put_little_endian(bytes, std::bit_cast<std::uint32_t>(static_cast<float>(double_of(stored))));
      return bytes;
    case float64:
      put_little_endian(bytes, std::bit_cast<std::uint64_t>(double_of(stored)));
      return bytes;
    case decimal:
      return twos_complement(stored, 0);
    default:
      return std::string(stored);
  }
}

std::string_view first_characters(std::string_view text, std::size_t count) {
  std::size_t end = 0;
  while (end < text.size() && ((text[end] & 0xC0) == 0x80 || count-- > 0)) ++end;
  return text.substr(0, end);
}

}  // namespace detoast::iceberg
