#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "processor/model/column_rules.h"

namespace detoast {

/// Warns, once, of the options that name no table or column that has had a row. Loops that share an input share one,
/// since each sees only some of the tables.
class RuleCheck {
 public:
  RuleCheck(std::vector<ColumnRules> rules, std::size_t loops);

  bool is_due() const { return is_due_; }
  /// A loop has no input waiting, and knows these tables. The check is made once every loop has said so.
  void see(const void* loop, std::vector<KnownTable> tables);

 private:
  std::vector<ColumnRules> rules_;
  const std::size_t loops_;
  std::atomic<bool> is_due_ = false;
  std::mutex mutex_;
  std::map<const void*, std::vector<KnownTable>> tables_;
};

}  // namespace detoast
