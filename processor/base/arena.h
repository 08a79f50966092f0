#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

namespace detoast {

/// Readable bytes that must follow a text given to JsonIndex.
inline constexpr std::size_t json_padding_bytes = 64;

/// From this size on, a value is kept where it is, or handled in pieces, and not copied whole.
inline constexpr std::size_t large_value_bytes = std::size_t{1} << 20U;

/// Byte storage whose views all live until the next clear(). Every allocation is followed by a zero byte and
/// `json_padding_bytes` readable ones.
class Arena {
 public:
  char* allocate(std::size_t size);
  std::string_view copy(std::string_view bytes);
  /// Holds the owner of some bytes as long as its own, for those that are too many to copy. They have no padding.
  void keep(std::shared_ptr<const void> owner, std::size_t size);
  void clear();
  std::size_t used_bytes() const { return used_bytes_; }

 private:
  struct Block {
    std::unique_ptr<char[]> bytes;
    std::size_t capacity;
  };

  std::vector<Block> blocks_;
  std::vector<std::shared_ptr<const void>> kept_;
  std::size_t current_ = 0;
  std::size_t offset_ = 0;
  std::size_t used_bytes_ = 0;
};

}  // namespace detoast
