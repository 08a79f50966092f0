#include "connectors/kit/tables/schema_step.h"

#include <fmt/core.h>

#include "processor/base/joined.h"

namespace detoast {

std::string SchemaStep::fix() const {
  std::string action = advice.empty() ? "Run " + joined(sql, "; ") : advice;
  if (followed_from == SchemaChanges::never) return action;
  return fmt::format("--schema-changes {} follows such changes. {}",
                     followed_from == SchemaChanges::add ? "add" : "all", action);
}

}  // namespace detoast
