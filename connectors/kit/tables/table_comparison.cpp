#include "connectors/kit/tables/table_comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "connectors/kit/tables/type_fit.h"
#include "processor/base/joined.h"

namespace detoast {
namespace {

class TableComparer {
 public:
  TableComparer(SinkDatabase& database, const TableDescription& table, const TableSchema& schema, const Shape& before,
                const UnsentColumns& unsent, const TableOptions& options)
      : database_(database),
        table_(table),
        then_(table),
        schema_(schema),
        before_(before),
        unsent_(unsent),
        options_(options) {
    result_.shape = shape_after(before, schema);
  }

  TableComparison compare() {
    see_renames_by_hand();
    find_renames();
    for (const KnownColumn& old : before_) find_drop(old);
    for (std::size_t i = 0; i < schema_.columns.size(); ++i) compare_column(i);
    return std::move(result_);
  }

 private:
  bool has(std::string_view name) const { return then_.column(name) != nullptr; }
  bool has_numbers() const { return !schema_.today.columns.empty(); }
  /// False for a topic, which cannot tell a rename, and can bring older events at any time.
  bool tells_changes() const { return has_numbers() || schema_.today.goes_by_names; }
  const std::string& source() const { return schema_.identity->label; }
  std::string sink_label() const { return label_of(table_.name); }

  std::string dropping(const std::string& column) const { return database_.column_drop_sql(table_, column); }
  std::string renaming(const std::string& from, const std::string& to) const {
    return database_.column_renaming_sql(table_, from, to);
  }

  /// Returns true if the options follow it.
  bool add(SchemaStep step) { return options_.follows(result_.steps.emplace_back(std::move(step))); }
  void forget(std::string_view name) {
    std::erase_if(then_.columns, [&](const SinkColumn& column) { return then_.is_same_name(column.name, name); });
  }

  /// Where the source cannot tell a rename: the name that stood in a new column's place, and is no longer in use.
  std::optional<std::string> possible_old_name(std::size_t column) const {
    const bool knows_none = before_.empty() && options_.schema_changes == SchemaChanges::stop;
    if (!knows_none && (tells_changes() || find_named(before_, schema_.columns[column].name) != nullptr))
      return std::nullopt;
    if (column >= (knows_none ? table_.columns.size() : before_.size())) return std::nullopt;
    const std::string& name = knows_none ? table_.columns[column].name : before_[column].name;
    return find_named(result_.shape, name) == nullptr ? std::optional(name) : std::nullopt;
  }

  void see_renames_by_hand() {
    for (std::size_t i = 0; i < schema_.columns.size() && !before_.empty(); ++i) {
      const std::optional<std::string> old = possible_old_name(i);
      if (old && !has(*old) && has(schema_.columns[i].name)) result_.shape[i].number = before_[i].number;
    }
  }

  void find_renames() {
    std::map<std::string, std::string> renames;
    for (const KnownColumn& old : before_) {
      const KnownColumn* const now = find_numbered(result_.shape, old.number);
      if (now == nullptr || then_.is_same_name(now->name, old.name) || !has(old.name)) continue;
      if (!has(now->name) || find_named(before_, now->name) != nullptr) {
        renames.emplace(old.name, now->name);
      } else if (find_named(result_.shape, old.name) == nullptr) {
        result_.needs_rows_again = true;
      }
    }
    if (!renames.empty()) add_renames(renames);
  }

  void add_renames(const std::map<std::string, std::string>& renames) {
    const auto show = [](const auto& rename) { return rename.first + " to " + rename.second; };
    const auto is_missing = [&](const auto& rename) { return !has(rename.second); };
    SchemaStep step{.followed_from = SchemaChanges::all,
                    .blocks = std::ranges::any_of(renames, is_missing),
                    .cause = fmt::format("{} has renamed {}, and {} in the sink has not", source(),
                                         joined(renames, " and ", show), sink_label())};
    const bool is_chain = std::ranges::any_of(renames, [&](const auto& one) { return renames.contains(one.second); });
    std::vector<std::string> second_halves;
    std::vector<SinkColumn> renamed;
    for (const auto& [from, to] : renames) {
      if (has(to) && !renames.contains(to)) step.sql.push_back(dropping(to));
      const std::string between = is_chain ? fmt::format("detoast_renamed_{}", renamed.size()) : to;
      step.sql.push_back(renaming(from, between));
      if (is_chain) second_halves.push_back(renaming(between, to));
      renamed.emplace_back(*then_.column(from)).name = to;
    }
    step.sql.insert(step.sql.end(), second_halves.begin(), second_halves.end());
    const bool blocks = step.blocks;
    if (!add(std::move(step)) && !blocks) return;
    for (const auto& [from, to] : renames) {
      forget(from);
      forget(to);
    }
    then_.columns.insert(then_.columns.end(), renamed.begin(), renamed.end());
  }

  void find_drop(const KnownColumn& old) {
    const SinkColumn* const own = then_.column(old.name);
    const auto is_namesake = [&](const KnownColumn& column) { return then_.is_same_name(column.name, old.name); };
    const auto namesake = std::ranges::find_if(result_.shape, is_namesake);
    if (own == nullptr) return;
    if (namesake != result_.shape.end()) {
      // Another column has taken the name. If it has the same type, the rows that are read again put things right.
      const bool is_new =
          namesake->number != 0 && old.number != 0 && find_numbered(before_, namesake->number) == nullptr;
      if (!is_new || namesake->type == old.type || options_.schema_changes != SchemaChanges::all) return;
    } else if (const std::size_t place = static_cast<std::size_t>(&old - before_.data());
               place < schema_.columns.size() && possible_old_name(place) && !has(schema_.columns[place].name)) {
      return;
    }
    const bool is_required = !own->is_nullable && !own->has_default;
    // A column that the user has left out is not the source's doing.
    const bool is_hidden = schema_.today.columns.contains(old.number) && !find_numbered(result_.shape, old.number);
    if (add({.followed_from = is_hidden ? SchemaChanges::never : SchemaChanges::all,
             .cause = fmt::format("changes of {} no longer have the column {}, whose old values stay in {} in the sink",
                                  source(), old.name, sink_label()),
             .sql = {dropping(old.name)}})) {
      return forget(old.name);
    }
    if (is_required) add(step_to_allow_null(database_, table_, *own));
  }

  /// True if the source knows what the rows got that are older than this column.
  bool knows_older_rows(std::size_t column) const {
    const int number = result_.shape[column].number;
    const auto is_older = [&](const KnownColumn& old) { return old.number < number; };
    return has_numbers() && number > unsent_.highest_number && number == schema_.columns[column].number &&
           !before_.empty() && std::ranges::all_of(before_, is_older) &&
           !(schema_.columns[column].is_masked && schema_.columns[column].older_rows_value);
  }

  void compare_column(std::size_t index) {
    const ColumnSchema& column = schema_.columns[index];
    const KnownColumn* old = find_numbered(before_, result_.shape[index].number);
    if (old == nullptr) old = find_named(before_, column.name);
    std::optional<std::string>& name = result_.names.emplace_back(column.name);
    if (column.is_left_out) return name.reset();
    if (!has(column.name) && old != nullptr && has_numbers()) {
      // The sink was migrated together with the source, and is ahead of the events as the catalog is.
      const auto today = schema_.today.columns.find(old->number);
      if (today == schema_.today.columns.end() && old->number != 0 && column.number == 0) return name.reset();
      if (today != schema_.today.columns.end() && has(today->second) && !find_named(result_.shape, today->second))
        name = today->second;
    }
    const SinkColumn* const own = then_.column(*name);
    if (own == nullptr) return add_column(index);
    SinkColumn altered = *own;
    if (old == nullptr && !before_.empty()) see_new_column(index, altered);
    if (!own->is_generated && !column.is_type_vague) compare_type(index, altered, old);
    const bool is_key = std::ranges::count(schema_.key, index) > 0;
    if (!own->is_nullable && !is_key && column.is_nullable && old != nullptr && !old->is_nullable)
      add(step_to_allow_null(database_, table_, altered));
  }

  /// For one that the sink has already. It leaves `own` as the column will be.
  void see_new_column(std::size_t index, SinkColumn& own) {
    const ColumnSchema& column = schema_.columns[index];
    if (!own.is_generated) {
      const bool lacks_default = column.older_rows_value && column.older_rows_value != own.older_rows_value;
      result_.needs_rows_again |= std::ranges::count(unsent_.former_names, column.name) > 0 ||
                                  (has_numbers() && (!knows_older_rows(index) || lacks_default));
      return;
    }
    if (column.is_generated || !has_numbers() || column.number > unsent_.highest_number) return;
    SinkColumn plain = own;
    plain.is_generated = false;
    if (add({.blocks = true,
             .cause = fmt::format("{} of {} in the sink is generated, and that of {} no longer is", own.name,
                                  sink_label(), source()),
             .sql = database_.alteration_sql(table_, own, plain)})) {
      own = plain;
    }
  }

  void add_column(std::size_t index) {
    const ColumnSchema& column = schema_.columns[index];
    SchemaStep step{.blocks = true,
                    .cause = fmt::format("{} in the sink has no column {}, which changes of {} have", sink_label(),
                                         column.name, source())};
    try {
      step.sql =
          database_.addition_sql(table_, schema_, index, column.is_masked ? std::nullopt : column.older_rows_value);
    } catch (const Refusal&) {
      step.sql = database_.addition_sql(table_, schema_, index, std::nullopt);
      result_.needs_rows_again = true;
    }
    if (const std::optional<std::string> old = possible_old_name(index); old && has(*old)) {
      step.followed_from = SchemaChanges::never;
      step.advice = fmt::format("If the source renamed it, run {}. If not, run {}", renaming(*old, column.name),
                                joined(step.sql, "; "));
    }
    if (add(std::move(step))) result_.needs_rows_again |= !knows_older_rows(index);
  }

  /// It leaves `own` as the column will be.
  void compare_type(std::size_t index, SinkColumn& own, const KnownColumn* old) {
    KnownColumn& known = result_.shape[index];
    SinkColumn wanted = database_.column_for(schema_, index);
    wanted.name = own.name;
    wanted.is_nullable = own.is_nullable;
    const bool takes_all = database_.holds_all(wanted, own);
    const bool is_wider = database_.holds_all(own, wanted);
    const bool has_changed = old != nullptr && old->type != known.type;
    if (takes_all && (is_wider || !has_changed)) return;
    const bool rounds = database_.rounds_silently() && loses_detail(wanted.type, own.type);
    const char* const consequence = rounds      ? "which would round the values"
                                    : takes_all ? "and no longer as that"
                                                : "and may refuse values";
    SchemaStep step{.followed_from = is_wider ? SchemaChanges::add : SchemaChanges::all,
                    .blocks = rounds,
                    .column = takes_all ? "" : own.name,
                    .cause = fmt::format("{} of {} in the sink is {}, {} of {}", own.name, sink_label(), own.type_sql,
                                         consequence, source()),
                    .sql = database_.alteration_sql(table_, own, wanted),
                    .is_hint = !has_changed && !rounds};
    // A type that the user chose for the sink stays, and a topic's older events have older types.
    if (step.is_hint || (!is_wider && (!has_changed || !tells_changes()))) step.followed_from = SchemaChanges::never;
    if (!database_.can_change_type(table_, own)) {
      step.followed_from = SchemaChanges::never;
      step.advice = "The sink cannot alter a column of a key. Drop the table, and start again with --create-tables";
    }
    if (add(std::move(step))) {
      own = std::move(wanted);
    } else if (has_changed && !takes_all) {
      known.type = old->type;
    }
  }

  SinkDatabase& database_;
  const TableDescription& table_;
  /// The table as the steps so far leave it.
  TableDescription then_;
  const TableSchema& schema_;
  const Shape& before_;
  const UnsentColumns& unsent_;
  const TableOptions& options_;
  TableComparison result_;
};

}  // namespace

TableComparison compare_table(SinkDatabase& database, const TableDescription& table, const TableSchema& schema,
                              const Shape& before, const UnsentColumns& unsent, const TableOptions& options) {
  return TableComparer(database, table, schema, before, unsent, options).compare();
}

SchemaStep step_to_allow_null(SinkDatabase& database, const TableDescription& table, const SinkColumn& column) {
  SinkColumn wanted = column;
  wanted.is_nullable = true;
  return {.column = column.name,
          .cause = fmt::format("{} of {} in the sink is NOT NULL, and the source's rows can lack a value there",
                               column.name, label_of(table.name)),
          .sql = database.alteration_sql(table, column, wanted)};
}

}  // namespace detoast
