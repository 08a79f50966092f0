#include "processor/stage/state/sweeper.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "processor/stage/state/expiry.h"

namespace detoast {
namespace {

constexpr std::size_t step_records = 8192;
constexpr std::size_t step_bytes = std::size_t{1} << 20U;
constexpr std::int64_t expiry_interval_s = 60;

}  // namespace

void Sweeper::restart() {
  cursor_.clear();
  expiry_cursors_.clear();
  next_expiry_s_ = 0;
}

bool Sweeper::step(std::int64_t now_s) {
  Table* due = nullptr;
  for (auto& [key, table] : tables_.all()) {
    if (table.retired.empty() && table.swept_revision == table.revision) continue;
    const std::string prefix = table.retired.empty() ? table.rows_prefix : row_prefix(table.scope, table.retired[0]);
    if (due == nullptr || cursor_.starts_with(prefix)) due = &table;
  }
  if (due == nullptr) return expire(now_s);
  if (due->retired.empty()) {
    prune(*due);
  } else {
    free_retired(*due);
  }
  return true;
}

bool Sweeper::walk(const std::string& prefix, const std::function<void()>& visit) {
  const std::string from = cursor_.starts_with(prefix) ? cursor_ : prefix;
  cursor_.clear();
  std::size_t visited = 0;
  state_.scan(prefix, from, [&](std::string_view key, std::string_view value) {
    if (++visited > step_records || state_.changes().size_bytes() > step_bytes) {
      cursor_ = key;
      return false;
    }
    row_.key = key;
    row_.bytes = value;
    row_.parse();
    visit();
    return true;
  });
  return cursor_.empty();
}

void Sweeper::free_retired(Table& table) {
  // The table may have been forgotten in the middle of a pruning walk over the same rows.
  if (std::exchange(pruning_, false)) cursor_.clear();
  if (!walk(row_prefix(table.scope, table.retired[0]), [&] { rows_.erase(row_); })) return;
  table.retired.erase(table.retired.begin());
  tables_.save(table);
}

void Sweeper::prune(Table& table) {
  pruning_ = true;
  if (!cursor_.starts_with(table.rows_prefix)) walk_revision_ = table.revision;
  const bool done = walk(table.rows_prefix, [&] {
    if (table.is_truncated(row_.record)) {
      rows_.erase(row_);
    } else if (table.prune(row_.record)) {
      // With a new revision it would count as stored after the hole.
      if (row_.record.revision < table.topic.hole.revision) row_.record.values.clear();
      row_.record.revision = table.revision;
      rows_.save(row_);
    }
  });
  if (!done) return;
  table.swept_revision = walk_revision_;
  std::erase_if(table.invalidations,
                [&](const ColumnInvalidation& invalidation) { return invalidation.revision <= walk_revision_; });
  tables_.save(table);
}

bool Sweeper::expire(std::int64_t now_s) {
  if (now_s < next_expiry_s_) return false;
  if (std::ranges::all_of(tables_.scopes(), [&](const std::string& scope) { return expire_in(scope, now_s); })) {
    next_expiry_s_ = now_s + expiry_interval_s;
  }
  return !state_.changes().empty();
}

bool Sweeper::expire_in(const std::string& scope, std::int64_t now_s) {
  bool more = false;
  std::string& cursor = expiry_cursors_[scope];
  const std::string from = cursor;
  state_.scan(make_key(KeyKind::expiry, scope), from, [&](std::string_view key, std::string_view) {
    ByteReader reader(KeyParts(key).rest, "an expiry entry in the state");
    const auto deleted_at_s = static_cast<std::int64_t>(reader.u64());
    if (deleted_at_s + retention_s > now_s) return false;
    cursor = key;
    more = state_.changes().size_bytes() > step_bytes;
    if (more) return false;
    row_.key = scope_prefix(scope).append(reader.rest());
    rows_.load(row_);
    if (row_.record.deleted_at_s == deleted_at_s) rows_.erase(row_);
    state_.erase(KeySpace::records, key);
    return true;
  });
  return !more;
}

}  // namespace detoast
