#pragma once

// Dates and times: from Postgres's text, under Connection's settings, to Debezium's JSON, and back for keys.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/debezium/draft/logical_types.h"

namespace detoast::postgres {

// `precision` is the type's modifier.
void append_date(std::string& out, std::string_view text);
void append_time(std::string& out, std::string_view text, TimeUnit unit);
void append_timetz(std::string& out, std::string_view text);
void append_timestamp(std::string& out, std::string_view text, TimeUnit unit);
void append_timestamptz(std::string& out, std::string_view text, std::int32_t precision);
void append_interval(std::string& out, std::string_view text);
void append_iso_date(std::string& out, std::string_view text);
void append_iso_time(std::string& out, std::string_view text);
void append_iso_timestamp(std::string& out, std::string_view text);
void append_iso_interval(std::string& out, std::string_view text);

// Days or microseconds since 1970 or midnight. Nothing for what is infinite, or too far away for 64 bits.
std::optional<std::int32_t> parse_date(std::string_view text);
std::int64_t parse_time(std::string_view text);
/// A time zone, if there is one, is UTC.
std::optional<std::int64_t> parse_timestamp(std::string_view text);

/// Debezium counts times of up to three fractional digits in milliseconds, and others in microseconds.
inline std::int64_t unit_us(std::int32_t precision) { return precision >= 0 && precision <= 3 ? 1000 : 1; }

std::string date_text(std::int64_t days);
std::string time_text(std::int64_t micros);
std::string timestamp_text(std::int64_t micros);

}  // namespace detoast::postgres
