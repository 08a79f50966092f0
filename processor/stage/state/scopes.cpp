#include "processor/stage/state/scopes.h"

#include "processor/stage/state/keys.h"

namespace detoast {

std::vector<std::string> stored_scopes(Store& store) {
  std::vector<std::string> scopes;
  for (std::string from = prefix_end(scope_prefix({})); !from.empty();) {
    const std::size_t known = scopes.size();
    store.scan({}, from, [&](std::string_view key, std::string_view) {
      scopes.emplace_back(KeyParts(key).scope);
      return false;
    });
    from = scopes.size() > known ? prefix_end(scope_prefix(scopes.back())) : "";
  }
  return scopes;
}

}  // namespace detoast
