#include "connectors/mysql/binlog/events.h"

#include <algorithm>
#include <bit>

#include "connectors/mysql/binlog/wire.h"

namespace detoast::mysql {
namespace {

// Each setting has a size of its own, and those that matter here come first.
void read_status(ByteReader status, QueryEvent& query) {
  enum Code : std::uint8_t { flags = 0, sql_mode = 1, auto_increment = 3, charsets = 4, catalog = 6 };
  while (!status.empty()) {
    const std::uint8_t code = status.u8();
    if (code == sql_mode) {
      const std::uint64_t mode = little(status, 8);
      query.has_ansi_quotes = (mode >> 2U & 1U) != 0;
      query.has_backslash_escapes = (mode >> 20U & 1U) == 0;
    } else if (code == flags || code == auto_increment || code == catalog) {
      status.take(code == catalog ? status.u8() : 4);
    } else {
      if (code == charsets) query.collation = static_cast<unsigned>(little(status, 2));
      return;
    }
  }
}

/// The number of ones at the low end of its first byte is that of the further bytes.
std::uint64_t serialized(ByteReader& reader) {
  const auto more = static_cast<std::size_t>(std::countr_one(ByteReader(reader).u8()));
  if (more < 8) return little(reader, more + 1) >> (more + 1);
  reader.u8();
  return little(reader, 8);
}

// Each field follows its number. Signed ones have their sign in the lowest bit.
void read_tagged(ByteReader& reader, GtidEvent& event) {
  enum Field : std::uint8_t { uuid = 1, number = 2, tag = 3, time = 6, original_time = 7 };
  for (int header_field = 0; header_field < 3; ++header_field) serialized(reader);
  for (std::uint64_t field = 0; !reader.empty() && (field = serialized(reader)) <= original_time;) {
    if (field == uuid) {
      std::string bytes(16, '\0');
      for (char& byte : bytes) byte = static_cast<char>(serialized(reader));
      event.gtid.origin = uuid_text(bytes);
      continue;
    }
    const std::uint64_t value = serialized(reader);
    if (field == number) event.gtid.number = value >> 1U;
    if (field == tag && value > 0) event.gtid.origin.append(":").append(reader.take(value));
    if (field == time || field == original_time)
      event.time_us = static_cast<std::int64_t>(value >> 53U == 0 ? value : 0);
  }
}

void read_untagged(ByteReader& reader, bool is_anonymous, GtidEvent& event) {
  reader.u8();
  const std::string_view uuid = reader.take(16);
  const std::uint64_t number = little(reader, 8);
  if (!is_anonymous) event.gtid = {uuid_text(uuid), number};
  constexpr std::size_t logical_clock_bytes = 17;
  constexpr std::size_t time_bytes = 7;
  if (reader.rest().size() < logical_clock_bytes + time_bytes) return;
  reader.take(logical_clock_bytes);
  std::uint64_t time = little(reader, time_bytes);
  // A replica's own time has its highest bit set, and the original follows. That is zero if it is not known.
  if (time >> 55U != 0) time = little(reader, time_bytes);
  if (time != 0 && time >> 53U == 0) event.time_us = static_cast<std::int64_t>(time);
}

}  // namespace

bool LogEvent::is_gtid() const {
  using enum EventType;
  return type == gtid || type == anonymous_gtid || type == tagged_gtid || type == mariadb_gtid;
}

bool LogEvent::is_query() const {
  return type == EventType::query || type == EventType::compressed_query || type == EventType::load_query;
}

bool LogEvent::has_rows() const {
  using enum EventType;
  return (type >= write_rows && type <= delete_rows) || (type >= write_rows_v1 && type <= delete_rows_v1) ||
         type == partial_update_rows || (type >= compressed_write_rows && type <= compressed_delete_rows);
}

bool LogEvent::is_understood() const {
  constexpr unsigned may_be_skipped = 0x80;
  return type <= EventType::tagged_gtid ||
         (type >= EventType::annotation && type <= EventType::compressed_delete_rows) || (flags & may_be_skipped) != 0;
}

QueryEvent QueryEvent::parse(const LogEvent& event) {
  ByteReader reader = event_reader(event.body);
  QueryEvent query{static_cast<std::uint32_t>(little(reader, 4))};
  reader.take(4);
  const std::size_t database_size = reader.u8();
  reader.take(2);
  const std::size_t status_size = little(reader, 2);
  constexpr std::size_t load_header_bytes = 13;
  if (event.type == EventType::load_query) reader.take(load_header_bytes);
  read_status(event_reader(reader.take(status_size)), query);
  query.database = reader.take(database_size);
  reader.take(1);
  query.text = event.type == EventType::compressed_query ? inflated(reader.rest()) : std::string(reader.rest());
  return query;
}

GtidEvent GtidEvent::parse(const LogEvent& event) {
  ByteReader reader = event_reader(event.body);
  GtidEvent parsed{.time_us = std::int64_t{event.time_s} * 1'000'000};
  if (event.type == EventType::mariadb_gtid) {
    parsed.gtid.number = little(reader, 8);
    parsed.gtid.origin = std::to_string(little(reader, 4)) + '-' + std::to_string(event.server);
    constexpr unsigned is_one_statement = 1;
    parsed.begins = (reader.u8() & is_one_statement) == 0;
  } else if (event.type == EventType::tagged_gtid) {
    read_tagged(reader, parsed);
  } else {
    read_untagged(reader, event.type == EventType::anonymous_gtid, parsed);
  }
  return parsed;
}

}  // namespace detoast::mysql
