#pragma once

#include <functional>

#include "connectors/kit/source_definitions.h"
#include "connectors/postgres/client/catalog.h"
#include "connectors/postgres/client/lazy_connection.h"

namespace detoast::postgres {

struct GeneratedColumn {
  int number = 0;
  std::string name;
  Oid type{};
  /// All that follows its name in CREATE TABLE.
  std::string sql;
  /// It needs nothing that the user has made or hidden.
  bool is_portable = false;
};

/// A Postgres source's catalog, on a connection that is opened when it is first needed.
class Definitions final : public SourceDefinitions {
 public:
  using IsHidden = std::function<bool(const std::string& table_label, const std::string& column)>;

  /// `is_hidden` tells the columns that the user keeps from the sink.
  Definitions(LazyConnection::Connect connect, IsHidden is_hidden)
      : connection_(std::move(connect)), is_hidden_(std::move(is_hidden)) {}
  Definitions(std::string dsn, const StopFlag& stop) : connection_(std::move(dsn), stop) {}

  bool has_table(std::uint32_t number) override;
  std::vector<UniqueIndex> unique_indexes(const TableIdentity& table) override;
  std::map<std::string, ColumnType, std::less<>> column_types(const TableIdentity& table) override;
  std::vector<std::string> generated_columns(const TableIdentity& table) override;
  /// Without the hidden ones.
  std::vector<GeneratedColumn> read_generated(const TableIdentity& table);

  /// Runs `call` with the connection. Its errors are no ServerError, which would be taken for the sink's.
  template <class Call>
  auto ask(const Call& call) {
    try {
      return call(connection_.get());
    } catch (const ServerError& error) {
      connection_.close();
      throw error.reworded(error.kind(), std::string("the source: ") + error.what());
    }
  }
  Result query(const std::string& sql, const Names& parameters) {
    return ask([&](Connection& source) { return source.query(sql, parameters); });
  }

 private:
  LazyConnection connection_;
  IsHidden is_hidden_;
};

/// SQL for the OID of the table whose schema and name are the parameters $1 and $2. It needs no right to the schema.
inline constexpr std::string_view named_table_sql =
    "(SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname = $2)";

}  // namespace detoast::postgres
