#include "connectors/postgres/capture/further_readers.h"

#include <fmt/core.h>

#include "processor/base/counted.h"
#include "processor/base/log.h"

namespace detoast::postgres {

std::vector<Connection> connect_further_readers(const CaptureOptions& options, std::size_t count,
                                                const StopFlag& stop) {
  // For lookups, the monitor and the first reader, which connect only when they need to.
  constexpr std::size_t reserved = 3;
  std::vector<Connection> connections;
  std::string refusal;
  try {
    while (count > 0 && connections.size() < count + reserved)
      connections.push_back(options.connect(Connection::Mode::sql, stop));
  } catch (const ServerError& error) {
    refusal = error.what();
  }
  for (std::size_t i = 0; i < reserved && !connections.empty(); ++i) connections.pop_back();
  if (!refusal.empty()) {
    log::warn(fmt::format("reading only {} at once, whatever --threads says: {}",
                          counted(connections.size() + 1, "table"), refusal));
  }
  return connections;
}

}  // namespace detoast::postgres
