#include "connectors/redis/server_facts.h"

#include <fmt/core.h>

#include <charconv>

namespace detoast::redis {
namespace {

/// Empty if INFO has no such line.
std::string_view info_value(std::string_view info, const std::string& name) {
  const std::size_t line = info.find('\n' + name + ':');
  if (line == std::string_view::npos) return {};
  const std::size_t start = line + name.size() + 2;
  return info.substr(start, info.find('\r', start) - start);
}

/// Empty if the server does not tell.
std::string setting(Connection& connection, std::string_view name) {
  const Reply reply = connection.attempt({"CONFIG", "GET", name});
  return reply.parts.size() == 2 ? reply.parts[1].text : "";
}

}  // namespace

ServerFacts::ServerFacts(Connection& connection) {
  const std::string info = connection.attempt({"INFO"}).text;
  if (info_value(info, "cluster_enabled") == "1") throw connection.error_of({.text = "CROSSSLOT"});
  if (info_value(info, "role") == "slave") throw connection.error_of({.text = "READONLY it is a replica"});
  const std::string limit = setting(connection, "proto-max-bulk-len");
  std::from_chars(limit.data(), limit.data() + limit.size(), max_field_bytes);

  const std::string_view has_log = info_value(info, "aof_enabled");
  const std::string syncs = setting(connection, "appendfsync");
  const char* const fix = "capture then stops with a gap. To prevent that, set appendonly yes and appendfsync always";
  if (has_log == "0") {
    durability.warn("sink", "Redis has appendonly off, so a crash loses all entries since its last snapshot", fix);
  } else if (syncs.empty()) {
    durability.unknown("sink", "Redis does not show whether a crash can lose entries that it has acknowledged", fix);
  } else if (syncs != "always") {
    durability.warn("sink", fmt::format("Redis has appendfsync {}, so a crash can lose its last entries", syncs), fix);
  } else {
    durability.pass("sink", "Redis syncs each commit to its disk");
  }
  const std::string_view policy = info_value(info, "maxmemory_policy");
  if (policy.starts_with("allkeys") && info_value(info, "maxmemory") != "0") {
    durability.warn("sink",
                    fmt::format("Redis has maxmemory-policy {}, so it can drop a whole stream unnoticed", policy),
                    "Set that to noeviction");
  }
}

}  // namespace detoast::redis
