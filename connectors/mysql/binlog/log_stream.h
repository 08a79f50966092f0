#pragma once

#include "connectors/mysql/binlog/events.h"
#include "connectors/mysql/binlog/packets.h"
#include "processor/base/bytes.h"

struct ZSTD_DCtx_s;

namespace detoast::mysql {

/// The server cannot send its log from the place that was asked for, or says that the log lacks changes.
class MissingLog : public Error {
 public:
  explicit MissingLog(const std::string& cause) : Error(ErrorKind::failed, cause) {}
};

/// The events that a server sends in answer to a request for its log. It checks their checksums if they have any, and
/// unpacks compressed transactions as they come.
class LogStream {
 public:
  explicit LogStream(Packets::Input input) : packets_(std::move(input)) {}

  /// Null if none began in time, or if the log has ended. It lives until the next call.
  const LogEvent* next(std::optional<std::chrono::milliseconds> wait);
  bool has_ended() const { return has_ended_; }
  /// Where the last event ends.
  const std::string& file() const { return file_; }
  std::uint64_t offset() const { return offset_; }

 private:
  struct Header {
    std::size_t size = 0;
    std::uint32_t end = 0;
  };

  Header read_header(ByteReader& reader);
  std::string_view rest_of_packet(std::string_view first, std::size_t size);
  void strip_checksum(std::string_view whole);
  void move_past(const Header& header);
  void open_payload(std::string_view start, std::size_t size);
  void take_payload_piece(std::string_view piece);
  void unpack(char* out, std::size_t size);
  const LogEvent* next_in_payload();

  Packets packets_;
  LogEvent event_;
  /// For an event that did not come in one piece.
  std::string assembled_;
  std::string file_;
  std::uint64_t offset_ = 0;
  bool has_checksums_ = false;
  bool has_ended_ = false;

  /// The compressed transaction that is being read.
  struct Payload {
    std::uint64_t offset = 0;
    std::uint64_t unpacked_left = 0;
    bool is_compressed = true;
    /// What has come and is yet to be unpacked, and how much is yet to come before the checksum.
    std::string_view input;
    std::size_t packed_left = 0;
    unsigned long checksum = 0;
    std::string trailer;
  } payload_;
  std::shared_ptr<ZSTD_DCtx_s> zstd_;
};

}  // namespace detoast::mysql
