#include "connectors/mysql/values/query_values.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/values/cell_forms.h"

namespace detoast::mysql {
namespace {

using Kind = ColumnType::Kind;

template <class Float>
Float float_of(std::string_view text) {
  Float number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// A list of labels is ordered by the numbers of these.
std::optional<std::uint64_t> number_of_labels(const ColumnDefinition& column, std::string_view text) {
  const bool is_enum = column.type == "enum";
  if (text.empty() && std::ranges::count(column.labels, text) == 0) return 0;
  std::uint64_t number = 0;
  for (std::size_t start = 0; start <= text.size();) {
    const std::string_view label = is_enum ? text : text.substr(start, text.find(',', start) - start);
    const auto index = static_cast<std::size_t>(std::ranges::find(column.labels, label) - column.labels.begin());
    if (index == column.labels.size()) return std::nullopt;
    number += is_enum ? index + 1 : std::uint64_t{1} << index;
    start += label.size() + 1;
  }
  return number;
}

}  // namespace

// ZEROFILL would pad a number, and a FLOAT would have only six digits.
std::string selection_of(const ColumnDefinition& column, const std::string& sql) {
  const Kind kind = column.kind();
  return sql + (kind == Kind::integer || kind == Kind::numeric ? " + 0" : kind == Kind::floating ? " * 1e0" : "");
}

std::string_view cell_of_selection(const ColumnDefinition& column, std::string_view text, std::string& scratch) {
  const std::string_view type = column.type;
  if (!column.charset.empty() || (type.ends_with("int") && type != "point")) return text;
  scratch.clear();
  if (type == "float") return scratch = fmt::format("{}", static_cast<float>(float_of<double>(text)));
  if (type == "double") return scratch = fmt::format("{}", float_of<double>(text));
  if (type == "time" || type == "datetime") return without_idle_zeros(text);
  if (type == "timestamp") return scratch.append(without_idle_zeros(text)) += "+00";
  if (type == "bit") {
    append_bit_digits(scratch, text, column.size);
  } else if (type == "geometry" || type == "point") {
    append_ewkb(scratch, text);
  } else if (type == "vector") {
    append_vector_text(scratch, text);
  } else if (in6_addr address{}; type == "inet6" && inet_pton(AF_INET6, std::string(text).c_str(), &address) == 1) {
    // MariaDB shortens some addresses in another way than the C library does for the log's.
    std::array<char, INET6_ADDRSTRLEN> printed{};
    scratch = inet_ntop(AF_INET6, &address, printed.data(), printed.size());
  } else {
    return text;
  }
  return scratch;
}

std::string cell_of_plain(const ColumnDefinition& column, std::string_view text) {
  const Kind kind = column.kind();
  if (kind == Kind::boolean) return text == "t" || text == "true" || text == "1" ? "1" : "0";
  if (kind == Kind::bits || kind == Kind::other || kind == Kind::vector) return std::string(text);
  if (column.type == "char") text = text.substr(0, text.find_last_not_of(' ') + 1);
  // ZEROFILL pads a number.
  while ((kind == Kind::integer || kind == Kind::numeric) && text.size() > 1 && text[0] == '0' && text[1] != '.')
    text.remove_prefix(1);
  if (kind == Kind::timestamptz) text = text.substr(0, text.find_first_of("+Z"));
  std::string scratch;
  std::string cell(cell_of_selection(column, kind == Kind::numeric ? without_idle_zeros(text) : text, scratch));
  if (kind != Kind::numeric || column.scale == 0) return cell;
  if (cell.find('.') == std::string::npos) cell += '.';
  cell.resize(std::max(cell.size(), cell.find('.') + 1 + column.scale), '0');
  return cell;
}

// A text would be compared with a number as a double, which is too short for a BIGINT.
std::string literal_of(const ColumnDefinition& column, std::string_view bytes) {
  const auto has_only = [&](std::string_view allowed) {
    return !bytes.empty() && bytes.find_first_not_of(allowed) == std::string_view::npos;
  };
  switch (column.kind()) {
    case Kind::integer:
    case Kind::numeric: {
      const std::string_view digits = bytes.substr(bytes.starts_with('-') ? 1 : 0);
      const bool is_number = has_only("-.0123456789") && digits.find_first_of("0123456789") == 0 &&
                             digits.find('-') == std::string_view::npos && std::ranges::count(digits, '.') <= 1;
      return is_number ? std::string(bytes) : "NULL";
    }
    case Kind::floating:
      return fmt::format("{:.17e}", column.type == "float" ? float_of<float>(bytes) : float_of<double>(bytes));
    case Kind::boolean:
    case Kind::bits:
      return has_only("01") ? fmt::format("(b'{}' + 0)", bytes) : "NULL";
    case Kind::timestamptz:
      return quote_text(bytes.substr(0, bytes.find('+')));
    case Kind::bytea:
      return "_binary" + quote_text(bytes);
    case Kind::other:
      return "_binary" + quote_text(geometry_bytes(bytes));
    default:
      const auto number = column.labels.empty() ? std::nullopt : number_of_labels(column, bytes);
      return number ? std::to_string(*number) : quote_text(bytes);
  }
}

}  // namespace detoast::mysql
