#include "connectors/mysql/binlog/log_stream.h"

#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include "connectors/mysql/binlog/wire.h"
#include "processor/base/arena.h"

namespace detoast::mysql {
namespace {

constexpr std::size_t event_header_bytes = 19;
constexpr std::size_t checksum_bytes = 4;

unsigned long add_to_checksum(unsigned long sum, std::string_view bytes) {
  return bytes.empty() ? sum : crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

[[noreturn]] void fail_damaged(std::string_view file, std::uint64_t offset) {
  throw Error(ErrorKind::failed, fmt::format("the binlog event at {}:{} is damaged", file, offset),
              "Start again. If it stays so, the server's file is damaged: read from a replica");
}

// Its messages are about files and GTIDs, and quote no row.
[[noreturn]] void fail_as_told(ByteReader reader) {
  constexpr std::uint64_t cannot_send_log = 1236;
  constexpr std::uint64_t lacks_right = 1227;
  const std::uint64_t number = little(reader, 2);
  if (reader.rest().starts_with('#')) reader.take(6);
  const std::string cause = fmt::format("the server says: {:.600} (error {})", reader.rest(), number);
  if (number == lacks_right || number == 1045)
    throw Error(ErrorKind::usage, cause, "Run GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO the user");
  if (number == cannot_send_log && cause.find("same server_") == std::string::npos) throw MissingLog(cause);
  throw Error(ErrorKind::transient, cause);
}

}  // namespace

LogStream::Header LogStream::read_header(ByteReader& reader) {
  event_.time_s = static_cast<std::uint32_t>(little(reader, 4));
  event_.type = EventType{reader.u8()};
  event_.server = static_cast<std::uint32_t>(little(reader, 4));
  const Header header{little(reader, 4), static_cast<std::uint32_t>(little(reader, 4))};
  event_.flags = static_cast<std::uint16_t>(little(reader, 2));
  if (header.size < event_header_bytes || header.size > max_event_bytes) fail_damaged(file_, offset_);
  return header;
}

std::string_view LogStream::rest_of_packet(std::string_view first, std::size_t size) {
  if (!packets_.is_at_end()) {
    assembled_.reserve(size);
    for (assembled_ = first; !packets_.is_at_end() && assembled_.size() <= size;) assembled_ += packets_.piece();
    first = assembled_;
  }
  if (first.size() != size) fail_damaged(file_, offset_);
  return first;
}

// A format description always has room for one, after the byte that says whether the file uses them.
void LogStream::strip_checksum(std::string_view whole) {
  event_.body = whole.substr(event_header_bytes);
  if (event_.type == EventType::format_description) {
    has_checksums_ = event_.body.size() > checksum_bytes && whole[whole.size() - checksum_bytes - 1] == 1;
  } else if (has_checksums_) {
    const std::size_t size = whole.size() - checksum_bytes;
    if (size < event_header_bytes ||
        add_to_checksum(0, whole.substr(0, size)) != from_little_endian<std::uint32_t>(whole.substr(size)))
      fail_damaged(file_, offset_);
    event_.body.remove_suffix(checksum_bytes);
  }
}

// Events that the server makes up have no end, and the others only its lower 32 bits.
void LogStream::move_past(const Header& header) {
  if (event_.type == EventType::rotate) {
    ByteReader reader = event_reader(event_.body);
    offset_ = little(reader, 8);
    file_ = reader.rest();
  } else if (event_.type == EventType::heartbeat) {
    if (event_.body == file_ && offset_ >> 32U == 0) offset_ = std::max<std::uint64_t>(offset_, header.end);
  } else if (header.end != 0 && !(event_.type == EventType::format_description && header.end < offset_)) {
    offset_ += static_cast<std::uint32_t>(header.end - static_cast<std::uint32_t>(offset_));
  }
  event_.offset = offset_ - std::min<std::uint64_t>(offset_, header.size);
}

const LogEvent* LogStream::next(std::optional<std::chrono::milliseconds> wait) {
  if (assembled_.capacity() > large_value_bytes) std::string().swap(assembled_);
  if (payload_.unpacked_left > 0) return next_in_payload();
  if (has_ended_ || !packets_.begin(wait)) return nullptr;
  ByteReader reader = event_reader(packets_.piece());
  const std::uint8_t status = reader.u8();
  if (status == 0xFF) fail_as_told(reader);
  has_ended_ = status != 0;
  if (has_ended_) return nullptr;

  const std::string_view first = reader.rest();
  const Header header = read_header(reader);
  if (event_.type != EventType::payload) strip_checksum(rest_of_packet(first, header.size));
  move_past(header);
  if (event_.type != EventType::payload) return &event_;
  open_payload(first, header.size);
  return next_in_payload();
}

// Its header is a list of fields, each with a number and a size.
void LogStream::open_payload(std::string_view start, std::size_t size) {
  enum Field : std::uint8_t { end = 0, compression = 2, unpacked_size = 3 };
  payload_ = {.offset = event_.offset, .packed_left = size - (has_checksums_ ? checksum_bytes : 0)};
  take_payload_piece(start);
  ByteReader reader = event_reader(payload_.input);
  reader.take(event_header_bytes);
  for (std::uint64_t field = 0; (field = packed(reader)) != end;) {
    ByteReader value = event_reader(reader.take(packed(reader)));
    if (field == compression) payload_.is_compressed = packed(value) == 0;
    if (field == unpacked_size) payload_.unpacked_left = packed(value);
  }
  payload_.input = reader.rest();
  if (!payload_.is_compressed) payload_.unpacked_left = payload_.input.size() + payload_.packed_left;
  if (!zstd_) zstd_ = {ZSTD_createDCtx(), ZSTD_freeDCtx};
  if (!zstd_) throw std::bad_alloc();
  ZSTD_DCtx_reset(zstd_.get(), ZSTD_reset_session_only);
}

void LogStream::take_payload_piece(std::string_view piece) {
  payload_.input = piece.substr(0, payload_.packed_left);
  payload_.packed_left -= payload_.input.size();
  payload_.checksum = add_to_checksum(payload_.checksum, payload_.input);
  payload_.trailer += piece.substr(payload_.input.size(), checksum_bytes + 1);
}

void LogStream::unpack(char* out, std::size_t size) {
  if (size > payload_.unpacked_left) fail_damaged(file_, payload_.offset);
  payload_.unpacked_left -= size;
  for (ZSTD_outBuffer output{out, size, 0}; output.pos < size;) {
    if (payload_.input.empty() && !packets_.is_at_end()) take_payload_piece(packets_.piece());
    ZSTD_inBuffer input{payload_.input.data(), payload_.input.size(), 0};
    const std::size_t before = output.pos;
    if (!payload_.is_compressed) {
      output.pos += input.pos = payload_.input.copy(out + before, size - before);
    } else if (ZSTD_isError(ZSTD_decompressStream(zstd_.get(), &output, &input)) != 0) {
      fail_damaged(file_, payload_.offset);
    }
    if (input.pos == 0 && output.pos == before) fail_damaged(file_, payload_.offset);
    payload_.input.remove_prefix(input.pos);
  }
}

// The last event is the commit, so it waits for the checksum.
const LogEvent* LogStream::next_in_payload() {
  std::array<char, event_header_bytes> start{};
  unpack(start.data(), start.size());
  ByteReader reader = event_reader({start.data(), start.size()});
  const std::size_t size = read_header(reader).size - event_header_bytes;
  if (size > payload_.unpacked_left) fail_damaged(file_, payload_.offset);
  assembled_.resize(size);
  unpack(assembled_.data(), size);
  event_.body = assembled_;
  event_.offset = payload_.offset;
  if (payload_.unpacked_left > 0) return &event_;
  while (!packets_.is_at_end()) take_payload_piece(packets_.piece());
  std::string expected;
  if (has_checksums_) put_little_endian(expected, static_cast<std::uint32_t>(payload_.checksum));
  if (payload_.trailer != expected) fail_damaged(file_, payload_.offset);
  return &event_;
}

}  // namespace detoast::mysql
