#include "processor/stage/loop/rule_check.h"

#include <functional>

#include "processor/base/log.h"

namespace detoast {

RuleCheck::RuleCheck(std::vector<ColumnRules> rules, std::size_t loops) : rules_(std::move(rules)), loops_(loops) {
  std::erase_if(rules_, std::mem_fn(&ColumnRules::empty));
  is_due_ = !rules_.empty();
}

void RuleCheck::see(const void* loop, std::vector<KnownTable> tables) {
  const std::lock_guard lock(mutex_);
  tables_[loop] = std::move(tables);
  if (!is_due_ || tables_.size() < loops_) return;
  std::vector<KnownTable> all;
  for (const auto& [reporter, its] : tables_) all.insert(all.end(), its.begin(), its.end());
  if (all.empty()) return;
  is_due_ = false;
  tables_.clear();
  for (const ColumnRules& rules : rules_) {
    for (const std::string& message : rules.unmatched(all, "that has had a row so far")) log::warn(message);
  }
}

}  // namespace detoast
