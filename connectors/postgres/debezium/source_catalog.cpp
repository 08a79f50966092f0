#include "connectors/postgres/debezium/source_catalog.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/client/visibility.h"
#include "connectors/postgres/debezium/unmarked_types.h"
#include "connectors/postgres/lookup/source_lookup.h"
#include "processor/base/bytes.h"
#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

constexpr std::chrono::seconds seek_interval{10};

// One row for each table that is asked for. A partitioned table, and one whose types can change, is read anew each
// time.
constexpr const char* digest_sql = R"(
    SELECT c.oid, concat_ws('/', c.oid, c.reltoastrelid, c.relreplident,
             (SELECT string_agg(xmin::text, ',' ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
             (SELECT string_agg(xmin::text, ',' ORDER BY indexrelid) FROM pg_index WHERE indrelid = c.oid)),
           (SELECT concat_ws('/', p.oid, p.xmin, (SELECT r.oid FROM pg_publication_rel r
                                                   WHERE r.prpubid = p.oid AND r.prrelid = c.oid))
              FROM pg_publication p WHERE p.pubname = $3),
           (SELECT pg_current_snapshot()), (SELECT pg_current_wal_insert_lsn())
      FROM unnest($1::name[], $2::name[]) WITH ORDINALITY t(nspname, relname, n) LEFT JOIN pg_namespace s USING (nspname)
      LEFT JOIN pg_class c ON c.relnamespace = s.oid AND c.relname = t.relname AND c.relkind IN ('r', 'p')
     ORDER BY n)";

bool is_row_change(const Event& event) {
  // A tombstone has no table, and neither takes nor hands over a value.
  return event.source.redelivers && (!event.cells.empty() || (event.op == Op::remove && event.lsn != Lsn{})) &&
         event.key;
}

bool needs_stored_values(const Event& event) {
  return event.op == Op::remove ? event.topic.key_change != KeyChange::no
                                : std::ranges::any_of(event.cells, &Cell::is_open);
}

bool digest_tells_all(const CatalogTable& table) {
  return table.holds_rows() &&
         std::ranges::all_of(table.columns, [](const CatalogColumn& column) { return column.type_evidence.empty(); });
}

}  // namespace

SourceCatalog::SourceCatalog(std::shared_ptr<LazyConnection> connection, DecoderOptions options)
    : connection_(std::move(connection)), options_(std::move(options)), finder_(options_.connector.get()) {
  const DebeziumConfig* const connector = options_.connector.get();
  publication_ = connector != nullptr ? connector->publication : default_publication;
  check_database(connection_->get(), connector);
}

bool SourceCatalog::Entry::covers(const Event& event) const {
  if (event.lsn != Lsn{} && event.lsn <= unlocked_at) return true;
  return event.xid && event.lsn <= confirmed_at && is_visible(*event.xid, snapshot);
}

void SourceCatalog::check(std::span<Item> items) {
  try {
    check_once(items);
  } catch (const ServerError&) {
    connection_->close();
    throw;
  }
}

void SourceCatalog::check_once(std::span<Item> items) {
  std::vector<std::pair<Entry*, Event*>> changes;
  for (Item& item : items) {
    if (Entry* const entry = is_row_change(item.event) ? entry_of(item.event) : nullptr)
      changes.emplace_back(entry, &item.event);
  }
  const auto uncovered = [&] {
    Entries entries;
    for (const auto& [entry, event] : changes) {
      if (entry->table.name.empty()) continue;
      if (entry->snapshot.empty() || (needs_stored_values(*event) && !entry->covers(*event))) entries.insert(entry);
    }
    return entries;
  };
  confirm(uncovered());
  confirm_unlocked(uncovered());
  for (const auto& [entry, event] : changes) annotate(*entry, *event);
}

SourceCatalog::Entry* SourceCatalog::entry_of(const Event& event) {
  const std::string_view database = event.table.database;
  if (!database.empty() && database != connection().database()) {
    log::warn_once(fmt::format("events of the database {} are not checked or looked up, since --source is {}", database,
                               connection().database()));
    return nullptr;
  }
  key_.clear();
  for (const std::string_view part : {event.table.id, event.topic.source_table, event.topic.routed_from})
    put_text(key_, part);
  Entry& entry = entries_[key_];
  const auto is_due = [&] { return !entry.sought_at || Clock::now() - *entry.sought_at > seek_interval; };
  if (entry.table.name.empty() && is_due()) seek(entry, event);
  return &entry;
}

void SourceCatalog::seek(Entry& entry, const Event& event) {
  const TableFinder::Table known{std::string(event.table.schema), std::string(event.table.name)};
  const bool is_routed = event.topic.routed_from.empty();
  const std::vector<TableFinder::Table> found =
      known.schema.empty() || known.name.empty()
          ? finder_.find(connection(), is_routed ? event.table.label : event.topic.routed_from, is_routed, known)
          : std::vector{known};
  entry.sought_at = Clock::now();
  if (found.size() == 1) entry.table = found[0];
  if (found.size() < 2 || event.topic.key_names_table) return;
  entry.key_problem = fmt::format(
      "its records do not say whether they are of {} or of {}. Add schema and table to the transform's add.fields",
      found[0].label(), found[1].label());
}

void SourceCatalog::confirm(const Entries& entries) {
  if (entries.empty()) return;
  Names schemas;
  Names names;
  for (const Entry* entry : entries) {
    schemas.push_back(entry->table.schema);
    names.push_back(entry->table.name);
  }
  const Result rows = connection().query(digest_sql, {array_literal(schemas), array_literal(names), publication_});
  int row = 0;
  for (Entry* entry : entries) {
    const std::string digest = rows.string(row, 1) + ' ' + rows.string(row, 2);
    if (digest != entry->digest || (entry->reading && !digest_tells_all(entry->reading->table)))
      read(*entry, rows.oid(row, 0), rows.string(row, 2));
    entry->digest = digest;
    entry->snapshot = rows.text(row, 3);
    entry->confirmed_at = parse_lsn(rows.text(row++, 4));
  }
}

// An event's transaction may have changed the schema too, and can be streamed before other sessions see it. It holds
// the table's exclusive lock until they do. So without that lock, the next reading lacks nothing.
void SourceCatalog::confirm_unlocked(const Entries& entries) {
  if (entries.empty()) return;
  const Result locked = connection().query(R"(
      SELECT relation, pid FROM pg_locks l JOIN pg_database d ON d.oid = l.database AND d.datname = current_database()
       WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock' AND granted)");
  std::vector<std::pair<Entry*, Lsn>> reached;
  for (Entry* entry : entries) {
    for (int i = 0; entry->reading && i < locked.rows(); ++i) {
      if (locked.oid(i, 0) != entry->reading->table.oid) continue;
      throw Error(ErrorKind::transient,
                  fmt::format("the server process {} has locked {}, and may be changing its columns", locked.text(i, 1),
                              entry->table.label()));
    }
    reached.emplace_back(entry, entry->confirmed_at);
  }
  confirm(entries);
  for (const auto& [entry, lsn] : reached) entry->unlocked_at = lsn;
}

void SourceCatalog::read(Entry& entry, Oid oid, const std::string& membership) {
  Connection& sql = connection();
  sql.query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  std::optional<CatalogTable> table = read_table(sql, oid);
  auto reading =
      table ? std::make_unique<DebeziumTableReading>(sql, std::move(*table), publication_, membership) : nullptr;
  sql.query("COMMIT");
  if (reading && entry.reading && reading->fingerprint == entry.reading->fingerprint &&
      reading->table.identity_key == entry.reading->table.identity_key) {
    return;
  }
  entry.reading = std::move(reading);
  entry.keys.clear();
}

void SourceCatalog::annotate(Entry& entry, Event& event) {
  TopicFacts& topic = event.topic;
  if (!entry.key_problem.empty() && entry.table.name.empty()) {
    topic.key_trust = KeyTrust::unreliable;
    topic.key_problem = entry.key_problem;
    return;
  }
  const bool is_from_elsewhere = needs_stored_values(event) && event.lsn > entry.confirmed_at;
  if (!entry.reading || is_from_elsewhere) {
    if (!needs_stored_values(event)) return;
    log::warn_once(fmt::format("{} is not checked against --source or looked up there: {}", event.table.label,
                               entry.table.name.empty()
                                   ? "its records do not name a table of that database. Add schema and table to the "
                                     "transform's add.fields, or give --connector"
                               : !entry.reading ? "that database has no such table"
                                                : "its events are ahead of that server's log"));
    return;
  }
  const CatalogTable& table = entry.reading->table;
  event.table.schema = entry.table.schema;
  event.table.name = entry.table.name;
  topic.catalog = entry.reading.get();

  key_.assign(1, topic.has_declared_key ? 'k' : 'm').append(event.key_columns);
  if (entry.keys.empty()) warn_of_columns(table, event.table.label);
  const auto [known, is_new] = entry.keys.try_emplace(key_);
  if (is_new) {
    Names key = key_column_names(event.key_columns);
    if (key.empty() && options_.connector) key = message_key(table, *options_.connector);
    const KeyVerdict verdict = judge_key(table, key, topic.has_declared_key);
    known->second = {verdict.trust, verdict.problem + ". " + verdict.fix};
  }
  if (known->second.first == KeyTrust::assumed) return;
  topic.key_trust = known->second.first;
  topic.key_problem = known->second.second;
}

void SourceCatalog::warn_of_topic(const std::string& topic) {
  try {
    for (const TableFinder::Table& found : finder_.find(connection(), topic, true, {})) {
      const std::optional<Oid> oid = find_relation(connection(), found.schema, found.name);
      if (const auto table = oid ? read_table(connection(), *oid) : std::nullopt) warn_of_columns(*table, topic);
    }
  } catch (const ServerError&) {
    connection_->close();
    throw;
  }
}

void SourceCatalog::warn_of_columns(const CatalogTable& table, std::string_view label) {
  for (const Caveat& caveat : unmarked_columns(connection(), types_, table, label, options_))
    log::warn_once(caveat.problem + ". " + caveat.fix);
}

}  // namespace detoast::postgres
