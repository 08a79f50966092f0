#include "connectors/mysql/debezium/source_database.h"

#include <fmt/core.h>

#include <chrono>
#include <map>
#include <set>

#include "connectors/mysql/catalog/definitions.h"
#include "connectors/mysql/debezium/message_key.h"
#include "connectors/mysql/debezium/table_reading.h"
#include "connectors/mysql/debezium/topic_lookup.h"
#include "processor/base/log.h"

namespace detoast::mysql {
namespace {

/// A topic's values are read by their Connect schemas, or by the sink's types.
class TopicDefinitions final : public SourceDefinitions {
 public:
  explicit TopicDefinitions(std::shared_ptr<SourceDefinitions> source) : source_(std::move(source)) {}

  bool has_table(std::uint32_t number) override { return source_->has_table(number); }
  std::vector<UniqueIndex> unique_indexes(const TableIdentity& table) override {
    return source_->unique_indexes(table);
  }
  std::map<std::string, ColumnType, std::less<>> column_types(const TableIdentity& /*table*/) override { return {}; }
  std::vector<std::string> generated_columns(const TableIdentity& /*table*/) override { return {}; }

 private:
  std::shared_ptr<SourceDefinitions> source_;
};

/// A batch costs two small queries for each table that has a marker in it.
class MysqlDatabase final : public SourceDatabase, Catalog {
 public:
  MysqlDatabase(const std::string& url, const DecoderOptions& options, const StopFlag& stop)
      : address_(url), connector_(options.connector), stop_(stop), lookup_(address_, connector_.get(), stop) {
    sql();
  }

  Catalog& catalog() override { return *this; }
  Lookup& lookup() override { return lookup_; }
  std::shared_ptr<SourceDefinitions> definitions() override {
    return std::make_shared<TopicDefinitions>(open_definitions(address_, stop_));
  }
  // Every type that can be withheld has a marker.
  void warn_of_topic(const std::string& /*topic*/) override {}

  std::vector<KnownTable> known_tables() override {
    std::map<std::string, std::vector<std::string>> columns;
    for (const auto& row : on_source([&] {
           return sql().query("SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME FROM information_schema.COLUMNS");
         }))
      columns[row.at(0) + '.' + row.at(1)].push_back(row.at(2));
    std::vector<KnownTable> known;
    known.reserve(columns.size());
    for (const auto& [label, names] : columns) known.push_back(as_known_table(label, names, connector_.get()));
    return known;
  }

 private:
  /// The source's side of the events that name their table alike.
  struct Entry {
    /// Empty if it cannot be told which table it is.
    TopicSourceTable table;
    std::chrono::steady_clock::time_point next_search;
    /// Null if there is no such table.
    std::unique_ptr<DebeziumTableReading> reading;
    /// Changes whenever a new reading would differ.
    Connection::Rows digest;
    /// By the key's columns, with a flag for --key before them.
    std::map<std::string, KeyVerdict> keys;
  };

  Connection& sql() {
    if (sql_) return *sql_;
    Connection made = Server::connect_to(address_, stop_);
    const Server server(address_, made, stop_);
    check_fit_for_debezium(server);
    if (server.setting("read_only") == "ON")
      throw Error(ErrorKind::usage, "the source is read-only, as a replica is, which can be behind the topics",
                  "Point --source at the primary");
    return sql_.emplace(std::move(made));
  }

  void check(std::span<Item> items) override {
    try {
      on_source([&] { check_once(items); });
    } catch (const Error&) {
      sql_.reset();
      throw;
    }
  }

  void check_once(std::span<Item> items) {
    std::vector<std::pair<Entry*, Event*>> changes;
    std::set<Entry*> due;
    for (Item& item : items) {
      Event& event = item.event;
      const bool is_handed_over = event.op == Op::remove && event.topic.key_change == KeyChange::yes;
      if (!event.key || (event.cells.empty() && !is_handed_over)) continue;
      Entry* const entry = changes.emplace_back(&entry_of(event), &event).first;
      if (entry->digest.empty() || is_handed_over || std::ranges::any_of(event.cells, &Cell::is_open))
        due.insert(entry);
    }
    for (Entry* entry : due) confirm(*entry);
    for (const auto& [entry, event] : changes) annotate(*entry, *event);
  }

  Entry& entry_of(const Event& event) {
    std::string name;
    for (const std::string_view part : {event.table.id, event.topic.source_table, event.topic.routed_from})
      put_text(name, part);
    Entry& entry = entries_[name];
    const auto now = std::chrono::steady_clock::now();
    if (!entry.table.name.empty() || now < entry.next_search) return entry;
    entry.next_search = now + std::chrono::seconds(10);
    std::vector<TopicSourceTable> found{{std::string(event.table.schema), std::string(event.table.name)}};
    if (const TopicSourceTable known = found[0]; known.schema.empty() || known.name.empty()) {
      found.clear();
      for (const QualifiedName& table : list_tables(sql())) found.push_back({table.schema, table.name});
      const bool is_routed = event.topic.routed_from.empty();
      found = tables_on_topic(found, connector_.get(), is_routed ? event.table.label : event.topic.routed_from,
                              is_routed, known);
    }
    if (found.size() == 1) entry.table = found[0];
    return entry;
  }

  // A schema change is visible before any later change of its table can be made.
  void confirm(Entry& entry) {
    if (entry.table.name.empty()) return;
    Connection::Rows digest =
        sql().query("SELECT COALESCE(MAX(UNIX_TIMESTAMP(CREATE_TIME)), 0) FROM information_schema.TABLES WHERE " +
                    naming({entry.table.schema, entry.table.name}));
    std::ranges::move(sql().query("SELECT COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE, COLLATION_NAME, COLUMN_KEY FROM "
                                  "information_schema.COLUMNS WHERE " +
                                  naming({entry.table.schema, entry.table.name}) + " ORDER BY ORDINAL_POSITION"),
                      std::back_inserter(digest));
    if (digest == entry.digest) return;
    std::optional<TableDefinition> table = read_table(sql(), {entry.table.schema, entry.table.name});
    entry.reading = table ? std::make_unique<DebeziumTableReading>(entry.table.label(), std::move(*table),
                                                                   std::stoll(digest[0][0]), Server::now_us(sql()))
                          : nullptr;
    entry.digest = std::move(digest);
    entry.keys.clear();
  }

  static void annotate(Entry& entry, Event& event) {
    if (!entry.reading || !event.source.shares_lsns) {
      if (std::ranges::none_of(event.cells, &Cell::is_open)) return;
      return log::warn_once(fmt::format(
          "{} is not checked against --source or looked up there: {}", event.table.label,
          !event.source.shares_lsns ? "its records do not say that they are from MySQL. Give --connector"
          : entry.table.name.empty()
              ? "its records do not name one table of that server. Add db and table to the transform's add.fields"
              : "that server has no such table"));
    }
    TopicFacts& topic = event.topic;
    event.table.schema = entry.table.schema;
    event.table.name = entry.table.name;
    topic.catalog = entry.reading.get();
    const auto [known, is_new] =
        entry.keys.try_emplace(std::string(1, topic.has_declared_key ? 'k' : 'm').append(event.key_columns));
    KeyVerdict& verdict = known->second;
    if (is_new) {
      verdict = judge_key(entry.reading->table, entry.table.label(), key_column_names(event.key_columns),
                          topic.has_declared_key);
      verdict.problem += ". " + verdict.fix;
    }
    if (verdict.trust == KeyTrust::assumed || topic.is_op_guessed) return;
    topic.key_trust = verdict.trust;
    topic.key_problem = verdict.problem;
  }

  const Address address_;
  std::shared_ptr<const DebeziumConfig> connector_;
  const StopFlag& stop_;
  std::optional<Connection> sql_;
  TopicLookup lookup_;
  std::map<std::string, Entry> entries_;
};

}  // namespace

std::unique_ptr<SourceDatabase> open_database(const std::string& url, const DecoderOptions& options,
                                              const StopFlag& stop) {
  return on_source([&] { return std::make_unique<MysqlDatabase>(url, options, stop); });
}

}  // namespace detoast::mysql
