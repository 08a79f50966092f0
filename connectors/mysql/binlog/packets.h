#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

namespace detoast::mysql {

/// Splits what a server sends into packets, and hands each out in pieces, so that none need fit into memory.
class Packets {
 public:
  /// Reads at least one byte, or returns zero once the time is up. Without a time it waits until it has one, or throws.
  using Input =
      std::function<std::size_t(char* buffer, std::size_t size, std::optional<std::chrono::milliseconds> wait)>;

  explicit Packets(Input input) : input_(std::move(input)) {}

  /// Goes to the next packet, once all of the last has been taken. Returns false if none began in time.
  bool begin(std::optional<std::chrono::milliseconds> wait);
  /// The packet's next bytes, which live until the next call; empty at its end. One that is small comes whole.
  std::string_view piece();
  bool is_at_end() const { return left_ == 0 && !goes_on_; }

 private:
  static constexpr std::size_t capacity = std::size_t{256} << 10U;

  void need(std::size_t size);
  void read_header();

  Input input_;
  std::unique_ptr<char[]> buffer_ = std::make_unique_for_overwrite<char[]>(capacity);
  std::size_t start_ = 0, end_ = 0;
  /// A packet of 16 MiB or more has several parts. These are of the present one.
  std::size_t left_ = 0;
  bool goes_on_ = false;
};

}  // namespace detoast::mysql
