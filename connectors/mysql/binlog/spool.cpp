#include "connectors/mysql/binlog/spool.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstring>
#include <system_error>
#include <utility>

#include "detoast/error.h"
#include "processor/base/arena.h"

namespace detoast::mysql {
namespace {

struct Head {
  std::uint64_t offset;
  std::uint32_t ordinal, size, time_s;
  std::uint16_t type, replaces;
};

}  // namespace

void Spool::fail() const {
  throw Error(ErrorKind::failed,
              fmt::format("cannot keep a large transaction in {}: {}", folder_, std::generic_category().message(errno)),
              "Nothing is lost. Make room on that disk for the transaction's size in the binlog, and start again");
}

void Spool::write(std::string_view bytes) {
  if (!file_ && memory_.size() + bytes.size() > large_value_bytes) {
    std::string path = folder_ + "/transaction-XXXXXX";
    const int descriptor = mkostemp(path.data(), O_CLOEXEC);
    std::FILE* const file = descriptor < 0 || unlink(path.c_str()) != 0 ? nullptr : fdopen(descriptor, "w+");
    if (file == nullptr) fail();
    file_ = {file, std::fclose};
    if (std::fwrite(memory_.data(), 1, memory_.size(), file) != memory_.size()) fail();
  }
  if (!file_) memory_ += bytes;
  if (file_ && std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail();
  size_ += bytes.size();
}

void Spool::add(const Entry& entry) {
  const LogEvent& event = entry.event;
  const auto head = std::bit_cast<std::array<char, sizeof(Head)>>(
      Head{event.offset, entry.ordinal, static_cast<std::uint32_t>(event.body.size()), event.time_s,
           static_cast<std::uint16_t>(event.type), entry.replaces});
  write({head.data(), head.size()});
  write(event.body);
}

void Spool::shrink_to(std::uint64_t size_bytes) {
  size_ = std::min(size_, size_bytes);
  if (!file_) memory_.resize(size_);
  if (file_ && fseeko(file_.get(), static_cast<off_t>(size_), SEEK_SET) != 0) fail();
}

void Spool::clear() {
  if (file_) std::string().swap(memory_);
  file_.reset();
  memory_.clear();
  size_ = read_ = 0;
}

std::string_view Spool::read(std::size_t size) {
  const std::uint64_t start = std::exchange(read_, read_ + size);
  if (!file_) return std::string_view(memory_).substr(start, size);
  if (memory_.capacity() > 2 * large_value_bytes) std::string().swap(memory_);
  memory_.resize(size);
  if (start == 0 && fseeko(file_.get(), 0, SEEK_SET) != 0) fail();
  if (std::fread(memory_.data(), 1, size, file_.get()) != size) fail();
  return memory_;
}

const Spool::Entry* Spool::next() {
  if (read_ == size_) return nullptr;
  Head head{};
  std::memcpy(&head, read(sizeof head).data(), sizeof head);
  entry_ = {{.type = static_cast<EventType>(head.type),
             .time_s = head.time_s,
             .offset = head.offset,
             .body = read(head.size)},
            head.ordinal,
            head.replaces != 0};
  return &entry_;
}

}  // namespace detoast::mysql
