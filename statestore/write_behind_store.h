#pragma once

#include <future>
#include <memory>

#include "processor/model/store.h"

namespace detoast {

/// Carries out begin_commit() on a thread of its own. Meanwhile get() goes on, and every other call waits.
class WriteBehindStore final : public Store {
 public:
  /// Its get() must be safe during its commit(), for keys that the commit does not change.
  explicit WriteBehindStore(std::unique_ptr<Store> inner) : inner_(std::move(inner)) {}

  bool get(KeySpace key_space, std::string_view key, std::string& value) override;
  void begin_commit(Changes& changes) override;
  bool end_commit(bool wait) override;

  void scan(std::string_view prefix, std::string_view from, const Visitor& visit) override {
    settled().scan(prefix, from, visit);
  }
  void spill(const Changes& changes) override { settled().spill(changes); }
  void commit(const Changes& changes) override { settled().commit(changes); }
  void roll_back() override { settled().roll_back(); }
  void commit_apart(const Changes& changes) override { settled().commit_apart(changes); }
  void erase_all(std::string_view prefix) override { settled().erase_all(prefix); }
  void reclaim(bool wait) override { settled().reclaim(wait); }

 private:
  Store& settled();

  std::unique_ptr<Store> inner_;
  Changes writing_;
  /// It is kept if it fails, since no later commit may land without it. Destroying it waits.
  std::shared_future<void> written_;
};

}  // namespace detoast
