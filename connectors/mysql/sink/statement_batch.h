#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/kit/tables/sink_table.h"
#include "connectors/mysql/client/connection.h"

namespace detoast::mysql {

/// A statement for any number of rows, with commas between them.
struct RowList {
  std::string start, end;
};

/// Sends statements many at a time. The server runs one packet of them while the next is gathered.
class StatementBatch {
 public:
  /// `max_bytes` is the server's max_allowed_packet.
  StatementBatch(Connection& connection, std::size_t max_bytes) : connection_(connection), max_bytes_(max_bytes) {}

  /// With `needs_row`, it is wrong unless it finds one.
  void add(const SinkTable& table, const RowWrite& write, std::string_view sql, bool needs_row = false);
  /// Joins the last statement, if that is of the same list.
  void add_row(const SinkTable& table, const RowWrite& write, const RowList& list, std::string_view row);
  /// As SinkDatabase::finish().
  std::optional<Refusal> finish();

 private:
  struct Sent {
    const SinkTable* table;
    std::size_t serial;
    bool needs_row;
  };

  /// Returns false if nothing more is to be sent.
  bool make_room(const SinkTable& table, const RowWrite& write, std::size_t bytes);
  void end_list();
  void flush();
  void await_sent();
  void refuse(const Sent& statement, Refusal refusal);

  Connection& connection_;
  std::size_t max_bytes_;
  std::string sql_;
  std::vector<Sent> gathered_, sent_;
  /// That of the last statement, if more rows can join it.
  const RowList* list_ = nullptr;
  std::size_t rows_ = 0;
  std::optional<Refusal> refusal_;
};

}  // namespace detoast::mysql
