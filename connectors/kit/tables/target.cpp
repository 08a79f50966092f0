#include "connectors/kit/tables/target.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kit/table_notes.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "processor/base/problems.h"
#include "processor/model/source.h"

namespace detoast {
namespace {

// A topic's partitions can bring earlier shapes for any time.
constexpr std::size_t max_shapes = 16;

Error error_of(const SchemaStep& step) {
  return Error(ErrorKind::usage, step.cause, step.fix()).coded(codes::schema_mismatch);
}

std::optional<Refusal> take_step(SinkDatabase& database, const SchemaStep& step) {
  database.begin();
  try {
    for (const std::string& sql : step.sql) database.alter(sql);
  } catch (const Refusal& refusal) {
    database.roll_back();
    return refusal;
  }
  database.commit({}, true);
  return std::nullopt;
}

void note_unsent(const Shape& before, const Shape& now, const TableSchema& schema, UnsentColumns& unsent) {
  constexpr std::size_t max_former_names = 1600;
  std::vector<std::string>& names = unsent.former_names;
  for (const KnownColumn& column : before) {
    if (std::ranges::count(names, column.name) == 0 && names.size() < max_former_names) names.push_back(column.name);
  }
  std::erase_if(names, [&](const std::string& name) { return find_named(now, name) != nullptr; });
  for (const auto& [number, name] : schema.today.columns) {
    if (schema.today.is_as_streamed && find_named(now, name) == nullptr)
      unsent.highest_number = std::max(unsent.highest_number, number);
  }
}

}  // namespace

std::uint64_t moment_of(const Event& event) {
  return event.source.redelivers ? static_cast<std::uint64_t>(event.commit_time_us) : number(event.lsn);
}

bool follow_step(SinkDatabase& database, const TableOptions& options, SchemaStep& step) {
  if (options.follows(step)) {
    const std::optional<Refusal> refusal = take_step(database, step);
    if (!refusal) {
      log::info("following the source: " + joined(step.sql, "; "));
      return true;
    }
    step.followed_from = SchemaChanges::never;
    step.cause += ". It cannot be changed. " + refusal->cause();
    step.advice = refusal->is_final
                      ? refusal->fix()
                      : fmt::format("{}, or have its owner run {}", refusal->fix(), joined(step.sql, "; "));
  }
  if (step.blocks) throw error_of(step);
  return false;
}

Error missing_table_error(SinkDatabase& database, const QualifiedName& table, const TableSchema& schema) {
  return Error(ErrorKind::usage, fmt::format("the sink has no table {}", label_of(table)),
               "Use --create-tables, name another with --map, or run " +
                   joined(database.creation_sql(table, schema), "; "))
      .coded(codes::schema_mismatch);
}

Target::Target(const TargetParts& parts, Placement placement) : parts_(parts), placement_(std::move(placement)) {
  const std::string_view stored = parts_.transactions.note(note_name(CopyRecord::note_prefix));
  if (!stored.empty()) record_ = CopyRecord::parse(stored);
  if (record_.target != placement_.target)
    record_ = {.source = {placement_.source.schema, placement_.source.name}, .target = placement_.target};
}

bool Target::is_known() const {
  return parts_.plan.reads_topics ? !record_.shapes.empty()
                                  : !parts_.transactions.note(note_name(read_note_prefix)).empty();
}

void Target::save_record() { parts_.transactions.save_note({note_name(CopyRecord::note_prefix), record_.serialize()}); }

void Target::inherit(const CopyRecord& old) {
  record_.table_number = old.table_number;
  record_.shapes = {old.followed_shape()};
  record_.unsent = old.unsent;
  record_.has_missed_changes = old.has_missed_changes;
  save_record();
}

void Target::make_way() { must_start_again_ |= parts_.transactions.make_way_for_change(placement_.target); }

void Target::start_again_if_need_be() {
  if (must_start_again_)
    throw NewPlan(fmt::format("going back to the last commit, now that {} has changed", placement_.source.label));
}

bool Target::is_older(std::uint64_t moment) const {
  return parts_.plan.reads_topics && moment != 0 && moment < record_.moment;
}

void Target::order_rows_again(bool prunes, std::string_view why) {
  const std::string& label = placement_.source.label;
  if (parts_.plan.reads_topics) {
    log::warn(
        fmt::format("{}, and a topic has no events for the older rows of {}. If the source has values for them, "
                    "have Debezium take a snapshot of the table",
                    why, label));
    return;
  }
  const std::string name = note_name(read_note_prefix);
  log::info(fmt::format("{}, so the rows of {} are read again", why, label));
  parts_.transactions.save_note({name, new_reading_order(prunes || orders_pruning(parts_.transactions.note(name)))});
  must_start_again_ = true;
}

void Target::create(const TableSchema& schema) {
  SinkDatabase& database = parts_.database;
  const std::string label = label_of(placement_.target);
  if (!parts_.options.creates_tables) throw missing_table_error(database, placement_.target, schema);
  make_way();
  if (is_known()) order_rows_again(false, label + " is new in the sink");
  record_.shapes.clear();
  record_.unsent = {};
  record_.is_followed = true;
  record_.has_missed_changes = false;
  record_shape(shape_after({}, schema), schema, 0);
  parts_.transactions.commit_whole_ones();

  const SchemaStep step{.sql = database.creation_sql(placement_.target, schema)};
  if (const std::optional<Refusal> refusal = take_step(database, step)) {
    throw Error(ErrorKind::usage, fmt::format("cannot create {} in the sink. {}", label, refusal->cause()),
                fmt::format("{}, or have the owner run {}", refusal->fix(), joined(step.sql, "; ")));
  }
  log::info(fmt::format("created {} in the sink", label));
  has_changed_ = true;
  if (!parts_.plan.definitions) return;
  for (const std::string& column : parts_.plan.definitions->generated_columns(placement_.source)) {
    if (const auto table = database.describe(placement_.target); table && table->column(column) == nullptr) {
      log::warn(
          fmt::format("{} in the sink lacks {}, a generated column that no event has. If you need it, add it "
                      "there with its expression",
                      label, column));
    }
  }
}

std::shared_ptr<const TableDescription> Target::describe_or_create(const TableSchema& schema) {
  parts_.transactions.commit_whole_ones();
  std::shared_ptr<const TableDescription> table = parts_.database.describe(placement_.target);
  if (!table) {
    create(schema);
    table = parts_.database.describe(placement_.target);
  }
  if (!table) {
    throw Error(ErrorKind::usage,
                fmt::format("the sink has no table {}, though it took the statement that creates it",
                            label_of(placement_.target)),
                "Name another with --map");
  }
  parts_.database.check_writable(*table);
  return table;
}

// The numbers of another table's columns mean nothing.
Shape Target::shape_before(const TableSchema& schema) const {
  Shape before = record_.followed_shape();
  if (schema.today.number == 0 || schema.today.number == record_.table_number) return before;
  for (KnownColumn& column : before) column.number = 0;
  return before;
}

TableComparison Target::compare(const TableDescription& table, const TableSchema& schema, const Shape& before) {
  TableComparison comparison = compare_table(parts_.database, table, schema, before, record_.unsent, parts_.options);
  std::vector<SchemaStep>& steps = comparison.steps;
  std::ptrdiff_t first_ones = 0;
  for (SchemaStep& step : parts_.database.own_steps(table, schema)) {
    const auto place = step.comes_first ? steps.begin() + first_ones++ : steps.end();
    steps.insert(place, std::move(step));
  }
  return comparison;
}

const SchemaStep* Target::find_obstacle(const TableComparison& comparison) const {
  const auto found = std::ranges::find_if(
      comparison.steps, [&](const SchemaStep& step) { return step.blocks && !parts_.options.follows(step); });
  return found == comparison.steps.end() ? nullptr : &*found;
}

void Target::record_shape(const Shape& shape, const TableSchema& schema, std::uint64_t moment) {
  note_unsent(record_.followed_shape(), shape, schema, record_.unsent);
  std::vector<Shape>& shapes = record_.shapes;
  if (!record_.is_followed) shapes.pop_back();
  if (!shapes.empty() && has_names_of(shapes.back(), schema) && record_.is_followed) {
    // Two types can be one in the sink. If this transaction is read again, its events of the first must still be known.
    if (shapes.back() != shape && moment != 0 && !parts_.plan.reads_topics) {
      if (moment > record_.moment) shapes.erase(shapes.begin(), shapes.end() - 1);
      if (shapes.size() >= max_shapes) shapes.erase(shapes.begin());
      shapes.push_back(shapes.back());
    }
    if (std::exchange(shapes.back(), shape) != shape) record_.moment = std::max(record_.moment, moment);
  } else {
    const bool is_later = moment == 0 || moment > record_.moment;
    if (shapes.size() > 1 && is_later && !parts_.plan.reads_topics) shapes.erase(shapes.begin(), shapes.end() - 1);
    if (shapes.size() >= max_shapes) shapes.erase(shapes.begin());
    shapes.push_back(shape);
    record_.moment = moment;
    has_changed_ |= shapes.size() > 1;
  }
  record_.is_followed = true;
  if (schema.today.number != 0) record_.table_number = schema.today.number;
  save_record();
}

// It leaves the steps that are not taken. The new shape is stored first, so that a start after a crash knows the events
// of both.
void Target::follow(TableComparison& comparison, const TableSchema& schema, std::uint64_t moment) {
  const auto is_followed = [&](const SchemaStep& step) { return parts_.options.follows(step); };
  const bool alters = std::ranges::any_of(comparison.steps, is_followed);
  const bool reads_again = comparison.needs_rows_again && is_known();
  if (alters || (reads_again && !parts_.plan.reads_topics)) make_way();
  if (reads_again) order_rows_again(false, label_of(placement_.target) + " in the sink has a new column");
  const bool is_news = !is_older(moment);
  if (alters && is_news && !record_.followed_shape().empty()) {
    const Shape before = record_.followed_shape();
    const bool keeps_names = record_.is_followed && has_names_of(before, schema);
    record_shape(comparison.shape, schema, moment);
    if (keeps_names) record_.shapes.insert(record_.shapes.end() - 1, before);
    record_.is_followed = false;
    save_record();
  }
  if (alters) parts_.transactions.commit_whole_ones();
  std::vector<SchemaStep> left;
  for (SchemaStep& step : comparison.steps) {
    if (!follow_step(parts_.database, parts_.options, step)) left.push_back(std::move(step));
  }
  has_changed_ |= left.size() < comparison.steps.size();
  comparison.steps = std::move(left);
  const auto is_warned_of = [](const SchemaStep& step) { return !step.is_hint; };
  for (const SchemaStep& step : comparison.steps) {
    if (is_warned_of(step)) problems::report(codes::schema_mismatch, placement_.source.label, error_of(step).what());
  }
  if (std::ranges::none_of(comparison.steps, is_warned_of))
    problems::resolve(codes::schema_mismatch, placement_.source.label);
  if (is_news) record_shape(comparison.shape, schema, moment);
  if (alters || reads_again) parts_.transactions.commit_whole_ones();
}

// The table has been changed for a later event of the same transaction, or of another partition.
std::optional<OpenTable> Target::open_earlier_shape(const TableSchema& schema, std::uint64_t moment) {
  const std::vector<Shape>& shapes = record_.shapes;
  if (moment == 0 || moment > record_.moment) return std::nullopt;
  const auto find_latest = [&](const auto& fits) {
    return std::find_if(shapes.rbegin(), shapes.rend(), [&](const Shape& shape) { return fits(shape, schema); });
  };
  auto earlier = find_latest(has_names_and_types_of);
  if (earlier == shapes.rend()) earlier = find_latest(has_names_of);
  if (earlier == shapes.rbegin() || earlier == shapes.rend()) return std::nullopt;
  const std::shared_ptr<const TableDescription> table = describe_or_create(schema);
  SinkNames names;
  for (const KnownColumn& column : *earlier) {
    const KnownColumn* now = find_numbered(shapes.back(), column.number);
    if (now != nullptr && table->column(now->name) != nullptr) {
      names.emplace_back(now->name);
    } else {
      now = find_named(shapes.back(), column.name);
      const bool is_taken = now != nullptr && now->number != 0 && column.number != 0 && now->number != column.number;
      names.push_back(is_taken ? std::nullopt : std::optional(column.name));
    }
  }
  OpenTable open(parts_.database, table, schema, names);
  open.last_moment = record_.moment;
  return open;
}

OpenTable Target::bring_to(const TableSchema& schema, std::uint64_t moment) {
  if (schema.has_only_key) {
    const std::vector<std::string> key = schema.key_names();
    return {parts_.database, describe_or_create(schema), schema, {key.begin(), key.end()}};
  }
  if (std::optional<OpenTable> earlier = open_earlier_shape(schema, moment)) return std::move(*earlier);
  std::shared_ptr<const TableDescription> table = describe_or_create(schema);
  TableComparison comparison = compare(*table, schema, is_older(moment) ? Shape() : shape_before(schema));
  if (const SchemaStep* obstacle = find_obstacle(comparison)) throw error_of(*obstacle);
  const std::size_t steps = comparison.steps.size();
  follow(comparison, schema, moment);
  if (comparison.steps.size() < steps) table = describe_or_create(schema);
  OpenTable open(parts_.database, table, schema, comparison.names);
  open.unfollowed = std::move(comparison.steps);
  return open;
}

OpenTable Target::open(const TableSchema& schema, std::uint64_t moment) {
  OpenTable open = bring_to(schema, moment);
  start_again_if_need_be();
  return open;
}

bool Target::can_open(const TableSchema& schema) {
  const TableComparison comparison = compare_table(parts_.database, *describe_or_create(schema), schema,
                                                   shape_before(schema), record_.unsent, parts_.options);
  const SchemaStep* const obstacle = find_obstacle(comparison);
  if (obstacle != nullptr)
    problems::report(codes::schema_mismatch, placement_.source.label, error_of(*obstacle).what());
  return obstacle == nullptr;
}

// The source has yet to start, and so sees any order.
void Target::prepare(const TableSchema& schema) {
  is_known() ? void(can_open(schema)) : void(bring_to(schema, 0));
  if (const std::string doubt = parts_.database.take_doubt(placement_.target, is_known()); !doubt.empty())
    order_rows_again(true, doubt);
  if (std::exchange(record_.has_missed_changes, false)) {
    order_rows_again(true, label_of(placement_.target) + " in the sink has missed changes");
    save_record();
  }
  must_start_again_ = false;
}

void Target::allow_null(const TableDescription& table, const std::string& column) {
  SchemaStep step = step_to_allow_null(parts_.database, table, *table.column(column));
  if (!parts_.options.follows(step))
    throw Refusal("The value is NULL, and the column is NOT NULL", Refusal::Reason::value, column, step.fix());
  make_way();
  step.blocks = true;
  follow_step(parts_.database, parts_.options, step);
  start_again_if_need_be();
}

}  // namespace detoast
