#pragma once

// Values as plain SQL has them between quotes, for the databases that do not share the source's types.

#include <optional>
#include <string>
#include <string_view>

#include "connectors/kit/tables/sink_table.h"

namespace detoast {

/// Throws a Refusal about the column. `what` follows "The value", and must not quote it.
[[noreturn]] void refuse_value(const SinkColumn& column, std::string_view what);

/// These throw as refuse_value() does.
void check_utf8(const SinkColumn& column, std::string_view text);
void check_length(const SinkColumn& column, std::string_view text);

/// A Value::Decimal without the zeros that say nothing.
struct PlainDecimal {
  explicit PlainDecimal(std::string_view digits);

  std::string_view text;
  int whole_digits = 0;
  int fraction_digits = 0;
};

/// The digits of an integer, a boolean or a decimal; nothing for any other value.
std::optional<std::string_view> exact_number_text(const Value& value, Arena& arena);
/// The shortest text that gives the number back.
std::string shortest_text(double number);

/// As "2024-01-02", "03:04:05.6" and both with a space between. A fraction has no zeros at its end. Nothing for a year
/// outside 1 to 9999.
std::optional<std::string> plain_date(std::int64_t days_since_1970);
std::string plain_time(std::int64_t micros);
std::optional<std::string> plain_timestamp(std::int64_t micros_since_1970);

}  // namespace detoast
