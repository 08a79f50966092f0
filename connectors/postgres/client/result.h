#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct pg_result;

namespace detoast::postgres {

enum class Oid : std::uint32_t {};
inline std::string to_string(Oid oid) { return std::to_string(static_cast<std::uint32_t>(oid)); }

/// Rows in text form. Views live as long as the result.
class Result {
 public:
  explicit Result(pg_result* result);

  int rows() const;
  /// Of an INSERT, an UPDATE or a DELETE.
  std::uint64_t changed_rows() const;
  int columns() const;
  bool is_null(int row, int column) const;
  /// Empty for NULL.
  std::string_view text(int row, int column) const;
  std::string string(int row, int column) const { return std::string(text(row, column)); }
  /// Zero for NULL.
  std::int64_t integer(int row, int column) const;
  Oid oid(int row, int column) const { return Oid{static_cast<std::uint32_t>(integer(row, column))}; }
  bool flag(int row, int column) const { return text(row, column) == "t"; }
  Oid type(int column) const;
  std::string_view name(int column) const;
  std::size_t size_bytes() const;
  pg_result* get() const { return result_.get(); }

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

}  // namespace detoast::postgres
