#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace detoast {

/// True if the user's `name` is the table's label or a dotted suffix of it: "orders" and "public.orders" both name
/// "shop.public.orders".
bool names_table(std::string_view name, std::string_view label);
/// Each * stands for any text.
bool fits_pattern(std::string_view pattern, std::string_view text);
/// For `state forget`, where too much costs misses, and too little wrong values. So case and quotes do not count, and
/// `name` may be a pattern. An empty one names all.
bool may_name_table(std::string_view name, std::string_view label);

/// The values of an option of the form [TABLE:]COL,COL. A name with a comma or a colon is written in double quotes.
class ColumnRules {
 public:
  ColumnRules() = default;
  /// `option` is for error messages.
  ColumnRules(std::string_view option, const std::vector<std::string>& values);

  bool empty() const { return rules_.empty(); }
  /// The columns of the rules that name the table or, if none does, of those that name no table.
  std::vector<std::string> most_specific(std::string_view label) const;
  /// The table names that the rules give.
  std::vector<std::string> tables() const;
  /// The columns of all rules that apply to the table.
  std::vector<std::string> all(std::string_view label) const;

 private:
  struct Rule {
    std::string table;
    std::vector<std::string> columns;
  };

  std::vector<std::string> collect(std::string_view label, bool named, bool unnamed) const;

  std::vector<Rule> rules_;
};

/// A comma-separated list of names, as in flags. Names with a comma or a double quote are quoted as in CSV.
void append_listed_name(std::string& list, std::string_view name);
std::vector<std::string> split_names(std::string_view list);

}  // namespace detoast
