#include "connectors/mysql/binlog/packets.h"

#include <cstring>
#include <utility>

#include "connectors/mysql/binlog/wire.h"

namespace detoast::mysql {

void Packets::need(std::size_t size) {
  if (end_ - start_ >= size) return;
  std::memmove(buffer_.get(), buffer_.get() + start_, end_ - start_);
  end_ -= std::exchange(start_, 0);
  while (end_ < size) end_ += input_(buffer_.get() + end_, capacity - end_, std::nullopt);
}

void Packets::read_header() {
  constexpr std::size_t header_bytes = 4;
  need(header_bytes);
  ByteReader header = event_reader({buffer_.get() + start_, header_bytes});
  start_ += header_bytes;
  left_ = little(header, 3);
  goes_on_ = left_ == 0xFFFFFF;
}

bool Packets::begin(std::optional<std::chrono::milliseconds> wait) {
  if (start_ == end_) {
    start_ = end_ = 0;
    end_ = input_(buffer_.get(), capacity, wait);
    if (end_ == 0) return false;
  }
  read_header();
  return true;
}

std::string_view Packets::piece() {
  while (left_ == 0 && goes_on_) read_header();
  const std::size_t size = std::min(left_, capacity);
  need(size);
  left_ -= size;
  return {buffer_.get() + std::exchange(start_, start_ + size), size};
}

}  // namespace detoast::mysql
