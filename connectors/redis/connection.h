#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/kit/publish/broker_socket.h"

struct redisReader;

namespace detoast::redis {

/// Throws ErrorKind::usage for a URL that is not valid.
BrokerAddress read_address(const std::string& url);

struct Reply {
  bool is_nil = false;
  bool is_error = false;
  std::string text;
  std::vector<Reply> parts;
};

/// A command is its number of words, and then each word. No word is ever read as anything but its bytes.
void begin_command(std::string& out, std::size_t words);
void append_word(std::string& out, std::string_view word);
void append_command(std::string& out, std::initializer_list<std::string_view> words);

/// A session that is logged in, and has its database selected.
class Connection {
 public:
  Connection(const BrokerAddress& address, const StopFlag& stop);

  /// Commands that are appended here go out while replies are awaited.
  std::string& output() { return socket_.output(); }
  /// Nothing if the next reply has not come within `wait`.
  std::optional<Reply> next(std::chrono::milliseconds wait, const char* awaited);
  Reply next();
  /// No other reply may be due. The first returns an error, and the second throws it.
  Reply attempt(std::initializer_list<std::string_view> words);
  Reply call(std::initializer_list<std::string_view> words);

  /// What an error reply means for the pipeline.
  Error error_of(const Reply& reply) const;
  const BrokerAddress& address() const { return address_; }

 private:
  BrokerAddress address_;
  BrokerSocket socket_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
};

}  // namespace detoast::redis
