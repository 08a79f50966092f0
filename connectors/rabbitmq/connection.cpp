#include "connectors/rabbitmq/connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "processor/base/bytes.h"
#include "processor/base/log.h"

namespace detoast::rabbitmq {
namespace {

constexpr amqp_channel_t message_channel = 1, question_channel = 2;
// The library's decoder starts with room for this much.
constexpr std::size_t first_frame_bytes = std::size_t{64} << 10U;
constexpr std::size_t frame_overhead_bytes = 8;

template <std::size_t Size>
std::array<char, Size> big_endian(std::uint64_t value) {
  std::array<char, Size> bytes{};
  for (std::size_t i = 0; i < Size; ++i) bytes[Size - 1 - i] = static_cast<char>(value >> (8 * i));
  return bytes;
}

template <std::size_t Size>
void put_number(std::string& out, std::uint64_t value) {
  out.append(big_endian<Size>(value).data(), Size);
}

std::size_t encoded_size(int result) {
  if (result < 0) throw Error(ErrorKind::failed, fmt::format("cannot encode a frame: {}", amqp_error_string2(result)));
  return static_cast<std::size_t>(result);
}

}  // namespace

BrokerAddress read_address(const std::string& url) {
  BrokerAddress address(url, {"RabbitMQ", "amqp", "/VHOST", 5672, 5671});
  if (address.path.empty()) address.path = "/";
  return address;
}

Connection::Connection(const BrokerAddress& address, const StopFlag& stop, Listener listener)
    : address_(address),
      socket_(address, stop),
      listener_(std::move(listener)),
      decoder_(amqp_new_connection(), amqp_destroy_connection),
      frame_(first_frame_bytes - frame_overhead_bytes, '\0') {
  if (!decoder_) throw std::bad_alloc();
  socket_.output().append("AMQP\0\0\x09\x01", 8);
  await_answer(0);
  log_in();
  // Heartbeats would end the connection whenever the pipeline waits for its source. Pings take their place.
  amqp_connection_tune_ok_t tuned{question_channel, static_cast<std::uint32_t>(frame_.size() + frame_overhead_bytes),
                                  0};
  append_method(0, AMQP_CONNECTION_TUNE_OK_METHOD, &tuned);
  amqp_connection_open_t opening{bytes_of(address_.path)};
  call(0, AMQP_CONNECTION_OPEN_METHOD, &opening);
  is_logged_in_ = true;
}

// Otherwise the broker logs a warning.
Connection::~Connection() {
  try {
    amqp_connection_close_t close{AMQP_REPLY_SUCCESS};
    append_method(0, AMQP_CONNECTION_CLOSE_METHOD, &close);
    socket_.exchange({}, nullptr);
    socket_.exchange(BrokerSocket::wait_step, "the end of the connection");
  } catch (const std::exception&) {
    return;
  }
}

void Connection::log_in() {
  const amqp_field_value_t yes{AMQP_FIELD_KIND_BOOLEAN, {.boolean = 1}};
  std::array<amqp_table_entry_t, 2> abilities{
      {{bytes_of("authentication_failure_close"), yes}, {bytes_of("connection.blocked"), yes}}};
  const amqp_field_value_t name{AMQP_FIELD_KIND_UTF8, {.bytes = bytes_of("detoast")}};
  std::array<amqp_table_entry_t, 3> properties{
      {{bytes_of("product"), name},
       {bytes_of("connection_name"), name},
       {bytes_of("capabilities"), {AMQP_FIELD_KIND_TABLE, {.table = {abilities.size(), abilities.data()}}}}}};
  const bool has_user = !address_.user.empty();
  const bool is_by_certificate = !has_user && address_.parameters.contains("ssl-cert");
  const std::string login = fmt::format("{0}{1}{0}{2}", '\0', has_user ? address_.user : "guest",
                                        address_.password.value_or(has_user ? "" : "guest"));
  amqp_connection_start_ok_t start{{properties.size(), properties.data()},
                                   bytes_of(is_by_certificate ? "EXTERNAL" : "PLAIN"),
                                   bytes_of(is_by_certificate ? std::string_view() : login),
                                   bytes_of("en_US")};
  call(0, AMQP_CONNECTION_START_OK_METHOD, &start);
}

void Connection::append_frame(std::uint8_t type, amqp_channel_t channel, std::string_view head, std::string_view rest) {
  std::string& out = socket_.output();
  put_number<1>(out, type);
  put_number<2>(out, channel);
  put_number<4>(out, head.size() + rest.size());
  out.append(head).append(rest) += static_cast<char>(AMQP_FRAME_END);
}

void Connection::append_method(amqp_channel_t channel, amqp_method_number_t id, void* method) {
  const std::size_t size = encoded_size(amqp_encode_method(id, method, bytes_of(frame_)));
  append_frame(AMQP_FRAME_METHOD, channel, {big_endian<4>(id).data(), 4}, {frame_.data(), size});
}

void Connection::await_answer(amqp_channel_t channel) {
  for (awaited_channel_ = channel; awaited_channel_;) exchange(BrokerSocket::wait_step, "an answer");
}

void Connection::call(amqp_channel_t channel, amqp_method_number_t id, void* method) {
  append_method(channel, id, method);
  await_answer(channel);
}

bool Connection::open(amqp_channel_t channel) {
  if (!open_channels_.insert(channel).second) return false;
  amqp_channel_open_t opening{};
  call(channel, AMQP_CHANNEL_OPEN_METHOD, &opening);
  return true;
}

std::optional<Closing> Connection::ask(amqp_method_number_t id, void* method) {
  open(question_channel);
  call(question_channel, id, method);
  return std::exchange(closing_, std::nullopt);
}

void Connection::publish(amqp_basic_publish_t& method, amqp_basic_properties_t& properties, std::string_view body) {
  if (amqp_confirm_select_t confirms{}; open(message_channel))
    call(message_channel, AMQP_CONFIRM_SELECT_METHOD, &confirms);
  append_method(message_channel, AMQP_BASIC_PUBLISH_METHOD, &method);
  std::string head;
  put_number<2>(head, AMQP_BASIC_CLASS);
  put_number<2>(head, 0);
  put_u64(head, body.size());
  const std::size_t size = encoded_size(amqp_encode_properties(AMQP_BASIC_CLASS, &properties, bytes_of(frame_)));
  append_frame(AMQP_FRAME_HEADER, message_channel, head, {frame_.data(), size});
  for (std::size_t at = 0; at < body.size(); at += frame_.size())
    append_frame(AMQP_FRAME_BODY, message_channel, {}, body.substr(at, frame_.size()));
}

bool Connection::exchange(std::chrono::milliseconds wait, const char* awaited) {
  std::string_view input = socket_.exchange(wait, awaited);
  const bool has_input = !input.empty();
  while (!input.empty()) {
    amqp_frame_t frame{};
    const int used = amqp_handle_input(decoder_.get(), bytes_of(input), &frame);
    // A server of another version answers with its own header.
    if (used <= 0 || frame.frame_type == 'A') throw address_.wrong_protocol();
    input.remove_prefix(static_cast<std::size_t>(used));
    if (frame.frame_type == AMQP_FRAME_METHOD) take(frame.channel, frame.payload.method);
    amqp_maybe_release_buffers(decoder_.get());
  }
  return has_input;
}

void Connection::take(amqp_channel_t channel, const amqp_method_t& method) {
  if (channel == message_channel && listener_) listener_(method);
  switch (method.id) {
    case AMQP_CONNECTION_CLOSE_METHOD:
      throw error_of(*static_cast<const amqp_connection_close_t*>(method.decoded));
    case AMQP_CONNECTION_BLOCKED_METHOD:
      return socket_.hold_up(
          fmt::format("{} blocks publishers: {}. The pipeline waits until it has room again", address_.server(),
                      text_of(static_cast<const amqp_connection_blocked_t*>(method.decoded)->reason)));
    case AMQP_CONNECTION_UNBLOCKED_METHOD:
      log::info(address_.server() + " takes messages again");
      return socket_.hold_up({});
    case AMQP_CONNECTION_TUNE_METHOD:
      if (const std::size_t most = static_cast<const amqp_connection_tune_t*>(method.decoded)->frame_max;
          most >= AMQP_FRAME_MIN_SIZE)
        frame_.resize(std::min(frame_.size(), most - frame_overhead_bytes));
      break;
    case AMQP_CHANNEL_CLOSE_METHOD: {
      const auto& close = *static_cast<const amqp_channel_close_t*>(method.decoded);
      if (channel == question_channel) closing_ = {close.reply_code, std::string(text_of(close.reply_text))};
      open_channels_.erase(channel);
      amqp_channel_close_ok_t closed{};
      append_method(channel, AMQP_CHANNEL_CLOSE_OK_METHOD, &closed);
      break;
    }
    default:
      break;
  }
  if (awaited_channel_ == channel) awaited_channel_.reset();
}

Error Connection::error_of(const amqp_connection_close_t& close) const {
  const std::string_view text = text_of(close.reply_text);
  if (close.reply_code == AMQP_ACCESS_REFUSED) return address_.refused_login("ACCESS_REFUSED");
  const std::string cause = fmt::format("{} has closed the connection: {}", address_.server(), text);
  const bool is_full = text.find("limit") != std::string_view::npos;
  if (is_logged_in_ || close.reply_code != AMQP_NOT_ALLOWED || is_full) return {ErrorKind::transient, cause};
  return {ErrorKind::usage, cause,
          "Check the virtual host in --sink, and give the user rights to it with rabbitmqctl set_permissions"};
}

}  // namespace detoast::rabbitmq
