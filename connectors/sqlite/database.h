#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "connectors/kit/tables/sink_table.h"

struct sqlite3;
struct sqlite3_stmt;

namespace detoast::sqlite {

// A value is a SqlValue whose first byte says what the rest is. A number is its shortest text, and has no point if it
// is whole, since SQLite turns one kind of number into the other.
inline constexpr char number_tag = 'n';
inline constexpr char text_tag = 't';
inline constexpr char blob_tag = 'b';

std::string_view tagged(char tag, std::string_view bytes, Arena& arena);
std::string_view tagged(double number, Arena& arena);

/// A value as SQL.
std::string literal(const SqlValue& value);

/// A busy file, a full disk and a failing one are ErrorKind::transient. SQLite's messages never quote a value.
class SqliteError : public Error {
 public:
  SqliteError(const std::string& message, int code);

  /// True if the file is sound, and only does not take the statement or its row.
  bool is_refusal() const;
  bool is_duplicate() const;

 private:
  int code_;
};

class Statement {
 public:
  Statement(sqlite3* database, const std::string& sql);

  /// The parameter ?N gets the value N - 1. Returns how many rows it has changed.
  std::size_t run(std::span<const SqlValue> values, const SinkTable::RowVisitor& visit = {});

 private:
  void bind(int number, const SqlValue& value);
  void visit_row(const SinkTable::RowVisitor& visit);

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  std::vector<SqlValue> row_;
  Arena row_bytes_;
};

class Database {
 public:
  /// Rows without their tags, with NULL as an empty string.
  using Rows = std::vector<std::vector<std::string>>;

  /// Unless it `writes`, a missing file is taken for an empty one, and is not created.
  Database(const std::string& path, bool writes);

  Statement prepare(const std::string& sql) { return {database_.get(), sql}; }
  /// Runs one statement. Its parameters are texts.
  Rows query(const std::string& sql, const std::vector<std::string>& parameters = {});
  bool is_in_transaction() const;

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

}  // namespace detoast::sqlite
