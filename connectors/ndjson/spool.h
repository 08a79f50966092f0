#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "processor/bytes.h"
#include "processor/store.h"

namespace detoast {

/// Scratch space on disk for lines that wait. Its store is opened when it is first needed.
class Spool {
 public:
  explicit Spool(std::function<Store&()> open) : open_(std::move(open)) {}

  static std::string key(char kind, std::uint64_t number) {
    std::string bytes{kind};
    put_u64(bytes, number);
    return bytes;
  }

  bool get(Shelf shelf, std::string_view key, std::string& value) { return open_().get(shelf, key, value); }
  void scan(std::string_view prefix, std::string_view from, const Store::Visitor& visit) {
    open_().scan(prefix, from, visit);
  }

  void put(Shelf shelf, std::string_view key, std::string_view value) {
    change_.put(shelf, key, value);
    write();
  }
  void erase(Shelf shelf, std::string_view key) {
    change_.erase(shelf, key);
    write();
  }

 private:
  void write() {
    open_().commit(change_);
    change_.clear();
  }

  std::function<Store&()> open_;
  Changes change_;
};

}  // namespace detoast
