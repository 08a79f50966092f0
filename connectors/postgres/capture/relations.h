#pragma once

#include <map>
#include <memory>
#include <vector>

#include "connectors/postgres/capture/captured_table.h"
#include "connectors/postgres/capture/copy_watch.h"
#include "connectors/postgres/capture/new_tables.h"
#include "connectors/postgres/capture/pgoutput.h"

namespace detoast::postgres {

/// Turns the stream's Relation messages into layouts of captured tables, checking each against the catalog.
class Relations {
 public:
  struct Resolved {
    /// Null if the relation is not captured.
    CapturedTable* table = nullptr;
    /// Lives until the release() after the relation's next message.
    std::shared_ptr<const TableLayout> layout;
    /// It is one partition of the table.
    bool is_leaf = false;
  };

  Relations(Connection& catalog, std::string publication, CapturedTables& tables, NewTables& new_tables,
            CopyWatch& copies, const StopFlag& stop)
      : catalog_(catalog),
        publication_(std::move(publication)),
        tables_(tables),
        new_tables_(new_tables),
        copies_(copies),
        stop_(stop) {}

  void announce(pgoutput::Relation relation);

  /// Call it before each change that is to be handled. It adds the items that must precede the change.
  const Resolved& resolve(Oid relation, std::string_view new_tuple, const pgoutput::Begin& transaction, Batch& batch);

  /// As resolve() last gave it; no table if the relation has been described again since.
  const Resolved& last_resolved(Oid relation) const { return entries_.at(relation).resolved; }

  /// Frees the layouts that only earlier batches point at.
  void release() { superseded_.clear(); }

 private:
  struct Entry {
    pgoutput::Relation message;
    /// The catalog is read at the first change that follows the message, not for changes that are skipped.
    bool is_checked = false;
    /// The reading saw what committed before this, or waited for it.
    Lsn checked_at{};
    Resolved resolved;
    /// The relation that was described right after it. For a partitioned table, that is the leaf of its next change.
    std::optional<Oid> follower;
  };

  void check(Entry& entry, const pgoutput::Begin& transaction, Batch& batch);
  bool withholds_changeable_type(const Entry& entry, std::string_view new_tuple);
  Resolved find_table(const pgoutput::Relation& message, Batch& batch);
  bool begin_seeing(std::uint32_t xid, Lsn& lsn);
  TableLayout make_layout(const pgoutput::Relation& message, const std::optional<CatalogTable>& table, bool is_leaf);

  Connection& catalog_;
  std::string publication_;
  CapturedTables& tables_;
  NewTables& new_tables_;
  CopyWatch& copies_;
  const StopFlag& stop_;
  Types types_;
  std::map<std::string_view, CapturedTable*> by_id_;
  std::map<Oid, Entry> entries_;
  /// The entry of the last message, unless a change has come since.
  Entry* announced_ = nullptr;
  std::vector<pgoutput::TupleValue> values_;
  std::vector<std::shared_ptr<const TableLayout>> superseded_;
};

}  // namespace detoast::postgres
