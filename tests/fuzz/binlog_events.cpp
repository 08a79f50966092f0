// The input is a binlog file without its first four bytes. It is read as either kind of server's.

#include <map>

#include "connectors/mysql/binlog/statements.h"
#include "connectors/mysql/binlog/transactions.h"
#include "connectors/mysql/binlog/wire.h"
#include "connectors/mysql/capture/log_layout.h"
#include "connectors/mysql/values/debezium_values.h"
#include "tests/fuzz/fuzz.h"

namespace detoast {
namespace {

std::string as_packets(std::string_view file) {
  std::string packets;
  const auto add = [&](char status, std::string_view bytes) {
    put_little_endian(packets, static_cast<std::uint32_t>(bytes.size() + 1));
    (packets += status) += bytes;
  };
  while (file.size() >= 19) {
    const std::string_view event = file.substr(0, std::max(from_little_endian<std::uint32_t>(file.substr(9, 4)), 1U));
    add(0, event);
    file.remove_prefix(event.size());
  }
  add('\xFE', {});
  return packets;
}

mysql::Charsets some_charsets() {
  const mysql::Charset::Ask ask = [](const std::string&, std::span<const std::string> characters) {
    return std::vector<std::string>(characters.size(), "?");
  };
  const std::map<unsigned, std::pair<const char*, unsigned>> known{
      {8, {"latin1", 1}},  {13, {"sjis", 2}},     {45, {"utf8mb4", 4}}, {54, {"utf16", 4}},
      {63, {"binary", 1}}, {248, {"gb18030", 4}}, {255, {"utf8mb4", 4}}};
  mysql::Charsets charsets;
  for (const auto& [collation, charset] : known) charsets.add(collation, charset.first, charset.second, ask);
  return charsets;
}

void read_rows(const mysql::LogEvent& event, const std::string& description, bool is_mariadb) {
  static mysql::Charsets charsets = some_charsets();
  const TableIdentity identity = identify_table("shop", "shop", "docs");
  const mysql::LogLayout layout(mysql::TableMap::parse(description, is_mariadb), identity, {}, charsets, is_mariadb);
  std::string scratch;
  const mysql::RowsEvent rows = mysql::RowsEvent::parse(event, scratch);
  mysql::RowDecoder decoder;
  ByteReader reader = mysql::event_reader(rows.rows);
  for (std::size_t left = SIZE_MAX; !reader.empty() && reader.rest().size() < left;) {
    left = reader.rest().size();
    Arena arena;
    Event change;
    change.op = rows.op;
    decoder.read(reader, rows, layout, arena);
    decoder.fill(layout, change, arena);
    for (std::size_t i = 0; i < change.cells.size(); ++i) {
      if (!change.cells[i].has_value()) continue;
      std::string json;
      layout.schema.values->read(layout.schema.columns[i].type, change.cells[i].bytes, arena);
      mysql::append_debezium_json(json, layout.schema.columns[i].type, change.cells[i].bytes, {});
    }
  }
}

}  // namespace

void fuzz(std::string_view input) {
  const std::string packets = as_packets(input);
  const auto receive = [rest = std::string_view(packets)](char* buffer, std::size_t size, auto /*wait*/) mutable {
    if (rest.empty()) throw Error(ErrorKind::transient, "the end");
    const std::size_t count = rest.copy(buffer, size);
    rest.remove_prefix(count);
    return count;
  };
  mysql::Transactions log(receive, "/tmp", [](std::string_view, std::string_view) { return true; });
  std::string description;
  while (log.next({}) != nullptr) {
    while (const mysql::Spool::Entry* const entry = log.spool().next()) {
      const mysql::LogEvent& event = entry->event;
      if (event.is_query()) mysql::effects_of({mysql::QueryEvent::parse(event).text, false, true}, "shop");
      if (event.type == mysql::EventType::table_map) description = mysql::TableMapHead::parse(event).description;
      for (const bool is_mariadb : {false, true}) {
        if (event.has_rows()) accepts([&] { read_rows(event, description, is_mariadb); });
      }
    }
  }
}

}  // namespace detoast
