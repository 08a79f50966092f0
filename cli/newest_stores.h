#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "connectors/kit/connector.h"

namespace detoast::cli {

/// Shows the stores of a pipeline's workers as one, for reading. A worker keeps a scope for a while after that has
/// moved away, so each scope is read from the store that has its newest values.
class NewestStores final : public Store {
 public:
  /// `type` may be null.
  NewestStores(std::vector<std::unique_ptr<Store>> stores, const PipelineType* type);

  /// Those besides the empty one.
  std::vector<std::string> scopes() const;

  bool get(KeySpace key_space, std::string_view key, std::string& value) override;
  /// The prefix must lie within one scope.
  void scan(std::string_view prefix, std::string_view from, const Visitor& visit) override;

  void spill(const Changes& /*changes*/) override { refuse_write(); }
  void commit(const Changes& /*changes*/) override { refuse_write(); }
  void roll_back() override { refuse_write(); }
  void commit_apart(const Changes& /*changes*/) override { refuse_write(); }
  void erase_all(std::string_view /*prefix*/) override { refuse_write(); }

 private:
  [[noreturn]] static void refuse_write();
  Store& store_of(std::string_view key);

  std::vector<std::unique_ptr<Store>> stores_;
  std::map<std::string, Store*, std::less<>> newest_;
};

}  // namespace detoast::cli
