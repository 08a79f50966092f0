#pragma once

#include <map>

#include "connectors/kit/tables/open_table.h"
#include "connectors/kit/verify/source_rows.h"

namespace detoast {

/// One key, as the source and then the sink had it.
struct RowState {
  enum class Kind : std::uint8_t { equal, different, missing, extra };

  bool operator==(const RowState&) const = default;

  Kind kind = Kind::equal;
  /// That of the source's row; empty if there is none.
  std::string version;
  /// Which of the compared columns differ.
  std::vector<std::size_t> columns;
};

using RowStates = std::map<std::string, RowState, std::less<>>;

/// Is the same for two tables only if they have the same rows, in any order.
struct RowsDigest {
  bool operator==(const RowsDigest&) const = default;

  std::uint64_t rows = 0;
  std::uint64_t sum = 0;
};

/// A source's table and its copy. It compares the values in the form that the sink stores them in, a page at a time.
class TablePair {
 public:
  using OnRows = std::function<void(std::size_t rows)>;

  TablePair(SourceTable& source, OpenTable& sink) : source_(source), sink_(sink) {}

  /// These two go through the table, and add the rows that are not equal. They return false at its end.
  bool find_extra(std::vector<std::string>& place, RowStates& found);
  bool find_different(std::vector<std::string>& place, RowStates& found, const OnRows& on_rows);
  /// Compares these keys again, and leaves out those that are equal.
  RowStates compare(const RowStates& keys);
  /// The versions that the source has now; a key without a row has none.
  std::map<std::string, std::string, std::less<>> versions(const RowStates& keys);

  /// For a table without a key.
  RowsDigest source_digest();
  RowsDigest sink_digest();

  /// As an event has it, for a row of the source.
  std::string key_of(std::span<const SqlValue> row) const;
  /// Calls `take` with the keys, some at a time.
  static void in_pages(const RowStates& keys, const std::function<void(const SourceTable::Keys&)>& take);

 private:
  void add(std::span<const SqlValue> row, std::string_view version);
  void add_absent(std::string_view key);
  void to_read_forms();
  void compare_page(RowStates& found);
  bool is_page_full() const;
  void clear_page();

  struct PageRow {
    std::string key;
    RowState state;
  };

  SourceTable& source_;
  OpenTable& sink_;
  std::vector<PageRow> page_;
  /// For each compared column, its stored form in each row of the page.
  std::vector<std::vector<SqlValue>> columns_;
  Arena arena_;
};

}  // namespace detoast
