#include "connectors/iceberg/sink/iceberg_sink.h"

// Iceberg has no SQL. The statements here are Spark's, for the user to read or run, and the session keeps what each one
// means.

#include <fmt/core.h>

#include "connectors/iceberg/sink/iceberg_table.h"
#include "connectors/iceberg/sink/iceberg_values.h"
#include "connectors/iceberg/sink/new_tables.h"
#include "connectors/iceberg/sink/schema_edit.h"
#include "connectors/iceberg/sink/table_marks.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "processor/model/source.h"

namespace detoast::iceberg {
namespace {

using Statements = std::vector<std::string>;

class IcebergSession final : public SinkDatabase {
 public:
  explicit IcebergSession(const Arguments& arguments)
      : options_(arguments), lake_(options_), progress_(lake_.catalog(), options_.progress_table) {}

  std::string quoted(std::string_view name) const override {
    std::string text = "`";
    for (const char c : name) text.append(c == '`' ? 2 : 1, c);
    return text + '`';
  }
  std::string table_sql(const QualifiedName& table) const override {
    return joined(levels_of(table.schema), ".", [&](const std::string& level) { return quoted(level); }) + '.' +
           quoted(table.name);
  }
  QualifiedName default_name(const QualifiedName& source) const override { return source; }
  QualifiedName read_name(const TablePattern& text) override {
    const bool is_nested = std::ranges::count(text.text(), '.') > 1;
    return is_nested ? table_named(text.text(), "the right side of a --map") : as_written(text, "*");
  }

  std::vector<ProgressRow> read_progress() override {
    return writer_ ? progress_.rows() : LakeWriter::settled(progress_.read(), lake_.catalog());
  }
  void check_progress_rights() override { lake_.catalog().check_writable(); }
  void take_over(const CapturePlan& plan) override {
    writer_.emplace(lake_, progress_, options_, plan);
    if (!plan.reads_topics) warn_of_idle_rules(plan);
  }
  void remove_progress(const std::string& pipeline) override {
    progress_.change([&](std::vector<ProgressRow>& rows) {
      std::erase_if(rows, [&](const ProgressRow& row) { return row.pipeline == pipeline; });
    });
  }
  std::string progress_table() const override { return label_of(options_.progress_table); }

  std::shared_ptr<const TableDescription> describe(const QualifiedName& name) override {
    if (name == options_.progress_table)
      throw Error(ErrorKind::usage, progress_table() + " in the sink is where pipelines keep their positions",
                  "Name another table with --map");
    const std::optional<Table> table = lake_.catalog().load(name);
    return table ? std::make_shared<IcebergDescription>(*table) : nullptr;
  }
  void check_writable(const TableDescription& table) override {
    if (writer_) writer_->check_owner(table.name, IcebergDescription::of(table).metadata);
    if (table.is_history == options_.keeps_history) return;
    const char* const mode = table.is_history ? "history" : "mirror";
    throw Error(ErrorKind::usage, fmt::format("{} in the sink is a {}", label_of(table.name), mode),
                fmt::format("Give --iceberg-mode {}, or name another table with --map", mode));
  }
  std::string take_doubt(const QualifiedName& name, bool is_known) override {
    const std::optional<Table> table = lake_.catalog().load(name);
    return table ? writer_.value().take_doubt(*table, is_known) : "";
  }
  SinkColumn column_for(const TableSchema& schema, std::size_t column) override {
    return column_of(field_for(schema, column, options_));
  }
  bool holds_all(const SinkColumn& from, const SinkColumn& to) const override {
    return holds_every_value(type_of(from), type_of(to));
  }
  bool takes_whole_rows() const override { return true; }

  Statements creation_sql(const QualifiedName& name, const TableSchema& schema) override {
    NewTable table = new_table_for(schema, options_);
    if (writer_) table.properties.insert(writer_->owner().begin(), writer_->owner().end());
    const auto define = [&](const Field& field) {
      return fmt::format("{} {}{}", quoted(field.name), type_sql(field.type), field.is_required ? " NOT NULL" : "");
    };
    const std::string parts = table.spec.fields.empty()
                                  ? ""
                                  : fmt::format(" PARTITIONED BY ({})", partitioning_text(table.spec, table.fields));
    Statements sql{meaning(
        fmt::format("CREATE TABLE {} ({}) USING iceberg{}", table_sql(name), joined(table.fields, ", ", define), parts),
        [=, this] { lake_.catalog().create(name, table); })};
    if (!table.identifier_ids.empty()) sql.push_back(meaning(key_sql(name, schema.key_names()), [] {}));
    return sql;
  }
  // Format version 2 has no defaults. The older rows of a history had no such value.
  Statements addition_sql(const TableDescription& table, const TableSchema& schema, std::size_t column,
                          const std::optional<std::string>& value) override {
    if (value && !table.is_history) throw Refusal("Its rows cannot be given a value");
    const Field field = field_for(schema, column, options_);
    return {editing(table, fmt::format("ADD COLUMN {} {}", quoted(field.name), type_sql(field.type)),
                    [=](SchemaEdit& edit) { edit.add(field); })};
  }
  Statements alteration_sql(const TableDescription& table, const SinkColumn& own, const SinkColumn& wanted) override {
    const std::string start = "ALTER COLUMN " + quoted(own.name);
    if (own.type_sql == wanted.type_sql)
      return {editing(table, start + " DROP NOT NULL", [=](SchemaEdit& edit) { edit.allow_null(own.name); })};
    return {editing(table, start + " TYPE " + wanted.type_sql,
                    [=](SchemaEdit& edit) { edit.change_type(own.name, type_of(wanted)); })};
  }
  std::string column_renaming_sql(const TableDescription& table, const std::string& from,
                                  const std::string& to) override {
    return editing(table, fmt::format("RENAME COLUMN {} TO {}", quoted(from), quoted(to)),
                   [=](SchemaEdit& edit) { edit.rename(from, to); });
  }
  std::string column_drop_sql(const TableDescription& table, const std::string& column) override {
    return editing(table, "DROP COLUMN " + quoted(column), [=](SchemaEdit& edit) { edit.drop(column); });
  }
  bool can_rename_tables() const override { return lake_.catalog().can_rename(); }
  Statements renaming_sql(const QualifiedName& from, const QualifiedName& to) override {
    return {meaning(fmt::format("ALTER TABLE {} RENAME TO {}", table_sql(from), table_sql(to)),
                    [=, this] { lake_.catalog().rename(from, to); })};
  }
  std::string drop_sql(const QualifiedName& name) override {
    return meaning(SinkDatabase::drop_sql(name), [=, this] {
      if (const std::optional<Table> table = lake_.catalog().load(name)) writer_.value().forget(table->metadata.uuid);
      lake_.catalog().drop(name);
    });
  }
  std::string key_index_sql(const TableDescription& table, const Statements& key) override {
    return key_sql(table.name, key);
  }
  Statements emptying_sql(std::span<const TableDescription* const> tables) override {
    Statements sql;
    for (const TableDescription* table : tables) sql.push_back(emptying_statement(*table));
    return sql;
  }
  std::vector<SchemaStep> own_steps(const TableDescription& table, const TableSchema& schema) override {
    warn_of_other_partitions(IcebergDescription::of(table), schema);
    std::vector<SchemaStep> steps;
    for (std::size_t i = 0; i < schema.columns.size(); ++i) {
      const SinkColumn* const own = table.column(schema.columns[i].name);
      if (own == nullptr || own->type_sql == "string" || !options_.is_string_column(schema, i)) continue;
      steps.push_back({.column = own->name,
                       .cause = fmt::format("{} of {} in the sink is {}, and --string-columns names it", own->name,
                                            label_of(table.name), own->type_sql),
                       .sql = alteration_sql(table, *own, column_for(schema, i))});
    }
    return steps;
  }
  void check_new_table(const QualifiedName& name, const TableSchema& schema) override { creation_sql(name, schema); }
  std::unique_ptr<SinkTable> open(std::shared_ptr<const TableDescription> table, RowLayout layout) override {
    return std::make_unique<IcebergTable>(std::move(table), std::move(layout), lake_, writer_ ? &*writer_ : nullptr,
                                          refusal_);
  }

  void begin() override { set_savepoint(); }
  void set_savepoint() override { writer_.value().changes().set_savepoint(); }
  void roll_back_to_savepoint() override { writer_.value().changes().roll_back_to_savepoint(); }
  void roll_back() override {
    edit_.reset();
    writer_.value().changes().roll_back();
  }
  // The rows and the notes from before it must not come again after it.
  void alter(const std::string& sql) override {
    writer_.value().commit();
    lake_.forget_tables();
    meanings_.at(sql)();
  }
  std::optional<Refusal> finish() override { return std::exchange(refusal_, std::nullopt); }
  void commit(const Notes& notes, bool /*is_open*/) override {
    if (std::optional<SchemaEdit> edit = std::exchange(edit_, std::nullopt); edit && !edit->commit(lake_.catalog()))
      throw NewPlan(
          "another writer has changed a table in the sink that was being altered; going back to the last commit");
    writer_.value().accept(notes);
  }
  bool make_durable(bool is_urgent) override {
    if (is_urgent || writer_.value().is_due()) writer_.value().commit();
    return !writer_.value().has_news();
  }
  void leave() override {
    if (writer_.value().has_failed()) return;
    roll_back();
    writer_.value().commit();
  }

 private:
  std::string meaning(std::string sql, std::function<void()> action) {
    meanings_[sql] = std::move(action);
    return sql;
  }
  std::string editing(const TableDescription& table, const std::string& action,
                      const std::function<void(SchemaEdit&)>& change) {
    return meaning(fmt::format("ALTER TABLE {} {}", table_sql(table.name), action),
                   [=, this, name = table.name, uuid = IcebergDescription::of(table).metadata.uuid] {
                     change(edit_ ? *edit_ : edit_.emplace(lake_.load(name, uuid), options_.limits));
                   });
  }
  std::string key_sql(const QualifiedName& table, const Statements& key) const {
    return fmt::format("ALTER TABLE {} SET IDENTIFIER FIELDS {}", table_sql(table),
                       joined(key, ", ", [&](const std::string& column) { return quoted(column); }));
  }

  void warn_of_other_partitions(const IcebergDescription& table, const TableSchema& schema) const {
    const PartitionRule* const rule = options_.partitioning_of(schema);
    const TableMetadata& metadata = table.metadata;
    const auto is_same = [&](const PartitionRule::Part& part, const PartitionField& own) {
      const Field* const field = metadata.field(part.column);
      return field != nullptr && field->id == own.source_id && part.transform == own.transform;
    };
    if (rule != nullptr && !std::ranges::equal(rule->parts, metadata.spec(metadata.default_spec_id).fields, is_same))
      log::warn_once(
          fmt::format("--partition-by has no effect on {} in the sink, which exists already", label_of(table.name)));
  }
  void warn_of_idle_rules(const CapturePlan& plan) const {
    std::set<const PartitionRule*> used;
    std::vector<KnownTable> known;
    for (const PlannedTable& table : plan.tables) {
      used.insert(options_.partitioning_of(table.schema()));
      known.push_back({.label = table.identity.label});
      for (const ColumnSchema& column : table.columns) known.back().columns.push_back(column.name);
    }
    for (const PartitionRule& rule : options_.partition_rules) {
      if (!used.contains(&rule))
        log::warn_once(
            fmt::format("--partition-by with {} has no effect, since it fits no table", rule.parts.front().column));
    }
    for (const std::string& problem : options_.string_columns.unmatched(known, "that is captured"))
      log::warn_once(problem);
  }

  LakeOptions options_;
  Lake lake_;
  ProgressTable progress_;
  /// Absent unless it has taken over.
  std::optional<LakeWriter> writer_;
  std::map<std::string, std::function<void()>> meanings_;
  std::optional<SchemaEdit> edit_;
  std::optional<Refusal> refusal_;
};

std::unique_ptr<SinkDatabase> open_sink_database(const Arguments& arguments, TableDialect::Access /*access*/,
                                                 const StopFlag& /*stop*/) {
  return std::make_unique<IcebergSession>(arguments);
}

}  // namespace

const TableDialect& table_dialect() {
  static const TableDialect dialect{open_sink_database, [](const Error& /*error*/) { return std::optional<Error>(); },
                                    SchemaChanges::add, false};
  return dialect;
}

}  // namespace detoast::iceberg
