#include "connectors/kit/publish/broker_socket.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <system_error>

#include "processor/base/codes.h"
#include "processor/base/keep_alive.h"
#include "processor/base/log.h"

namespace detoast {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds max_connect_time{10'000};
// After a stop was requested, a commit still has this long to end.
constexpr milliseconds stop_patience{2000};
// What a port with TLS answers to anything else.
constexpr std::size_t tls_alert_bytes = 7;
constexpr std::size_t read_bytes = std::size_t{64} << 10U;
constexpr std::size_t kept_output_bytes = std::size_t{8} << 20U;

void turn_on(const File& socket, int option) {
  const int on = 1;
  setsockopt(socket.descriptor(), IPPROTO_TCP, option, &on, sizeof on);
}

std::string system_reason(int number) { return std::generic_category().message(number); }

std::string tls_reason() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return system_reason(ERR_GET_REASON(code));
  const char* const reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "it has closed the connection";
}

using TlsContext = std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)>;

TlsContext tls_context(const BrokerAddress& address) {
  TlsContext context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) throw std::bad_alloc();
  SSL_CTX* const made = context.get();
  const auto expect = [](int result, const char* name) {
    if (result == 1) return;
    throw Error(ErrorKind::usage, fmt::format("cannot use the URL's {}: {}", name, tls_reason()),
                "Give it the path of a PEM file, with no passphrase");
  };
  SSL_CTX_set_min_proto_version(made, TLS1_2_VERSION);
  SSL_CTX_set_verify(made, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_mode(made, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_default_passwd_cb(made, [](char*, int, int, void*) { return 0; });
  const std::string authorities = address.parameter("ssl-ca");
  expect(authorities.empty() ? SSL_CTX_set_default_verify_paths(made)
                             : SSL_CTX_load_verify_locations(made, authorities.c_str(), nullptr),
         "ssl-ca");
  const std::string certificate = address.parameter("ssl-cert");
  if (certificate.empty()) return context;
  const std::string key = address.parameters.contains("ssl-key") ? address.parameter("ssl-key") : certificate;
  expect(SSL_CTX_use_certificate_chain_file(made, certificate.c_str()), "ssl-cert");
  expect(SSL_CTX_use_PrivateKey_file(made, key.c_str(), SSL_FILETYPE_PEM), "ssl-key");
  return context;
}

}  // namespace

BrokerSocket::BrokerSocket(const BrokerAddress& address, const StopFlag& stop, const char* silence)
    : address_(address), stop_(stop), tls_(nullptr, SSL_free), input_(read_bytes) {
  connect();
  turn_on(socket_, TCP_NODELAY);
  keep_alive(socket_.descriptor());
  if (address.uses_tls()) start_tls();
  watch_.emplace(socket_.descriptor(), address.server(),
                 [silence](std::chrono::seconds, bool) { return Diagnosis{false, silence}; });
}

BrokerSocket::~BrokerSocket() = default;

bool BrokerSocket::await(short events) const {
  const auto deadline = moved_at_ + std::min(ServerWatch::timeout(), max_connect_time);
  for (pollfd wanted{socket_.descriptor(), events, 0}; poll(&wanted, 1, wait_step.count()) <= 0; stop_.check()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

void BrokerSocket::connect() {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int result = getaddrinfo(address_.host.c_str(), std::to_string(address_.port).c_str(), &hints, &found);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  int error = 0;
  for (const addrinfo* place = found; place != nullptr; place = place->ai_next) {
    moved_at_ = std::chrono::steady_clock::now();
    socket_ = File::adopt(socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), address_.server());
    error = ::connect(socket_.descriptor(), place->ai_addr, place->ai_addrlen) == 0 ? 0 : errno;
    socklen_t size = sizeof error;
    if (error == EINPROGRESS &&
        (!await(POLLOUT) || getsockopt(socket_.descriptor(), SOL_SOCKET, SO_ERROR, &error, &size) != 0))
      error = ETIMEDOUT;
    if (error == 0) return;
  }
  throw Error(ErrorKind::transient, fmt::format("cannot connect to {}: {}", address_.server(),
                                                result != 0 ? gai_strerror(result) : system_reason(error)));
}

void BrokerSocket::start_tls() {
  tls_.reset(SSL_new(tls_context(address_).get()));
  if (!tls_) throw std::bad_alloc();
  SSL* const tls = tls_.get();
  SSL_set_fd(tls, socket_.descriptor());
  if (std::string host = address_.host; X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host.c_str()) != 1) {
    SSL_set1_host(tls, host.c_str());
    SSL_ctrl(tls, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, host.data());
  }
  ERR_clear_error();
  for (int result = SSL_connect(tls); result != 1; result = SSL_connect(tls)) {
    const int need = SSL_get_error(tls, result);
    const bool must_wait = need == SSL_ERROR_WANT_READ || need == SSL_ERROR_WANT_WRITE;
    if (must_wait && await(need == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT)) continue;
    if (const long verdict = SSL_get_verify_result(tls); verdict != X509_V_OK) {
      throw Error(ErrorKind::failed,
                  fmt::format("the certificate of {} is not trusted: {}", address_.server(),
                              X509_verify_cert_error_string(verdict)),
                  "Give the URL ?ssl-ca=FILE with its authority, and a host name that the certificate has");
    }
    throw Error(
        ErrorKind::transient,
        fmt::format("cannot start TLS with {}: {}", address_.server(), must_wait ? "it does not answer" : tls_reason()),
        "If this lasts, check that the port has TLS, and whether it wants ?ssl-cert=FILE");
  }
}

void BrokerSocket::judge(long result) {
  if (tls_) {
    const int need = SSL_get_error(tls_.get(), static_cast<int>(result));
    if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE) loss_ = tls_reason();
  } else if (result == 0) {
    loss_ = "it has closed the connection";
  } else if (errno != EAGAIN && errno != EINTR) {
    loss_ = system_reason(errno);
  }
}

bool BrokerSocket::write_some() {
  const std::size_t before = sent_bytes_;
  while (unsent_bytes() > 0 && loss_.empty()) {
    const char* const start = output_.data() + sent_bytes_;
    const auto size = static_cast<int>(std::min(unsent_bytes(), kept_output_bytes));
    const long result = tls_ ? SSL_write(tls_.get(), start, size)
                             : send(socket_.descriptor(), start, static_cast<std::size_t>(size), MSG_NOSIGNAL);
    if (result <= 0) {
      judge(result);
      break;
    }
    sent_bytes_ += static_cast<std::size_t>(result);
  }
  const bool has_written = sent_bytes_ > before;
  if (sent_bytes_ >= unsent_bytes()) output_.erase(0, std::exchange(sent_bytes_, 0));
  if (output_.empty() && output_.capacity() > kept_output_bytes) output_.shrink_to_fit();
  return has_written;
}

std::size_t BrokerSocket::read_some() {
  const long result = tls_ ? SSL_read(tls_.get(), input_.data(), static_cast<int>(input_.size()))
                           : recv(socket_.descriptor(), input_.data(), input_.size(), 0);
  if (result <= 0) judge(result);
  heard_bytes_ += static_cast<std::size_t>(std::max(result, 0L));
  return static_cast<std::size_t>(std::max(result, 0L));
}

// A broker may say why before it closes, so all that has come is read before a loss is reported.
std::string_view BrokerSocket::exchange(milliseconds wait, const char* awaited) {
  for (;; wait = {}) {
    if (tls_) ERR_clear_error();
    const bool has_written = write_some();
    const std::size_t size = read_some();
    if (size == 0 && !loss_.empty()) {
      const char* const hint = heard_bytes_ > tls_alert_bytes ? ""
                               : tls_ ? "If this lasts, check whether it wants a client certificate, as ?ssl-cert=FILE"
                                      : "If this lasts, check the port, and whether it needs TLS";
      throw watch_->why_cut().value_or(
          Error(ErrorKind::transient, fmt::format("lost the connection to {}: {}", address_.server(), loss_), hint));
    }
    if (has_written || size > 0) {
      watch_->heard();
      moved_at_ = std::chrono::steady_clock::now();
      return {input_.data(), size};
    }
    if (awaited == nullptr) return {};
    if (!is_held_up_) watch_->expect(awaited);
    if (std::chrono::steady_clock::now() - moved_at_ > stop_patience) stop_.check();
    if (wait.count() == 0) return {};
    // ActiveMQ holds its next answer back until the last one is acknowledged, which the system would delay by 40 ms.
    turn_on(socket_, TCP_QUICKACK);
    pollfd wanted{socket_.descriptor(), static_cast<short>(unsent_bytes() > 0 ? POLLIN | POLLOUT : POLLIN), 0};
    poll(&wanted, 1, static_cast<int>(std::min(wait, wait_step).count()));
  }
}

void BrokerSocket::hold_up(const std::string& reason) {
  is_held_up_ = !reason.empty();
  watch_->set_obstacle(reason);
  if (is_held_up_) log::warn(reason, {codes::long_wait});
}

}  // namespace detoast
