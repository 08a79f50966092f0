#include "processor/base/arena.h"

#include <algorithm>

namespace detoast {
namespace {

constexpr std::size_t block_bytes = std::size_t{256} << 10U;
// Reusing blocks saves their page faults; beyond this they go back to the system.
constexpr std::size_t kept_bytes = std::size_t{4} << 20U;

}  // namespace

char* Arena::allocate(std::size_t size) {
  const std::size_t needed = size + 1 + json_padding_bytes;
  while (current_ < blocks_.size() && blocks_[current_].capacity - offset_ < needed) {
    ++current_;
    offset_ = 0;
  }
  if (current_ == blocks_.size()) {
    const std::size_t capacity = std::max(needed, block_bytes);
    blocks_.push_back({std::make_unique_for_overwrite<char[]>(capacity), capacity});
  }
  char* start = blocks_[current_].bytes.get() + offset_;
  start[size] = '\0';
  offset_ += size + 1;
  used_bytes_ += size;
  return start;
}

std::string_view Arena::copy(std::string_view bytes) {
  char* start = allocate(bytes.size());
  std::copy(bytes.begin(), bytes.end(), start);
  return {start, bytes.size()};
}

void Arena::keep(std::shared_ptr<const void> owner, std::size_t size) {
  kept_.push_back(std::move(owner));
  used_bytes_ += size;
}

void Arena::clear() {
  kept_.clear();
  std::size_t total = 0;
  std::erase_if(blocks_, [&](const Block& block) { return (total += block.capacity) > kept_bytes; });
  current_ = offset_ = used_bytes_ = 0;
}

}  // namespace detoast
