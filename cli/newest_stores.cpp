#include "cli/newest_stores.h"

#include <stdexcept>

#include "processor/base/bytes.h"
#include "processor/stage/state/scopes.h"

namespace detoast::cli {

NewestStores::NewestStores(std::vector<std::unique_ptr<Store>> stores, const PipelineType* type)
    : stores_(std::move(stores)) {
  const auto recency = type != nullptr ? type->recency : nullptr;
  for (const std::unique_ptr<Store>& store : stores_) {
    for (const std::string& scope : stored_scopes(*store)) {
      const auto [known, is_first] = newest_.emplace(scope, store.get());
      if (!is_first && recency != nullptr && recency(*store, scope) > recency(*known->second, scope))
        known->second = store.get();
    }
  }
}

std::vector<std::string> NewestStores::scopes() const {
  std::vector<std::string> names;
  names.reserve(newest_.size());
  for (const auto& [scope, store] : newest_) names.push_back(scope);
  return names;
}

Store& NewestStores::store_of(std::string_view key) {
  const auto found = newest_.find(ByteReader(key, "a key in the state").text());
  return found == newest_.end() ? *stores_.front() : *found->second;
}

bool NewestStores::get(KeySpace key_space, std::string_view key, std::string& value) {
  return store_of(key).get(key_space, key, value);
}

void NewestStores::scan(std::string_view prefix, std::string_view from, const Visitor& visit) {
  store_of(prefix).scan(prefix, from, visit);
}

void NewestStores::refuse_write() { throw std::logic_error("a state that was opened for reading is written to"); }

}  // namespace detoast::cli
