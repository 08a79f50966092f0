// The part of a Connection that reads its socket itself. libmariadb would hold each packet whole, and a compressed
// transaction is one packet. It also has no way to wait for one with a time limit and go on.
#include <fcntl.h>
#include <mysql.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

// These are for the header that plugins use.
#define HAVE_TLS
using uchar = unsigned char;
#include <ma_pvio.h>

#include "connectors/mysql/client/connection.h"

namespace detoast::mysql {

void Connection::start_stream(std::uint8_t command, std::string_view arguments) {
  MYSQL* const client = connection_.get();
  const char* library = nullptr;
  mariadb_get_infov(client, MARIADB_TLS_LIBRARY, &library);
  if (client->net.pvio->ctls != nullptr && !std::string_view(library).starts_with("OpenSSL 3")) {
    throw Error(ErrorKind::usage, "reading a binlog over TLS needs a libmariadb that is built with OpenSSL 3",
                "Install Debian's libmariadb3");
  }
  if (client->net.compress != 0) {
    throw Error(ErrorKind::usage, "the binlog cannot be read through a compressed connection",
                "Take compress out of the [client] group of your option files");
  }
  if (client->methods->db_command(client, static_cast<enum_server_command>(command), arguments.data(), arguments.size(),
                                  1, nullptr) != 0)
    fail();
  const int socket = mysql_get_socket(client);
  fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);
  watch_->become_stream();
}

std::size_t Connection::receive(char* buffer, std::size_t size, std::optional<std::chrono::milliseconds> wait) {
  const MARIADB_TLS* const tls = connection_->net.pvio->ctls;
  SSL* const ssl = tls != nullptr ? static_cast<SSL*>(tls->ssl) : nullptr;
  pollfd wanted{mysql_get_socket(connection_.get()), POLLIN, 0};
  for (;;) {
    if (ssl != nullptr) ERR_clear_error();
    const ssize_t count =
        ssl != nullptr ? SSL_read(ssl, buffer, static_cast<int>(size)) : read(wanted.fd, buffer, size);
    if (count > 0) {
      watch_->heard();
      return static_cast<std::size_t>(count);
    }
    const bool is_open = ssl != nullptr ? SSL_get_error(ssl, static_cast<int>(count)) == SSL_ERROR_WANT_READ
                                        : count < 0 && (errno == EAGAIN || errno == EINTR);
    if (!is_open) throw watch_->why_cut().value_or(Error(ErrorKind::transient, server_ + " has closed the connection"));
    watch_->expect("the binlog");
    if (poll(&wanted, 1, wait ? static_cast<int>(wait->count()) : 100) > 0) continue;
    if (wait) return 0;
    if (stop_ != nullptr) stop_->check();
  }
}

}  // namespace detoast::mysql
