#pragma once

#include "connectors/mysql/binlog/statements.h"
#include "connectors/mysql/capture/captured_table.h"
#include "connectors/mysql/capture/place.h"

namespace detoast::mysql {

/// Keeps the tables' notes true of the position. The catalog is today's, so it counts only for what no statement
/// between the position and the end of the log may concern. To know that, it reads ahead on a connection of its own.
class DefinitionWatch {
 public:
  /// All must outlive this. `head` is the end of the transaction that is being read.
  DefinitionWatch(Connection& sql, const Server& server, Charsets& charsets, const Place& head,
                  std::string spool_folder)
      : sql_(sql), server_(server), charsets_(charsets), head_(head), spool_folder_(std::move(spool_folder)) {}

  std::vector<TableEffect> effects_of(const LogEvent& statement);
  bool is_about(const TableEffect& effect, const QualifiedName& table) const;
  /// The stream has come to this statement's transaction.
  void pass(const Transaction& transaction);

  /// Call it after definitions have been read, and before learn().
  void look_ahead();
  /// Returns true if the table has changed with no statement in the log.
  bool learn(CapturedTable& table, const TableDefinition& today) const;
  /// Reads the catalog, and does both.
  bool refresh(CapturedTable& table);

 private:
  struct Coming {
    /// As log_number() gives it.
    std::uint64_t end;
    TableEffect effect;
  };

  Connection& sql_;
  const Server& server_;
  Charsets& charsets_;
  const Place& head_;
  std::string spool_folder_;
  Coordinates looked_until_;
  std::deque<Coming> coming_;
};

/// True if the effect may give a table with this key another, or other values in it.
bool may_change_key(const TableEffect& effect, const TableDefinition& table);

}  // namespace detoast::mysql
