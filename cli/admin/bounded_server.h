#pragma once

// cpp-httplib reads a request for as long as bytes come, and queues connections without end. This bounds both. Its
// interfaces differ between versions, so some members here override nothing in some of them.

#include <httplib.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <chrono>

namespace detoast::cli {

/// One request, and its answer.
class BoundedStream final : public httplib::Stream {
 public:
  static constexpr std::size_t max_request_bytes = std::size_t{2} << 20U;
  static constexpr std::chrono::seconds max_time{5};

  BoundedStream(int socket, const std::atomic<bool>& is_closing) : socket_(socket), is_closing_(is_closing) {}

  // NOLINTBEGIN(modernize-use-override)
  bool is_readable() const { return await(POLLIN); }
  bool is_writable() const { return await(POLLOUT); }
  bool wait_readable() const { return await(POLLIN); }
  bool wait_writable() const { return await(POLLOUT); }
  time_t duration() const { return 0; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const {}
  int socket() const { return socket_; }

  ssize_t read(char* bytes, std::size_t size) {
    const ssize_t count =
        read_bytes_ < max_request_bytes && await(POLLIN) ? recv(socket_, bytes, size, MSG_DONTWAIT) : -1;
    read_bytes_ += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    return count;
  }

  ssize_t write(const char* bytes, std::size_t size) {
    return await(POLLOUT) ? send(socket_, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL) : -1;
  }
  // NOLINTEND(modernize-use-override)

  /// Closing with input unread would take the answer from the client.
  void finish() {
    shutdown(socket_, SHUT_WR);
    deadline_ = std::min(deadline_, Clock::now() + std::chrono::milliseconds(500));
    for (std::array<char, 4096> rest{}; read(rest.data(), rest.size()) > 0;) {
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool await(short event) const {
    for (pollfd wanted{socket_, event, 0}; Clock::now() < deadline_ && !is_closing_;) {
      if (poll(&wanted, 1, 100) > 0) return true;
    }
    return false;
  }

  int socket_;
  const std::atomic<bool>& is_closing_;
  Clock::time_point deadline_ = Clock::now() + max_time;
  std::size_t read_bytes_ = 0;
};

class BoundedServer final : public httplib::Server {
 public:
  static constexpr int max_connections = 32;

  BoundedServer() {
    new_task_queue = [] { return new httplib::ThreadPool(max_connections + 1); };
    // The default lets a second process share the port.
    set_socket_options([](int socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
  }

  void close_all() {
    is_closing_ = true;
    stop();
  }

 private:
  // The spare thread only turns connections away, so none stays queued.
  bool process_and_close_socket(int socket) override {
    if (++connections_ <= max_connections) {
      BoundedStream stream(socket, is_closing_);
      serve(*this, stream);
      stream.finish();
    }
    --connections_;
    return close(socket) == 0;
  }

  template <class Self>
  static void serve(Self& self, httplib::Stream& stream) {
    bool is_closed = false;
    if constexpr (requires { self.process_request(stream, true, is_closed, nullptr); }) {
      self.process_request(stream, true, is_closed, nullptr);
    } else {
      self.process_request(stream, "", 0, "", 0, true, is_closed, nullptr);
    }
  }

  std::atomic<int> connections_{0};
  std::atomic<bool> is_closing_{false};
};

}  // namespace detoast::cli
