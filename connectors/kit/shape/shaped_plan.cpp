#include "connectors/kit/shape/shaped_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/debezium/encode/event_drafts.h"
#include "formats/outbox/eventuate_encoder.h"

namespace detoast {
namespace {

void note_keys(const PlannedTable& table, const EventOptions& options, std::vector<Caveat>& caveats) {
  const TableSchema schema = table.schema();
  const TableShape shape(schema, options);
  for (std::size_t i = 0; i < shape.columns.size(); ++i) {
    const TableShape::Column& column = shape.columns[i];
    const std::string name = fmt::format("{} of {}", schema.columns[i].name, table.identity.label);
    if (column.is_key && (column.is_left_out || column.mask != nullptr)) {
      caveats.push_back({name + " is in a key, so it is hidden in rows but stays in the clear in keys and in the state",
                         "To hide it there too, give the table a key without it"});
    }
    if (std::ranges::count(shape.message_key, i) > 0 && std::ranges::count(schema.key, i) == 0 &&
        !table.has_whole_old_rows) {
      caveats.push_back({name + " is in the message key but not in the replica identity, so the keys of deletes lack "
                                "its value, as Debezium's do",
                         "Set the table's REPLICA IDENTITY to FULL, or to an index that has that column"});
    }
  }
}

}  // namespace

bool is_outbox(const TableSchema& table, const CaptureSettings& settings) {
  if (settings.eventuate) check_eventuate_table(table, settings.eventuate->table);
  return settings.eventuate || outbox_columns(table, settings.events);
}

CapturePlan shape_plan(CapturePlan plan, const CaptureSettings& settings) {
  const EventOptions& options = settings.events;
  plan.topic_rules = settings.topic_rules;
  plan.is_for_eventuate = settings.eventuate.has_value();
  for (PlannedTable& table : plan.tables) {
    const TableSchema schema = table.schema();
    const TableShape shape(schema, options);
    if (settings.is_for_tables && shape.hides_key) {
      throw Error(ErrorKind::usage,
                  fmt::format("a key column of {} is masked or left out, and the sink needs it", table.identity.label),
                  "Leave that column as it is");
    }
    table.is_outbox = is_outbox(schema, settings);
    table.topic = table.is_outbox ? "" : routed_topic(schema, options);
    table.has_own_topic = table.topic == options.topic_of(table.identity.table_name());
    table.columns.clear();
    for (std::size_t i = 0; i < schema.columns.size(); ++i) {
      if (shape.columns[i].is_left_out) continue;
      table.columns.push_back(schema.columns[i]);
      table.columns.back().is_masked = shape.columns[i].mask != nullptr;
    }
  }
  return plan;
}

std::vector<Caveat> shape_caveats(const CapturePlan& plan, const CaptureSettings& settings) {
  std::vector<Caveat> caveats;
  const auto check = [&](const ColumnMatcher& choice) {
    const auto has_it = [&](const PlannedTable& table) {
      return std::ranges::any_of(
          table.columns, [&](const ColumnSchema& column) { return choice.matches(table.identity.label, column.name); });
    };
    if (!choice.origin.empty() && std::ranges::none_of(plan.tables, has_it))
      caveats.push_back({choice.origin + " matches no column of a captured table", "Check its spelling"});
  };
  const ColumnShaping& columns = settings.events.columns;
  for (const auto* list : {&columns.excluded, &columns.expected, &columns.message_key})
    std::ranges::for_each(*list, check);
  for (const ColumnShaping::Mask& mask : columns.masks) check(mask.columns);
  for (const auto& entry : settings.snapshot.queries) {
    if (std::ranges::none_of(plan.tables,
                             [&](const PlannedTable& table) { return table.identity.label == entry.first; }))
      caveats.push_back(
          {fmt::format("there is a snapshot query for {}, which is not captured", entry.first), "Check its spelling"});
  }
  for (const PlannedTable& table : plan.tables) note_keys(table, settings.events, caveats);
  return caveats;
}

}  // namespace detoast
