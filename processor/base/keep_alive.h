#pragma once

namespace detoast {

/// Has the system probe an idle TCP connection, which keeps it open on its way and ends it within a minute of a loss.
void keep_alive(int socket);

}  // namespace detoast
