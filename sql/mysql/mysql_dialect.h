#pragma once

#include <string>

#include "connectors/mysql/client/connection.h"
#include "sql/dialect/dialect.h"

namespace detoast::sql {

/// For MariaDB and MySQL. A database is a Relation's schema.
class MysqlDialect final : public Dialect {
 public:
  MysqlDialect(const mysql::Address& address, const DialectOptions& options);

  // In catalog.cpp.
  std::vector<Relation> relations() override;
  std::pair<std::string, bool> home_schema() const override { return {database_, !database_.empty()}; }
  Table describe(const Relation& relation, const Markers& markers) override;

  // In guards.cpp.
  std::vector<Guard> design_guards(const Table& table, std::span<const Column> columns,
                                   const Markers& markers) override;
  std::vector<Guard> installed_guards(const Relation& table) override;
  void apply(std::span<const GuardChange> changes) override;
  std::string script(const Statements& statements) const override;
  std::vector<std::string> own_limits() const override {
    return {"REPLACE INTO deletes the old row before any guard runs"};
  }

  // In rows.cpp.
  Rows select(const Table& table, const std::string& sql) override;
  std::string key_text(const Column& column) const override;
  std::string key_bound(const Table& table, const Key& key, KeyRange range) const override;
  bool replace_markers(const Table& table, const Column& column, std::span<const Replacement> cells) override;

 private:
  std::vector<std::string> key_of(const Relation& table);
  std::vector<std::string> checks_of(const Relation& table);
  std::vector<std::string> json_forms(const Markers& markers);
  /// False only if this user can see that the account is gone.
  bool may_exist(const std::string& account);
  void check_rights(const GuardChange& change);
  /// Runs a statement on the table. `rights` are what it needs, as GRANT takes them.
  Rows run(const Relation& table, std::string_view rights, const std::string& sql);
  [[noreturn]] void fail_on(const Relation& table, std::string_view rights, const mysql::ServerError& error) const;

  mysql::Connection connection_;
  const StopFlag& stop_;
  std::string database_;
  /// As GRANT takes it.
  std::string account_;
  std::size_t max_statement_bytes_ = 0;
};

/// A condition on an information_schema view that its columns of these names are the table's schema and name.
std::string is_table(const Relation& table, std::string_view schema = "TABLE_SCHEMA",
                     std::string_view name = "TABLE_NAME");

}  // namespace detoast::sql
