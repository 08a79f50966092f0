#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace detoast {

/// Lets the writers that have one schema id share one parsed schema, for as long as any of them lives.
template <class Schema>
class SharedSchemas {
 public:
  std::shared_ptr<const Schema> get(std::uint32_t id, const std::string& text) {
    std::weak_ptr<const Schema>& known = known_[id];
    std::shared_ptr<const Schema> schema = known.lock();
    if (!schema) known = schema = std::shared_ptr<const Schema>(new Schema(text));
    return schema;
  }

 private:
  std::map<std::uint32_t, std::weak_ptr<const Schema>> known_;
};

}  // namespace detoast
