#pragma once

#include <memory>
#include <utility>

#include "connectors/kit/tables/open_table.h"
#include "connectors/kit/tables/sink_transactions.h"

namespace detoast {

/// Where an event stands among its table's schema changes; zero for a row that was read, which is never behind one.
std::uint64_t moment_of(const Event& event);

/// What the targets of one session share.
struct TargetParts {
  SinkDatabase& database;
  SinkTransactions& transactions;
  const TableOptions& options;
  const CapturePlan& plan;
};

/// The sink's copy of one source table. It keeps the table in step with the schemas that it is shown, as far as
/// --schema-changes allows. Where the events have to be read again for that, its functions throw NewPlan.
class Target {
 public:
  Target(const TargetParts& parts, Placement placement);

  const Placement& placement() const { return placement_; }
  /// True if rows of this table have gone to this sink before.
  bool is_known() const;
  /// True once after the table has changed, so that what open() gave is outdated.
  bool take_change() { return std::exchange(has_changed_, false); }

  /// At the start. The schema is today's, and so can be ahead of the events that come next.
  void prepare(const TableSchema& schema);
  /// Throws ErrorKind::usage, with the statement that is needed, unless the table can take such rows.
  OpenTable open(const TableSchema& schema, std::uint64_t moment);
  /// For a schema that no row has yet: warns of what open() would throw. Returns true if there is nothing.
  bool can_open(const TableSchema& schema);
  /// For a NULL that the table would refuse. Throws Refusal unless that change is followed.
  void allow_null(const TableDescription& table, const std::string& column);
  /// Takes the place of a table that the source has renamed to this one.
  void inherit(const CopyRecord& old);

 private:
  std::string note_name(std::string_view prefix) const { return std::string(prefix) + placement_.source.id; }
  std::shared_ptr<const TableDescription> describe_or_create(const TableSchema& schema);
  void create(const TableSchema& schema);
  std::optional<OpenTable> open_earlier_shape(const TableSchema& schema, std::uint64_t moment);
  Shape shape_before(const TableSchema& schema) const;
  TableComparison compare(const TableDescription& table, const TableSchema& schema, const Shape& before);
  const SchemaStep* find_obstacle(const TableComparison& comparison) const;
  void follow(TableComparison& comparison, const TableSchema& schema, std::uint64_t moment);
  void record_shape(const Shape& shape, const TableSchema& schema, std::uint64_t moment);
  void order_rows_again(bool prunes, std::string_view why);
  void make_way();
  void start_again_if_need_be();
  bool is_older(std::uint64_t moment) const;
  OpenTable bring_to(const TableSchema& schema, std::uint64_t moment);
  void save_record();

  TargetParts parts_;
  Placement placement_;
  CopyRecord record_;
  bool has_changed_ = false;
  /// Writes were undone, or the source has an order to see.
  bool must_start_again_ = false;
};

/// Takes a step in a transaction of its own, if the options follow it. Otherwise, and if the sink refuses it, this
/// returns false, or throws if the step blocks.
bool follow_step(SinkDatabase& database, const TableOptions& options, SchemaStep& step);
/// For a table that the sink lacks, and that may not be created.
Error missing_table_error(SinkDatabase& database, const QualifiedName& table, const TableSchema& schema);

}  // namespace detoast
