#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "processor/base/bytes.h"
#include "processor/model/store.h"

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

  bool get(KeySpace key_space, std::string_view key, std::string& value) { return open_().get(key_space, key, value); }
  void scan(std::string_view prefix, std::string_view from, const Store::Visitor& visit) {
    open_().scan(prefix, from, visit);
  }

  void put(KeySpace key_space, std::string_view key, std::string_view value) {
    change_.put(key_space, key, value);
    write();
  }
  void erase(KeySpace key_space, std::string_view key) {
    change_.erase(key_space, key);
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
