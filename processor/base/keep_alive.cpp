#include "processor/base/keep_alive.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

namespace detoast {

void keep_alive(int socket) {
  const std::array<std::array<int, 3>, 4> settings{{{SOL_SOCKET, SO_KEEPALIVE, 1},
                                                    {IPPROTO_TCP, TCP_KEEPIDLE, 30},
                                                    {IPPROTO_TCP, TCP_KEEPINTVL, 10},
                                                    {IPPROTO_TCP, TCP_KEEPCNT, 3}}};
  for (const auto& [level, name, value] : settings) setsockopt(socket, level, name, &value, sizeof value);
}

}  // namespace detoast
