#include "connectors/sqlite/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "connectors/kit/tables/plain_values.h"
#include "processor/base/quoted.h"

namespace detoast::sqlite {
namespace {

bool is_one_of(int code, std::initializer_list<int> primary_codes) {
  return std::ranges::count(primary_codes, code % 256) > 0;
}

[[noreturn]] void fail(sqlite3* database) {
  throw SqliteError(fmt::format("SQLite says: {}", sqlite3_errmsg(database)), sqlite3_extended_errcode(database));
}

}  // namespace

std::string_view tagged(char tag, std::string_view bytes, Arena& arena) {
  char* const start = arena.allocate(bytes.size() + 1);
  *start = tag;
  std::ranges::copy(bytes, start + 1);
  return {start, bytes.size() + 1};
}

std::string_view tagged(double number, Arena& arena) {
  const bool is_whole = std::abs(number) < 0x1p63 && number == std::trunc(number);
  return tagged(number_tag, is_whole ? std::to_string(static_cast<std::int64_t>(number)) : shortest_text(number),
                arena);
}

std::string literal(const SqlValue& value) {
  if (!value) return "NULL";
  const std::string_view bytes = value->substr(1);
  if (value->front() == number_tag) return bytes == "inf" ? "9e999" : bytes == "-inf" ? "-9e999" : std::string(bytes);
  if (value->front() == text_tag) return in_quotes(bytes, '\'');
  std::string sql = "X'";
  append_hex(sql, bytes);
  return sql + '\'';
}

SqliteError::SqliteError(const std::string& message, int code)
    : Error(is_one_of(code, {SQLITE_BUSY, SQLITE_LOCKED, SQLITE_FULL, SQLITE_IOERR, SQLITE_PROTOCOL})
                ? ErrorKind::transient
            : is_one_of(code, {SQLITE_CANTOPEN, SQLITE_NOTADB, SQLITE_READONLY, SQLITE_PERM}) ? ErrorKind::usage
                                                                                              : ErrorKind::failed,
            message),
      code_(code) {}

bool SqliteError::is_refusal() const {
  return is_one_of(code_, {SQLITE_ERROR, SQLITE_CONSTRAINT, SQLITE_MISMATCH, SQLITE_TOOBIG});
}
bool SqliteError::is_duplicate() const {
  return code_ == SQLITE_CONSTRAINT_UNIQUE || code_ == SQLITE_CONSTRAINT_PRIMARYKEY;
}

Statement::Statement(sqlite3* database, const std::string& sql) : statement_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(database, sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) fail(database);
  statement_.reset(prepared);
}

void Statement::bind(int number, const SqlValue& value) {
  sqlite3_stmt* const to = statement_.get();
  const std::string_view bytes = value ? value->substr(1) : "";
  const char* const end = bytes.data() + bytes.size();
  std::int64_t whole = 0;
  double real = 0;
  int code = SQLITE_OK;
  if (!value) {
    code = sqlite3_bind_null(to, number);
  } else if (value->front() == text_tag) {
    code = sqlite3_bind_text64(to, number, bytes.data(), bytes.size(), SQLITE_STATIC, SQLITE_UTF8);
  } else if (value->front() == blob_tag) {
    code = sqlite3_bind_blob64(to, number, bytes.data(), bytes.size(), SQLITE_STATIC);
  } else if (std::from_chars(bytes.data(), end, whole) == std::from_chars_result{end, std::errc{}}) {
    code = sqlite3_bind_int64(to, number, whole);
  } else {
    std::from_chars(bytes.data(), end, real);
    code = sqlite3_bind_double(to, number, real);
  }
  if (code != SQLITE_OK) fail(sqlite3_db_handle(to));
}

void Statement::visit_row(const SinkTable::RowVisitor& visit) {
  sqlite3_stmt* const from = statement_.get();
  row_bytes_.clear();
  row_.clear();
  for (int i = 0; i < sqlite3_column_count(from); ++i) {
    const int type = sqlite3_column_type(from, i);
    if (type == SQLITE_NULL || type == SQLITE_FLOAT) {
      row_.push_back(type == SQLITE_NULL ? SqlValue() : tagged(sqlite3_column_double(from, i), row_bytes_));
      continue;
    }
    const void* const bytes = type == SQLITE_BLOB ? sqlite3_column_blob(from, i) : sqlite3_column_text(from, i);
    row_.emplace_back(tagged(type == SQLITE_INTEGER ? number_tag
                             : type == SQLITE_TEXT  ? text_tag
                                                    : blob_tag,
                             {static_cast<const char*>(bytes), static_cast<std::size_t>(sqlite3_column_bytes(from, i))},
                             row_bytes_));
  }
  visit(row_);
}

std::size_t Statement::run(std::span<const SqlValue> values, const SinkTable::RowVisitor& visit) {
  sqlite3_stmt* const statement = statement_.get();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> running(statement, sqlite3_reset);
  for (int i = 0; i < sqlite3_bind_parameter_count(statement); ++i) bind(i + 1, values[static_cast<std::size_t>(i)]);
  int code = SQLITE_OK;
  while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
    if (visit) visit_row(visit);
  }
  if (code != SQLITE_DONE) fail(sqlite3_db_handle(statement));
  return static_cast<std::size_t>(sqlite3_changes(sqlite3_db_handle(statement)));
}

// With the write-ahead log, readers and the writer do not wait for each other.
Database::Database(const std::string& path, bool writes) : database_(nullptr, sqlite3_close_v2) {
  std::error_code error;
  const bool is_missing = !writes && !std::filesystem::exists(path, error);
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(
      is_missing ? ":memory:" : path.c_str(), &opened,
      SQLITE_OPEN_NOMUTEX | (writes ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY), nullptr);
  database_.reset(opened);
  try {
    if (code != SQLITE_OK) fail(opened);
    sqlite3_busy_timeout(opened, 3000);
    // A name in double quotes that is no column's would be taken for a text.
    sqlite3_db_config(opened, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    query("SELECT count(*) FROM sqlite_master");
    if (!writes) return;
    for (const char* setting : {"journal_mode = WAL", "synchronous = FULL", "foreign_keys = OFF", "cache_size = -4096",
                                "journal_size_limit = 67108864"})
      query(std::string("PRAGMA ") + setting);
  } catch (const SqliteError& failure) {
    if (failure.kind() != ErrorKind::usage) throw;
    throw Error(ErrorKind::usage, fmt::format("cannot use {} as the sink. {}", path, failure.what()),
                "Name a SQLite file or a new one, in a folder that exists and that this user can write to");
  }
}

Database::Rows Database::query(const std::string& sql, const std::vector<std::string>& parameters) {
  Arena arena;
  std::vector<SqlValue> values;
  values.reserve(parameters.size());
  for (const std::string& text : parameters) values.emplace_back(tagged(text_tag, text, arena));
  Rows rows;
  prepare(sql).run(values, [&](std::span<const SqlValue> cells) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const SqlValue& cell : cells) row.emplace_back(cell ? cell->substr(1) : "");
  });
  return rows;
}

bool Database::is_in_transaction() const { return sqlite3_get_autocommit(database_.get()) == 0; }

}  // namespace detoast::sqlite
