#include "connectors/mysql/values/log_values.h"

#include <arpa/inet.h>
#include <fmt/compile.h>

#include <array>

#include "connectors/kit/tables/plain_values.h"
#include "connectors/mysql/binlog/wire.h"
#include "connectors/mysql/values/cell_forms.h"
#include "connectors/mysql/values/json_binary.h"
#include "connectors/mysql/values/packed_values.h"
#include "formats/json/json_text.h"

namespace detoast::mysql {
namespace {

void append_integer(std::string& out, ByteReader& reader, unsigned bytes, bool is_unsigned) {
  const std::uint64_t bits = little(reader, bytes);
  const unsigned unused = 64 - 8 * bytes;
  is_unsigned ? append_number(out, bits) : append_number(out, static_cast<std::int64_t>(bits << unused) >> unused);
}

/// Takes a number and the fraction after it as one, which is stored with `whole_bytes` and an offset that makes it
/// positive. Returns it with the microseconds in the lowest 24 bits.
std::int64_t take_with_fraction(ByteReader& reader, unsigned whole_bytes, unsigned scale) {
  static constexpr std::array<std::uint64_t, 4> micros_in_unit{0, 10'000, 100, 1};
  const unsigned fraction_bits = 8 * ((scale + 1) / 2);
  const unsigned bits = 8 * whole_bytes + fraction_bits;
  const std::uint64_t stored = big(reader, bits / 8);
  const std::uint64_t zero = std::uint64_t{1} << (bits - 1);
  const std::uint64_t size = stored < zero ? zero - stored : stored - zero;
  const std::uint64_t micros =
      (size & ((std::uint64_t{1} << fraction_bits) - 1)) * micros_in_unit.at(fraction_bits / 8);
  const std::uint64_t number = ((size >> fraction_bits) << 24U) + micros;
  return static_cast<std::int64_t>(stored < zero ? 0 - number : number);
}

void append_timestamp(std::string& out, std::uint64_t seconds, ByteReader& reader, unsigned scale) {
  const unsigned bytes = (scale + 1) / 2;
  const std::uint64_t micros = seconds * 1'000'000 + big(reader, bytes) * (bytes == 1 ? 10'000 : bytes == 2 ? 100 : 1);
  out.append(micros == 0 ? "0000-00-00 00:00:00" : plain_timestamp(static_cast<std::int64_t>(micros)).value()) += "+00";
}

/// For the times from before MySQL 5.6, which are numbers such as 235959.
void append_decimal_clock(std::string& out, std::uint64_t number) {
  fmt::format_to(std::back_inserter(out), "{:02}:{:02}:{:02}", number / 10'000, number / 100 % 100, number % 100);
}

std::string_view read_time(const LogColumn& column, ByteReader& reader, std::string& out) {
  const unsigned scale = column.definition.scale;
  if (column.type == WireType::date) {
    const std::uint64_t bits = little(reader, 3);
    fmt::format_to(std::back_inserter(out), FMT_COMPILE("{:04}-{:02}-{:02}"), bits >> 9U, bits >> 5U & 15U, bits & 31U);
  } else if (column.type == WireType::timestamp || column.type == WireType::old_timestamp) {
    append_timestamp(out, column.type == WireType::timestamp ? big(reader, 4) : little(reader, 4), reader, scale);
    return out;
  } else if (column.type == WireType::old_time) {
    const std::int64_t number = static_cast<std::int64_t>(little(reader, 3) << 40U) >> 40U;
    append_decimal_clock(out += number < 0 ? "-" : "", static_cast<std::uint64_t>(std::abs(number)));
  } else if (column.type == WireType::old_datetime) {
    const std::uint64_t number = little(reader, 8);
    const std::uint64_t date = number / 1'000'000;
    append_decimal_clock(out = fmt::format("{:04}-{:02}-{:02} ", date / 10'000, date / 100 % 100, date % 100),
                         number % 1'000'000);
  } else if (column.type == WireType::time) {
    append_packed_time(out, take_with_fraction(reader, 3, scale));
  } else {
    append_packed_datetime(out, take_with_fraction(reader, 5, scale));
  }
  return without_idle_zeros(out);
}

const std::string& label_at(const LogColumn& column, std::uint64_t index) {
  const ColumnDefinition& definition = column.definition;
  const bool may_be_garbled = column.has_catalog_labels && column.charset->max_bytes == 4;
  if (index < definition.labels.size() && !(may_be_garbled && definition.labels[index].find('?') != std::string::npos))
    return definition.labels[index];
  throw UnreadableRows(fmt::format("the catalog does not give a label of the column {} for sure", definition.name));
}

// MySQL puts no comma after an empty label that comes first.
std::string_view read_labels(const LogColumn& column, std::uint64_t number, std::string& out) {
  if (column.type == WireType::enumeration) return number == 0 ? std::string_view() : label_at(column, number - 1);
  for (unsigned bit = 0; bit < 64 && number >> bit != 0; ++bit) {
    if ((number >> bit & 1U) != 0) out.append(out.empty() ? "" : ",") += label_at(column, bit);
  }
  return out;
}

// The log lacks the zeros at the end of a BINARY, which MariaDB's UUIDs and addresses also are there.
std::string_view read_fixed_binary(const LogColumn& column, std::string_view bytes, std::string& out) {
  const std::string& type = column.definition.type;
  (out = bytes).resize(type == "binary" ? column.size : 16, '\0');
  if (type == "binary") return out;
  if (type == "uuid") return out = uuid_text(out);
  std::array<char, INET6_ADDRSTRLEN> text{};
  return out = inet_ntop(type == "inet4" ? AF_INET : AF_INET6, out.data(), text.data(), text.size());
}

std::string_view read_string(const LogColumn& column, ByteReader& reader, std::string& out) {
  using enum WireType;
  const bool is_short = column.type == varchar || column.type == compressed_varchar || column.type == fixed_string;
  std::string_view bytes = reader.take(little(reader, !is_short ? column.size : column.size > 255 ? 2 : 1));
  if (column.type == json || column.type == geometry || column.type == vector) {
    (column.type == json ? append_json_text : column.type == geometry ? append_ewkb : append_vector_text)(out, bytes);
    return out;
  }
  if ((column.type == compressed_blob || column.type == compressed_varchar) && !bytes.empty()) {
    std::string plain = bytes[0] == 0 ? std::string(bytes.substr(1)) : inflated(bytes);
    if (column.charset == nullptr || column.charset->to_utf8(plain, out).data() == plain.data()) out = std::move(plain);
    return out;
  }
  if (column.charset != nullptr) return column.charset->to_utf8(bytes, out);
  return column.type == fixed_string ? read_fixed_binary(column, bytes, out) : bytes;
}

}  // namespace

std::string_view LogColumn::read(ByteReader& reader, std::string& scratch) const {
  using enum WireType;
  scratch.clear();
  switch (type) {
    case tiny:
    case small:
    case int24:
    case int32:
    case int64:
      append_integer(scratch, reader,
                     type == int64   ? 8
                     : type == int32 ? 4
                     : type == int24 ? 3
                                     : static_cast<unsigned>(type),
                     definition.is_unsigned);
      return scratch;
    case year:
      if (const unsigned years = reader.u8(); years != 0) return scratch = std::to_string(1900 + years);
      return "0";
    case float32:
      return scratch = fmt::format("{}", from_little_endian<float>(reader.take(4)));
    case float64:
      return scratch = fmt::format("{}", from_little_endian<double>(reader.take(8)));
    case decimal:
      append_packed_decimal(scratch, reader, size, definition.scale);
      return scratch;
    case bit:
      append_bit_digits(scratch, reader.take((size + 7) / 8), size);
      return scratch;
    case date:
    case time:
    case datetime:
    case timestamp:
    case old_time:
    case old_datetime:
    case old_timestamp:
      return read_time(*this, reader, scratch);
    case enumeration:
    case set:
      return read_labels(*this, little(reader, size), scratch);
    default:
      return read_string(*this, reader, scratch);
  }
}

}  // namespace detoast::mysql
