#pragma once

#include <cstdint>
#include <vector>

#include "sql/audit.h"
#include "sql/warnings.h"

namespace detoast::cli {

enum class AuditMode : std::uint8_t { count, dry_run, repair };

/// Prints what an audit found, and its summary line. Returns true if no damage is left.
bool report_audit(const std::vector<sql::TableDamage>& tables, const std::vector<sql::Warning>& warnings,
                  AuditMode mode, bool as_json);

}  // namespace detoast::cli
