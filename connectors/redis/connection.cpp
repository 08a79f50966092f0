#include "connectors/redis/connection.h"

#include <fmt/core.h>
#include <hiredis/hiredis.h>

#include <algorithm>

#include "formats/json/json_text.h"
#include "processor/base/codes.h"

namespace detoast::redis {
namespace {

Reply copy_of(const redisReply& reply) {
  Reply copy{reply.type == REDIS_REPLY_NIL, reply.type == REDIS_REPLY_ERROR};
  if (reply.str != nullptr) copy.text.assign(reply.str, reply.len);
  copy.parts.reserve(reply.elements);
  for (std::size_t i = 0; i < reply.elements; ++i) copy.parts.push_back(copy_of(*reply.element[i]));
  return copy;
}

}  // namespace

BrokerAddress read_address(const std::string& url) {
  BrokerAddress address(url, {"Redis", "redis", "/DATABASE", 6379, 6379});
  if (!std::ranges::all_of(address.path, is_digit))
    throw Error(ErrorKind::usage, "the database in the Redis URL is not a number", "Write it as redis://HOST:PORT/0");
  return address;
}

void begin_command(std::string& out, std::size_t words) {
  append_number(out += '*', words);
  out += "\r\n";
}

void append_word(std::string& out, std::string_view word) {
  append_number(out += '$', word.size());
  out.append("\r\n").append(word) += "\r\n";
}

void append_command(std::string& out, std::initializer_list<std::string_view> words) {
  begin_command(out, words.size());
  for (const std::string_view word : words) append_word(out, word);
}

Connection::Connection(const BrokerAddress& address, const StopFlag& stop)
    : address_(address), socket_(address, stop), reader_(redisReaderCreate(), redisReaderFree) {
  if (!reader_) throw std::bad_alloc();
  // As redis-cli does, it takes a lone word before the @ for the password.
  if (address.password || !address.user.empty()) {
    const std::string password = address.password.value_or(address.user);
    const bool has_user = address.password && !address.user.empty();
    const Reply reply = has_user ? attempt({"AUTH", address.user, password}) : attempt({"AUTH", password});
    if (reply.is_error && reply.text.starts_with("ERR AUTH")) throw address.refused_login("it has no password");
    if (reply.is_error) throw error_of(reply);
  }
  if (!address.path.empty() && address.path != "0") call({"SELECT", address.path});
  if (const Reply reply = attempt({"PING"}); reply.is_error && !reply.text.starts_with("NOPERM")) throw error_of(reply);
}

std::optional<Reply> Connection::next(std::chrono::milliseconds wait, const char* awaited) {
  for (bool has_waited = false;; has_waited = true) {
    void* parsed = nullptr;
    if (redisReaderGetReply(reader_.get(), &parsed) != REDIS_OK) throw address_.wrong_protocol();
    if (parsed != nullptr) {
      const std::unique_ptr<void, void (*)(void*)> owner(parsed, freeReplyObject);
      return copy_of(*static_cast<const redisReply*>(parsed));
    }
    const std::string_view input = socket_.exchange(has_waited ? std::chrono::milliseconds(0) : wait, awaited);
    if (input.empty()) return std::nullopt;
    redisReaderFeed(reader_.get(), input.data(), input.size());
  }
}

Reply Connection::next() {
  for (;;) {
    if (std::optional<Reply> reply = next(BrokerSocket::wait_step, "the answer to a command")) return std::move(*reply);
  }
}

Reply Connection::attempt(std::initializer_list<std::string_view> words) {
  append_command(output(), words);
  return next();
}

Reply Connection::call(std::initializer_list<std::string_view> words) {
  Reply reply = attempt(words);
  if (reply.is_error) throw error_of(reply);
  return reply;
}

Error Connection::error_of(const Reply& reply) const {
  // For a command that it lacks, Redis repeats the arguments.
  const std::string_view text = std::string_view(reply.text).substr(0, reply.text.find(", with args"));
  const auto is = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
  };
  const std::string cause =
      fmt::format("{} says: {:.200}", address_.server(), text.substr(0, text.find_last_not_of('.') + 1));
  if (is({"NOAUTH", "WRONGPASS", "ERR invalid password"}))
    return address_.refused_login(text.substr(0, text.find(' ')));
  if (is({"OOM"})) return {ErrorKind::transient, cause, "Raise its maxmemory, or cap the streams with --stream-length"};
  if (is({"READONLY"})) return {ErrorKind::transient, cause, "If this lasts, give --sink the address of the master"};
  if (is({"LOADING", "BUSY", "MASTERDOWN", "MISCONF", "NOREPLICAS", "TRYAGAIN", "ERR max number of clients"}))
    return {ErrorKind::transient, cause};
  if (is({"NOPERM"})) {
    return {ErrorKind::usage, cause,
            "Give the user the streams' keys and ~detoast:*, and +@stream +@hash +@transaction +type +select"};
  }
  if (is({"MOVED", "ASK", "CROSSSLOT", "CLUSTERDOWN", "ERR SELECT is not allowed in cluster"})) {
    return {ErrorKind::usage,
            address_.server() + " is a node of a cluster, where one step cannot write several streams",
            "Use a Redis without cluster mode"};
  }
  if (is({"ERR Protocol error: invalid bulk length"})) {
    return Error(ErrorKind::failed, "a value is over the proto-max-bulk-len of " + address_.server(),
                 "Raise that, or send large values elsewhere with --offload")
        .coded(codes::record_too_large);
  }
  return {is({"ERR DB index"}) ? ErrorKind::usage : ErrorKind::failed, cause, "Check --sink and the server's settings"};
}

}  // namespace detoast::redis
