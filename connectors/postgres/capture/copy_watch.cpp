#include "connectors/postgres/capture/copy_watch.h"

#include <fmt/core.h>

#include "processor/base/codes.h"
#include "processor/base/problems.h"

namespace detoast::postgres {

void start_reading_again(CapturedTable& table, std::string_view why, const CaptureOptions& options) {
  const std::string& label = table.identity.label;
  if (!options.reads_tables) {
    return problems::report(
        codes::values_may_differ, label,
        fmt::format("{} {}, so the sink's rows may differ from the source's. To read them again, run "
                    "detoast backfill --prune",
                    label, why));
  }
  // Each time has its warning.
  problems::resolve(codes::values_may_differ, label);
  problems::report(codes::values_may_differ, label, fmt::format("{} {}, so its rows are read again", label, why));
  table.read_again(new_reading_order(true));
}

void CopyWatch::find_changed() {
  if (!options_.keeps_copy) return;
  std::vector<Oid> oids;
  for (const CapturedTable& table : tables_) oids.push_back(table.note.oid);
  const std::map<Oid, TableDigest> digests = read_digests(sql_, oids, options_.publication);
  for (CapturedTable& table : tables_) {
    const auto digest = digests.find(table.note.oid);
    if (digest == digests.end() || !table.copy || digest->second.hash == table.copy->announced_hash) continue;
    if (std::exchange(asked_[&table], digest->second.hash) == digest->second.hash) continue;
    table.backfill.wants_look = true;
    backfiller_.reconsider(table);
  }
}

void CopyWatch::judge(CapturedTable& table, const CatalogTable& found, const DriftEvidence& evidence, Lsn read_at,
                      std::string drift) {
  if (read_at < judged_at_[&table]) return;
  judged_at_[&table] = read_at;
  table.can_scan = options_.can_scan(found);
  if (drift.empty()) drift = find_drift(table.copy->evidence, evidence);
  table.copy->evidence = evidence;
  const Backfill& backfill = table.backfill;
  const bool is_about_to = table.can_scan && backfill.wants_look && backfill.scan && backfill.scan->pruned_to &&
                           backfill.scan->pruned_to->empty();
  if (drift.empty() || is_about_to) return;
  start_reading_again(table, drift, options_);
  backfiller_.reconsider(table);
}

void CopyWatch::see_relation(CapturedTable& table, const CatalogTable& found, const Membership& membership, Lsn read_at,
                             std::optional<Oid> leaf, Batch& batch) {
  // The stream is behind, and at a table that has since made way for another.
  if (!table.copy || (found.oid != table.planned_oid && found.label() != table.identity.label)) return;
  const TableDigest digest = read_digests(sql_, {&found.oid, 1}, options_.publication)[found.oid];
  const DriftEvidence evidence = DriftEvidence::of(found, membership, digest);
  const bool is_gone = leaf && !found.holds_rows() && !evidence.leaves.contains(*leaf);
  judge(table, found, evidence, read_at, is_gone ? "has lost a partition" : "");
  table.add_copy_notes(batch, true);
}

void CopyWatch::see_look(CapturedTable& table, const CatalogTable& found, const Membership& membership,
                         const TableDigest& digest, Lsn read_at, Batch& batch) {
  judge(table, found, DriftEvidence::of(found, membership, digest), read_at, {});
  table.add_copy_notes(batch, false);
  // This is saved only after the sink has had the schema.
  table.copy->announced_hash = digest.hash;
}

}  // namespace detoast::postgres
