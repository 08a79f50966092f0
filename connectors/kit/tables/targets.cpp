#include "connectors/kit/tables/targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <set>

#include "connectors/kit/table_notes.h"
#include "processor/base/codes.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "processor/base/problems.h"
#include "processor/base/task.h"

namespace detoast {
namespace {

/// What a schema remembers. A topic's schemas outlast a session, so no two sessions share a stamp.
struct Remembered {
  std::uint64_t stamp = 0;
  OpenTable* open = nullptr;
};

constexpr char remembering = 0;

std::uint64_t new_stamp() {
  static std::atomic<std::uint64_t> last;
  return ++last;
}

std::string signature_of(const TableSchema& schema) {
  std::string signature = schema.key_columns + (schema.has_only_key ? 'k' : schema.is_key_deferrable ? '1' : '0');
  for (const KnownColumn& column : shape_after({}, schema)) {
    put_text(signature, column.name);
    put_text(signature, column.type);
  }
  return signature;
}

}  // namespace

void check_findable(const PlannedTable& table) {
  if ((!table.key.empty() && !table.is_key_deferrable) || table.has_whole_old_rows) return;
  throw Error(ErrorKind::usage,
              fmt::format("{} has no key, and its changes lack the old row, so a table sink cannot find its rows",
                          table.identity.label),
              "Give it a primary key or REPLICA IDENTITY FULL, or leave it out with --exclude-table");
}

Targets::Entry& Targets::add(const TableIdentity& source, QualifiedName name) {
  return entries_.try_emplace(source.id, Target(parts_, {source, std::move(name)})).first->second;
}

Targets::Entry& Targets::entry_of(const TableIdentity& source) {
  if (const auto found = entries_.find(source.id); found != entries_.end()) return found->second;
  return add(source, names_.place({{source.schema, source.name}}, false).front());
}

void Targets::prepare() {
  stamp_ = new_stamp();
  if (parts_.plan.reads_topics) return;
  const std::vector<PlannedTable>& tables = parts_.plan.tables;
  std::vector<QualifiedName> sources;
  for (const PlannedTable& table : tables) {
    check_findable(table);
    sources.push_back({table.identity.schema, table.identity.name});
  }
  const std::vector<QualifiedName> names = names_.place(sources, true);
  std::set<std::string_view> planned;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    planned.insert(tables[i].identity.id);
    if (!tables[i].is_parked) add(tables[i].identity, names[i]);
  }
  adopt();
  for (const auto& [name, bytes] : Notes(parts_.transactions.stored().notes)) {
    if (!name.starts_with(CopyRecord::note_prefix) || bytes.empty()) continue;
    if (!planned.contains(std::string_view(name).substr(CopyRecord::note_prefix.size())))
      follow_vanished(CopyRecord::parse(bytes), name);
  }
  bool has_changed = false;
  Task task({TaskState::Kind::setup, "the sink's tables"});
  parts_.transactions.commit_whole_ones();
  parts_.database.foresee(names);
  for (std::size_t i = 0; i < tables.size(); task.set(++i, tables.size())) {
    if (tables[i].is_parked) continue;
    Target& target = entry_of(tables[i].identity).target;
    about_table(tables[i].identity.label, [&] { target.prepare(tables[i].schema()); });
    has_changed |= target.take_change();
  }
  parts_.database.foresee({});
  has_changed ? adopt() : parts_.transactions.commit_whole_ones();
}

// For a table that was copied, and is not in the plan.
void Targets::follow_vanished(const CopyRecord& record, const std::string& note_name) {
  SinkDatabase& database = parts_.database;
  const std::vector<PlannedTable>& tables = parts_.plan.tables;
  const auto successor =
      std::ranges::find(tables, record.table_number, [](const auto& one) { return one.today.number; });
  const auto has_its_place = [&](const auto& entry) { return entry.second.target.placement().target == record.target; };
  const bool is_taken = std::ranges::any_of(entries_, has_its_place);
  // Whatever table gets its name later must not be mixed with its rows.
  CopyRecord left = record;
  left.has_missed_changes = true;
  if (successor == tables.end() && !is_taken && parts_.plan.definitions->has_table(record.table_number))
    return parts_.transactions.save_note({note_name, left.serialize()});
  Target* const heir = successor == tables.end() ? nullptr : &entry_of(successor->identity).target;
  const bool can_inherit = heir != nullptr && !heir->is_known();
  if (can_inherit && heir->placement().target == record.target) heir->inherit(record);
  if (!is_taken && database.describe(record.target)) {
    const bool is_moved = can_inherit && database.can_rename_tables() && !database.describe(heir->placement().target);
    SchemaStep step{.followed_from = SchemaChanges::all,
                    .cause = fmt::format("{} was {}, and {} in the sink keeps its old rows", label_of(record.source),
                                         heir != nullptr ? "renamed to " + successor->identity.label : "dropped",
                                         label_of(record.target)),
                    .sql = is_moved ? database.renaming_sql(record.target, heir->placement().target)
                                    : std::vector{database.drop_sql(record.target)}};
    parts_.transactions.commit_whole_ones();
    if (!follow_step(database, parts_.options, step)) {
      problems::report(codes::schema_mismatch, label_of(record.source), step.cause + ". " + step.fix());
      return parts_.transactions.save_note({note_name, left.serialize()});
    }
    if (is_moved) heir->inherit(record);
  }
  parts_.transactions.save_note({note_name, {}});
}

void Targets::adopt() {
  std::vector<Placement> placements;
  placements.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) placements.push_back(entry.target.placement());
  parts_.transactions.commit_whole_ones();
  for (const auto& [name, bytes] : parts_.database.adopt(placements, parts_.plan, parts_.transactions.stored().notes))
    parts_.transactions.save_note({name, bytes});
  parts_.transactions.commit_whole_ones();
}

void Targets::close_all(Entry& entry) {
  for (auto& [signature, open] : entry.open) closed_.push_back(std::move(open));
  entry.open.clear();
  stamp_ = new_stamp();
}

OpenTable& Targets::open(const Event& event) {
  const std::uint64_t moment = moment_of(event);
  if (queue_.empty()) closed_.clear();
  auto& remembered = event.schema->attached<Remembered>(&remembering, [] { return Remembered(); });
  if (remembered.stamp == stamp_ && moment <= remembered.open->last_moment && !remembered.open->table->is_worn())
    return *remembered.open;
  OpenTable& open = open_anew(*event.schema, moment);
  remembered = {stamp_, &open};
  return open;
}

OpenTable& Targets::open_anew(const TableSchema& schema, std::uint64_t moment) {
  Entry& entry = entry_of(*schema.identity);
  const std::string signature = signature_of(schema);
  if (const auto found = entry.open.find(signature); found != entry.open.end()) {
    OpenTable& open = *found->second;
    if (moment <= open.last_moment && !open.table->is_worn()) return open;
    close_all(entry);
  }
  if (parts_.plan.reads_topics && entry.open.empty()) adopt();
  auto open = std::make_unique<OpenTable>(entry.target.open(schema, moment));
  if (entry.target.take_change()) close_all(entry);
  if (entry.last_schema && &schema != &*entry.last_schema) entry.last_schema.emplace(schema).attachments.clear();
  return *(entry.open[signature] = std::move(open));
}

void Targets::announce(const Event& event) {
  const TableSchema& schema = *event.schema;
  const TableIdentity& source = *schema.identity;
  Entry& entry = entry_of(source);
  if (schema.today.schema != source.schema || schema.today.name != source.name) {
    const QualifiedName now{schema.today.schema, schema.today.name};
    const QualifiedName& target = entry.target.placement().target;
    const std::string advice =
        parts_.database.can_rename_tables()
            ? "Before that, run " +
                  joined(parts_.database.renaming_sql(target, names_.place({now}, false).front()), "; ")
            : "It is then copied anew under its new name";
    log::warn_once(fmt::format("{} was renamed to {}. Its changes go on to {} in the sink until the next start. {}",
                               source.label, label_of(now), label_of(target), advice));
  }
  close_all(entry);
  entry.last_schema.emplace(schema).attachments.clear();
  entry.is_shared.reset();
  adopt();
  if (entry.target.can_open(schema)) open_anew(schema, 0);
}

void Targets::allow_null(const Event& event, const OpenTable& open, std::size_t column) {
  Entry& entry = entry_of(*event.schema->identity);
  entry.target.allow_null(*open.table->description, open.table->layout.columns[column].name);
  close_all(entry);
}

std::shared_ptr<const TableDescription> Targets::describe(const TableIdentity& source) {
  parts_.transactions.commit_whole_ones();
  return parts_.database.describe(entry_of(source).target.placement().target);
}

SinkTable& Targets::last_opened(const TableIdentity& source) {
  return *open_anew(entry_of(source).last_schema.value(), 0).table;
}

bool Targets::may_prune(const TableIdentity& source) {
  if (parts_.options.keeps_extra_rows) {
    log::info(fmt::format("no rows of {} are removed from the sink, since --keep-extra-rows is given", source.label));
    return false;
  }
  Entry& entry = entry_of(source);
  if (!entry.is_shared) entry.is_shared = is_shared(source, entry.target.placement().target);
  return !*entry.is_shared;
}

bool Targets::is_shared(const TableIdentity& source, const QualifiedName& target) {
  parts_.transactions.commit_whole_ones();
  const std::vector<ProgressRow> rows = parts_.database.read_progress();
  for (const ProgressRow& row : rows) {
    if (row.pipeline == parts_.plan.pipeline) continue;
    const auto is_record = [&](const ProgressRow& other) {
      return other.pipeline == row.pipeline && other.name.starts_with(CopyRecord::note_prefix);
    };
    // A pipeline of 0.1.0 does not say where its tables go.
    const bool may_share =
        row.name == std::string(read_note_prefix) + source.id && std::ranges::none_of(rows, is_record);
    if (!may_share && !(is_record(row) && CopyRecord::parse(row.value).target == target)) continue;
    log::warn_once(fmt::format(
        "the pipeline {} writes to {} in the sink too, so rows that {} does not have stay there. If that pipeline is "
        "gone, delete its rows from {}, and run detoast backfill --prune",
        row.pipeline, label_of(target), source.label, parts_.database.progress_table()));
    return true;
  }
  return false;
}

}  // namespace detoast
