#pragma once

#include "connectors/kit/backfill/backfiller.h"
#include "connectors/postgres/capture/captured_table.h"
#include "connectors/postgres/capture/options.h"

namespace detoast::postgres {

/// Has the rows of a table read again, and says why. `why` follows the table's name.
void start_reading_again(CapturedTable& table, std::string_view why, const CaptureOptions& options);

/// Keeps a table sink in step with what the stream does not say. It finds the tables whose catalog entries have
/// changed, has the sink told of their schemas, and has their rows read again if those may have changed too.
class CopyWatch {
 public:
  /// All must outlive this. It uses the backfiller only once it is called.
  CopyWatch(Connection& sql, const CaptureOptions& options, CapturedTables& tables, Backfiller& backfiller)
      : sql_(sql), options_(options), tables_(tables), backfiller_(backfiller) {}

  /// Asks for a look at each table that has changed. Call it while the backfills can be changed.
  void find_changed();
  /// For the catalog as a Relation message had it read, in a transaction that is still open. `leaf` is the partition
  /// that the change is in, if that is known.
  void see_relation(CapturedTable& table, const CatalogTable& found, const Membership& membership, Lsn read_at,
                    std::optional<Oid> leaf, Batch& batch);
  /// For the catalog as a look had it read. The stream has passed that point, and the sink gets the schema next.
  void see_look(CapturedTable& table, const CatalogTable& found, const Membership& membership,
                const TableDigest& digest, Lsn read_at, Batch& batch);

 private:
  void judge(CapturedTable& table, const CatalogTable& found, const DriftEvidence& evidence, Lsn read_at,
             std::string drift);

  Connection& sql_;
  const CaptureOptions& options_;
  CapturedTables& tables_;
  Backfiller& backfiller_;
  /// The hash for which a look was last asked, and when each table's evidence was read.
  std::map<const CapturedTable*, std::string> asked_;
  std::map<const CapturedTable*, Lsn> judged_at_;
};

}  // namespace detoast::postgres
