#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "processor/model/name_pattern.h"
#include "processor/model/table_pattern.h"

namespace detoast {

/// A table's names: its label, and another where a topic's name stands in for that.
struct TableLabels {
  std::string_view label;
  std::string_view other;
};

/// A table that rules may apply to.
struct KnownTable {
  std::string label;
  std::string other_label;
  std::vector<std::string> columns;
  /// Its events have a topic prefix before the label, which is not known.
  bool lacks_prefix = false;
};

/// The values of an option of the form [TABLE:]COL,COL. TABLE is a TablePattern, and each COL a NamePattern. A name
/// with a comma or a colon is written in double quotes.
class ColumnRules {
 public:
  using Columns = std::vector<NamePattern>;

  ColumnRules() = default;
  /// `option` is for messages.
  ColumnRules(std::string_view option, const std::vector<std::string>& values);

  bool empty() const { return rules_.empty(); }

  /// The columns of the rules that name the table, of those that name no table, and of both.
  Columns naming(TableLabels table) const;
  Columns general() const;
  Columns all(TableLabels table) const;
  /// Those of every rule.
  Columns named_columns() const;

  /// A message for each table and column of the rules that matches none of `tables`. `where` ends it, as in "in the
  /// sink".
  std::vector<std::string> unmatched(const std::vector<KnownTable>& tables, std::string_view where) const;

 private:
  struct Rule {
    bool names(TableLabels labels) const;

    std::optional<TablePattern> table;
    Columns columns;
  };

  std::string option_;
  std::vector<Rule> rules_;
};

/// For each of `names`, whether one of the patterns selects it.
std::vector<bool> select_columns(const ColumnRules::Columns& patterns, const std::vector<std::string_view>& names);

/// A comma-separated list of names, as in flags. Names with a comma or a double quote are quoted as in CSV.
void append_listed_name(std::string& list, std::string_view name);
std::vector<std::string> split_names(std::string_view list);

}  // namespace detoast
