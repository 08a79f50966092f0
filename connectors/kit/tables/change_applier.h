#pragma once

#include <set>

#include "connectors/kit/tables/targets.h"

namespace detoast {

/// Writes are not waited for, so the sink's refusal of one comes when its event is gone. The pipeline then goes back to
/// the last commit, and this says which writes to send one at a time.
struct Caution {
  /// For a refusal in a session that had committed this many writes.
  void take(const Refusal& refusal, std::size_t committed);

  /// Counted from the start of the session. It lasts until the writes up to `until` are committed.
  std::size_t from = 0;
  std::size_t until = 0;
  /// The labels of tables without a key. Their snapshot starts over, so its writes cannot be counted.
  std::set<std::string, std::less<>> tables;
};

/// The one policy by which events change the rows of a sink's tables, whatever the database.
class ChangeApplier {
 public:
  ChangeApplier(const TargetParts& parts, WriteQueue& queue, Targets& targets, Caution& caution)
      : parts_(parts),
        queue_(queue),
        targets_(targets),
        caution_(caution),
        takes_whole_rows_(parts.database.takes_whole_rows()) {}

  /// Throws a plain ErrorKind::input, having written nothing, if the sink does not take this item. A Refusal is about
  /// an earlier one, and ends the session.
  void apply(const Item& item);

 private:
  void truncate(const Item& item);
  void append(const Item& item, const OpenTable& open);
  OpenTable& open_for_nulls(const Event& event);
  std::optional<RowWrite> plan_write(const Event& event, const OpenTable& open);
  void take_values(const Event& event, const OpenTable& open, RowWrite& write);
  void put(const Item& item, const OpenTable& open, const RowWrite& write);
  bool is_cautious(const Event& event, const OpenTable& open);
  void write_alone(const Item& item, const OpenTable& open, const RowWrite& write);
  std::optional<Refusal> try_write(const Item& item, const OpenTable& open, const RowWrite& write);
  void evict(const Event& event, const OpenTable& open, const RowWrite& write);

  TargetParts parts_;
  WriteQueue& queue_;
  Targets& targets_;
  Caution& caution_;
  bool takes_whole_rows_;
  /// The tables of the TRUNCATE in hand.
  std::vector<std::shared_ptr<const TableDescription>> truncated_;
  // About the event in hand.
  std::string columns_;
  std::vector<SqlValue> values_;
  Arena forms_;
};

}  // namespace detoast
