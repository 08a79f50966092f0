#pragma once

#include "connectors/mysql/binlog/gtids.h"
#include "processor/base/bytes.h"
#include "processor/model/position.h"

namespace detoast::mysql {

/// A place between two transactions: in one server's files and, by GTIDs, in the log of any server that has them.
struct Coordinates {
  static Coordinates read(ByteReader& reader);
  void append_to(std::string& out) const;

  std::string file_text() const { return file + ':' + std::to_string(offset); }
  /// For messages.
  std::string text() const;
  /// As log_number() gives it.
  std::uint64_t number() const { return log_number(file, offset); }
  bool has_gtids() const { return has_all_gtids && !follows_anonymous; }
  /// Moves it past a transaction that ends there.
  void pass(const Gtid& gtid, std::string_view its_file, std::uint64_t end);
  /// The same for events between transactions. A server that starts by GTID first names a place further back.
  void move_on(std::string_view its_file, std::uint64_t end);

  std::string file;
  std::uint64_t offset = 0;
  /// Of the earlier transactions.
  GtidSet gtids;
  /// False if the reading began at a place in a file, so that those before that are missing.
  bool has_all_gtids = false;
  /// The last transaction had no GTID, so `gtids` does not tell this place from earlier ones.
  bool follows_anonymous = false;
};

}  // namespace detoast::mysql
