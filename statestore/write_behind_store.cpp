#include "statestore/write_behind_store.h"

#include <utility>

namespace detoast {

bool WriteBehindStore::get(KeySpace key_space, std::string_view key, std::string& value) {
  return writing_.get_over(*inner_, key_space, key, value);
}

void WriteBehindStore::begin_commit(Changes& changes) {
  Store& inner = settled();
  std::swap(writing_, changes);
  written_ = std::async(std::launch::async, [this, &inner] { inner.commit(writing_); });
}

bool WriteBehindStore::end_commit(bool wait) {
  if (!written_.valid()) return true;
  if (!wait && written_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
  written_.get();
  written_ = {};
  writing_.clear();
  return true;
}

Store& WriteBehindStore::settled() {
  end_commit(true);
  return *inner_;
}

}  // namespace detoast
