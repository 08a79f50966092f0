#pragma once

#include <functional>
#include <string>

#include "connectors/postgres/client/connection.h"
#include "sql/dialect/dialect.h"
#include "sql/postgres/column_forms.h"

namespace detoast::sql {

class PostgresDialect final : public Dialect {
 public:
  PostgresDialect(const std::string& dsn, const DialectOptions& options);

  // In catalog.cpp.
  std::vector<Relation> relations() override;
  std::pair<std::string, bool> home_schema() const override { return {"public", false}; }
  Table describe(const Relation& relation, const Markers& markers) override;

  // In guards.cpp.
  std::vector<Guard> design_guards(const Table& table, std::span<const Column> columns,
                                   const Markers& markers) override;
  std::vector<Guard> installed_guards(const Relation& table) override;
  void apply(std::span<const GuardChange> changes) override;
  std::string script(const Statements& statements) const override;

  // In rows.cpp.
  Rows select(const Table& table, const std::string& sql) override;
  std::string key_text(const Column& column) const override { return column.sql; }
  std::string key_bound(const Table& table, const Key& key, KeyRange range) const override;
  bool replace_markers(const Table& table, const Column& column, std::span<const Replacement> cells) override;
  /// Hands a query's rows to `visit` one at a time.
  void stream(const Table& table, const std::string& sql, const std::vector<std::string>& parameters,
              const std::function<void(const postgres::Result&)>& visit);

  postgres::Connection& connection() { return connection_; }

 private:
  void check_rights(const GuardChange& change);
  void drop_unused_functions();
  void set_lock_timeout(std::chrono::milliseconds timeout);
  /// Throws the error, with its fix if it is about a lock or a right. `right` is one that GRANT takes.
  [[noreturn]] void fail_on(const Relation& table, std::string_view right, const postgres::ServerError& error) const;

  postgres::Connection connection_;
  ColumnForms forms_{connection_};
  std::chrono::milliseconds lock_timeout_;
  std::chrono::milliseconds session_lock_timeout_{};
};

}  // namespace detoast::sql
