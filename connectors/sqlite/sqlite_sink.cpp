#include "connectors/sqlite/sqlite_sink.h"

#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "connectors/kit/writable_path.h"
#include "connectors/sqlite/sqlite_table.h"
#include "connectors/sqlite/sqlite_values.h"
#include "processor/base/joined.h"
#include "processor/base/quoted.h"
#include "processor/base/random_token.h"

namespace detoast::sqlite {
namespace {

using Statements = std::vector<std::string>;

constexpr const char* progress_name = "detoast_progress";
constexpr std::string_view token_name = "writer";

// SQLAlchemy's users write sqlite:///copy.db for a file in the working folder, and nobody means one in the root.
std::string path_in(const std::string& url) {
  std::string path = url.substr(url.find("://") + 3);
  if (path.starts_with("/./") || path.starts_with("/../") || path.rfind('/') == 0) path.erase(0, 1);
  const bool has_parameters = path.find('?') != std::string::npos;
  if (path.empty() || path.ends_with('/') || has_parameters)
    throw Error(ErrorKind::usage,
                has_parameters ? "the URL of a SQLite file takes no parameters" : "--sink names no file",
                "Write it as sqlite:///PATH, such as sqlite:///var/lib/copy.db");
  return std::filesystem::absolute(path).lexically_normal();
}

bool takes_any_value(const SinkColumn& column) { return affinity_of(column.type_sql) <= Affinity::text; }

class SqliteSession final : public SinkDatabase {
 public:
  SqliteSession(std::string path, bool writes) : path_(std::move(path)), database_(path_, writes) {}

  std::string quoted(std::string_view name) const override { return in_double_quotes(name); }
  std::string table_sql(const QualifiedName& table) const override { return in_double_quotes(table.name); }
  QualifiedName default_name(const QualifiedName& source) const override { return {{}, source.name}; }
  QualifiedName read_name(const TablePattern& text) override {
    QualifiedName name = as_written(text, {});
    if (name.schema.empty()) return name;
    throw Error(ErrorKind::usage, fmt::format("--map names {}, and SQLite has no schemas", text.text()),
                "Give it a table's name alone, such as sales_* to put sales_ before each name");
  }
  bool ignores_case_of_tables() const override { return true; }

  std::vector<ProgressRow> read_progress() override {
    std::vector<ProgressRow> rows;
    if (!describe({{}, progress_name})) return rows;
    for (const std::vector<std::string>& row :
         database_.query("SELECT pipeline, name, format, value FROM detoast_progress"))
      rows.push_back({row[0], row[1], std::stoll(row[2]), row[3]});
    return rows;
  }
  void check_progress_rights() override { detoast::check_writable(path_); }

  // Each transaction looks for this writer's token, which any later writer replaces.
  void take_over(const CapturePlan& plan) override {
    pipeline_ = plan.pipeline;
    const std::string token = random_token();
    begin();
    database_.query(
        "CREATE TABLE IF NOT EXISTS detoast_progress (pipeline TEXT, name BLOB, format INTEGER NOT NULL, "
        "value BLOB NOT NULL, PRIMARY KEY (pipeline, name))");
    commit({{std::string(token_name), token}}, true);
    token_ = token;
  }
  void remove_progress(const std::string& pipeline) override {
    database_.query("DELETE FROM detoast_progress WHERE pipeline = ?1", {pipeline});
  }
  std::string progress_table() const override { return progress_name; }

  std::shared_ptr<const TableDescription> describe(const QualifiedName& table) override {
    return describe_sink_table(database_, table);
  }
  void check_writable(const TableDescription& /*table*/) override {}
  SinkColumn column_for(const TableSchema& schema, std::size_t column) override {
    return created_column(schema.columns[column]);
  }
  bool holds_all(const SinkColumn& from, const SinkColumn& to) const override {
    return takes_any_value(to) || !takes_any_value(from);
  }

  Statements creation_sql(const QualifiedName& table, const TableSchema& schema) override {
    const auto define = [](const ColumnSchema& column) {
      return in_double_quotes(column.name) + ' ' + created_column(column).type_sql;
    };
    const std::string key = joined(schema.key_names(), ", ", in_double_quotes);
    Statements sql{fmt::format("CREATE TABLE {} ({}{})", table_sql(table), joined(schema.columns, ", ", define),
                               schema.has_unique_key() ? fmt::format(", PRIMARY KEY ({})", key) : "")};
    if (!key.empty() && schema.is_key_deferrable)
      sql.push_back(
          fmt::format("CREATE INDEX {} ON {} ({})", in_double_quotes(table.name + " key"), table_sql(table), key));
    return sql;
  }

  Statements addition_sql(const TableDescription& table, const TableSchema& schema, std::size_t column,
                          const std::optional<std::string>& value) override {
    const SinkColumn made = created_column(schema.columns[column]);
    std::string sql = fmt::format("ALTER TABLE {} ADD COLUMN {} {}", table_sql(table.name), in_double_quotes(made.name),
                                  made.type_sql);
    Arena arena;
    if (value)
      sql += " DEFAULT " + literal(stored_value(made, affinity_of(made.type_sql), schema.columns[column].type,
                                                *schema.values, *value, arena));
    return {sql};
  }

  bool can_change_type(const TableDescription& table, const SinkColumn& own) const override {
    return std::ranges::none_of(table.unique_keys, [&](const auto& key) { return std::ranges::count(key, own.name); });
  }
  // SQLite cannot alter a column, so another takes its place. That fails for one that is in a key or an index.
  Statements alteration_sql(const TableDescription& table, const SinkColumn& own, const SinkColumn& wanted) override {
    const std::string name = table_sql(table.name);
    const std::string column = in_double_quotes(own.name);
    return {fmt::format("ALTER TABLE {} ADD COLUMN detoast_altered {}", name, wanted.type_sql),
            fmt::format("UPDATE {} SET detoast_altered = {}", name, column),
            fmt::format("ALTER TABLE {} DROP COLUMN {}", name, column),
            fmt::format("ALTER TABLE {} RENAME COLUMN detoast_altered TO {}", name, column)};
  }
  Statements renaming_sql(const QualifiedName& from, const QualifiedName& to) override {
    return {fmt::format("ALTER TABLE {} RENAME TO {}", table_sql(from), table_sql(to))};
  }
  std::string key_index_sql(const TableDescription& table, const std::vector<std::string>& key) override {
    const auto part = [](const std::string& name) { return in_double_quotes(name) + " COLLATE BINARY"; };
    return fmt::format("CREATE UNIQUE INDEX {} ON {} ({})", in_double_quotes(table.name.name + ' ' + joined(key, " ")),
                       table_sql(table.name), joined(key, ", ", part));
  }
  std::unique_ptr<SinkTable> open(std::shared_ptr<const TableDescription> table, RowLayout layout) override {
    return std::make_unique<SqliteTable>(std::move(table), std::move(layout), database_, refusal_);
  }

  void begin() override {
    database_.query("BEGIN IMMEDIATE");
    if (token_.empty()) return;
    const Database::Rows token =
        database_.query("SELECT value FROM detoast_progress WHERE pipeline = ?1 AND name = CAST(?2 AS BLOB)",
                        {pipeline_, std::string(token_name)});
    if (token.empty() || token[0][0] != token_)
      throw Error(ErrorKind::transient, "another process has taken over the sink");
  }
  // A write that is refused leaves nothing behind, and none is tried twice.
  void set_savepoint() override {}
  void roll_back_to_savepoint() override {}
  void roll_back() override { database_.query("ROLLBACK"); }
  void alter(const std::string& sql) override {
    try {
      database_.query(sql);
    } catch (const SqliteError& error) {
      if (!error.is_refusal()) throw;
      throw Refusal(error.what(), Refusal::Reason::value, {},
                    "Drop the table in the sink and start again, which creates and fills it");
    }
  }
  std::optional<Refusal> finish() override { return std::exchange(refusal_, std::nullopt); }

  void commit(const Notes& notes, bool is_open) override {
    if (!is_open) begin();
    Arena arena;
    for (const auto& [name, bytes] : notes) {
      const std::array<SqlValue, 3> values{tagged(text_tag, pipeline_, arena), tagged(blob_tag, name, arena),
                                           tagged(blob_tag, bytes, arena)};
      database_
          .prepare(bytes.empty()
                       ? "DELETE FROM detoast_progress WHERE pipeline = ?1 AND name = ?2"
                       : fmt::format("REPLACE INTO detoast_progress VALUES (?1, ?2, {}, ?3)", progress_format))
          .run(values);
    }
    database_.query("COMMIT");
  }

 private:
  std::string path_;
  Database database_;
  std::optional<Refusal> refusal_;
  std::string pipeline_;
  /// Empty unless it has taken over.
  std::string token_;
};

std::unique_ptr<SinkDatabase> open_sink_database(const Arguments& arguments, TableDialect::Access access,
                                                 const StopFlag& /*stop*/) {
  return std::make_unique<SqliteSession>(path_in(arguments.text("sink")), access == TableDialect::Access::write);
}

std::optional<Error> explain_sink_error(const Error& error) {
  if (dynamic_cast<const SqliteError*>(&error) == nullptr) return std::nullopt;
  return error.reworded(error.kind(), fmt::format("the sink: {}", error.what()));
}

}  // namespace

const TableDialect& table_dialect() {
  static const TableDialect dialect{open_sink_database, explain_sink_error, SchemaChanges::add};
  return dialect;
}

}  // namespace detoast::sqlite
