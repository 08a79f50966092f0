#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/kit/sink_keys.h"
#include "connectors/kit/source_definitions.h"
#include "detoast/error.h"
#include "processor/model/table_pattern.h"

namespace detoast {

struct SinkColumn {
  std::string name;
  /// Its name is "text" or "varchar" if it takes any text.
  ColumnType type;
  std::string type_sql;
  bool is_nullable = true;
  /// An insert may leave it out.
  bool has_default = false;
  bool is_generated = false;
  /// As ColumnSchema's, if the database can tell.
  std::optional<std::string> older_rows_value;
};

/// A table of the sink. A dialect may derive its own.
struct TableDescription {
  virtual ~TableDescription() = default;

  const SinkColumn* column(std::string_view column_name) const;
  bool is_same_name(std::string_view one, std::string_view other) const;
  /// True if one of `unique_keys` has just these columns.
  bool has_unique_key(const std::vector<std::string>& names) const;

  QualifiedName name;
  std::vector<SinkColumn> columns;
  /// The columns of each unique index that covers all rows, and is never deferred.
  std::vector<std::vector<std::string>> unique_keys;
  bool ignores_case = false;
  /// Each change is appended to it as a row.
  bool is_history = false;
};

/// The rows that go to a table.
struct RowLayout {
  /// How many values find a row.
  std::size_t match_size() const { return finds_by_row ? columns.size() : key.size(); }
  /// The column of one of those.
  std::size_t match_column(std::size_t part) const { return finds_by_row ? part : key[part]; }

  std::string source_label;
  /// The source's, under the names that they have in the sink.
  std::vector<ColumnSchema> columns;
  std::vector<std::size_t> key;
  /// There is no key, or rows can share it. A change then finds one row that has all of its old values.
  bool finds_by_row = false;
  const ValueReader* values = nullptr;
};

/// A value in the form that a SinkTable stores; absent for NULL. One that is transmitted is followed by a zero byte.
using SqlValue = std::optional<std::string_view>;

/// Which columns an update writes: a character for each.
using ColumnChoice = std::string_view;
inline constexpr char column_written = '1';
inline constexpr char column_left_out = '0';

struct RowWrite {
  enum class Kind : std::uint8_t {
    insert,  ///< The row is not expected to be there, but replaces one with its key.
    upsert,  ///< The row may well be there.
    update,
    remove,
    sql,  ///< Its one value is a statement.
  };
  enum class IfMissing : std::uint8_t { refuse, insert, skip };

  Kind kind = Kind::insert;
  IfMissing if_missing = IfMissing::skip;
  ColumnChoice columns;
  /// Those of the layout's columns, and then those that find the row. For a history, they are followed by these texts
  /// instead: the operation, its position, the microseconds of its commit, and the columns that were looked up.
  std::span<const SqlValue> values;
  /// It is from a snapshot or a backfill.
  bool is_read = false;
  /// Counts the session's writes.
  std::size_t serial = 0;
};

/// A write is first sent in its quick form, which may count on the row being there, or on its not being there. If that
/// goes wrong, it is undone and sent in its thorough form.
enum class WriteForm : std::uint8_t { quick, thorough };

/// The sink does not take a value, a row or a statement.
class Refusal : public Error {
 public:
  enum class Reason : std::uint8_t { value, duplicate, missing_row };

  explicit Refusal(const std::string& cause, Reason why = Reason::value, std::string about = {},
                   const std::string& fix = {})
      : Error(ErrorKind::input, cause, fix), reason(why), column(std::move(about)) {}

  Reason reason;
  /// Empty if it is not known.
  std::string column;
  /// For a transmitted write: its table, and its serial or a lower one.
  const class SinkTable* table = nullptr;
  std::size_t serial = 0;
  /// The write has no other form, or nobody else could run the statement either.
  bool is_final = false;
};

/// Writes rows of one layout to a table, and reads them back.
class SinkTable {
 public:
  using RowVisitor = std::function<void(std::span<const SqlValue> row)>;

  SinkTable(std::shared_ptr<const TableDescription> table, RowLayout rows);
  virtual ~SinkTable() = default;

  /// A cell's bytes as they go to the column. They lie in `bytes` or in `arena`. Throws Refusal if the column would
  /// not give the value back as it is.
  virtual std::string_view stored_form(std::size_t column, std::string_view bytes, Arena& arena) const = 0;
  /// Sends a write, and need not wait for it. It copies what it needs.
  virtual void transmit(const RowWrite& write, WriteForm form) = 0;

  // The other functions need the session to themselves.

  /// Removes the rows, other than the write's own, that have its values in the index. It may skip an index that it
  /// cannot express.
  virtual void evict(const RowWrite& write, const UniqueIndex& index) = 0;
  /// For a write that was refused without a column's name. Empty if it cannot tell.
  virtual std::string find_refused_column(const RowWrite& /*write*/) { return {}; }
  /// True if it has prepared so many statements that a new SinkTable should take its place.
  virtual bool is_worn() const { return false; }

  virtual KeyPage read_keys(const std::vector<std::string>& place, std::size_t max_keys) = 0;
  /// Visits the rows with these keys or, without any, all rows. `keys` has the stored forms of one key after another.
  virtual void read_rows(std::span<const SqlValue> keys, const RowVisitor& visit) = 0;
  /// Turns stored forms of a column into those that read_rows() gives for the same values.
  virtual void to_read_forms(std::size_t /*column*/, std::span<SqlValue> /*values*/, Arena& /*arena*/) {}

  /// The table's column for one of the layout's.
  const SinkColumn& own(std::size_t column) const { return *own_[column]; }
  /// Nothing unless the index is on plain columns, which the layout has.
  std::optional<std::vector<std::size_t>> columns_of(const UniqueIndex& index) const;

  const std::shared_ptr<const TableDescription> description;
  const RowLayout layout;
  /// The layout's columns that the table does not compute itself.
  std::vector<std::size_t> writable;

 private:
  std::vector<const SinkColumn*> own_;
};

}  // namespace detoast
