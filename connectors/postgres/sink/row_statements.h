#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "connectors/kit/tables/table_dialect.h"
#include "connectors/postgres/sink/pipeline.h"
#include "connectors/postgres/sink/targets.h"

namespace detoast::postgres {

/// A statement about one row. A row's values are those of its columns, and then those of the key that it had.
struct RowStatement : Statement {
  /// For each parameter, the index of its value.
  std::vector<std::size_t> values;
  const Target* target = nullptr;
  /// The same for any number of different rows, with an array for each parameter; null if there is none.
  std::unique_ptr<RowStatement> for_many;
  /// With `for_many`, the parameters that hold the row's key.
  std::vector<std::size_t> key_parameters;
  bool takes_arrays = false;
};

/// The statements that write rows with these columns to a target, each made when it is first needed.
class RowStatements {
 public:
  /// The target must have been checked for them, and must outlive this.
  RowStatements(const Target& target, Names columns, std::vector<std::size_t> key);

  RowStatement& upsert();
  RowStatement& remove();
  /// It returns a row if the key is there.
  RowStatement& probe();
  /// It is wrong if the row is not there.
  RowStatement& update(const ColumnChoice& mask);
  RowStatement& update_if_there(const ColumnChoice& mask);
  /// It inserts the whole row if that is not there.
  RowStatement& update_or_insert(const ColumnChoice& mask);

  std::size_t size() const { return statements_.size(); }
  /// None of them may be in use.
  void clear() { statements_.clear(); }

 private:
  template <class Make>
  RowStatement& find(const std::string& name, bool keeps_its_key, const Make& make);
  std::string parameter(RowStatement& statement, std::size_t value) const;
  std::string match_sql(RowStatement& statement) const;
  std::string update_sql(RowStatement& statement, const ColumnChoice& mask) const;
  std::string insert_sql(RowStatement& statement, std::string_view condition) const;

  const Target* target_;
  Names columns_;
  std::vector<std::size_t> key_;
  /// The columns that the target does not compute itself.
  std::vector<std::size_t> writable_;
  std::map<std::string, RowStatement, std::less<>> statements_;
};

}  // namespace detoast::postgres
