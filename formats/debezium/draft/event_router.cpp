#include "formats/debezium/draft/event_router.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/log.h"

namespace detoast {
namespace {

/// Makes the message of one kind of row.
class OutboxRouting {
 public:
  OutboxRouting(const EventRouter& router, Draft& draft, Part row)
      : router_(router), draft_(draft), row_(std::move(row)) {
    if (router.replaces_nulls) row_.replace_nulls();
  }

  OutboxColumns find_columns() const {
    OutboxColumns columns{index_of(router_.id, "table.field.event.id"), index_of(router_.route, "route.by.field"),
                          index_of(router_.payload, "table.field.event.payload")};
    index_of(router_.key, "table.field.event.key");
    if (!router_.timestamp.empty()) columns.timestamp = index_of(router_.timestamp, "table.field.event.timestamp");
    for (const EventRouter::Placement& placement : present_placements()) {
      const std::size_t index = index_of(placement.column, "table.fields.additional.placement");
      if (placement.place == Place::partition) columns.partition = index;
    }
    if (row_.field(router_.payload)->schema.kind == ConnectSchema::Kind::string) columns.expansion = router_.expansion;
    return columns;
  }

  void route(const OutboxRow& row) {
    const Fact expanded = [](const Occasion& at) -> FactValue { return JsonText{at.expanded_payload}; };
    const Part payload =
        row.payload_schema ? Part::of_fact(*row.payload_schema, expanded) : *row_.field(router_.payload);
    const std::string& row_name = row_.schema.name;
    const std::size_t last_word = row_name.rfind('.') + 1;
    Part envelope =
        Part::structure({.name = row_name.substr(0, last_word) + row.route + '.' + row_name.substr(last_word)},
                        {payload.as("payload")});
    draft_.headers.push_back(row_.field(router_.id)->as("id"));
    for (const auto& [column, place, name] : present_placements()) {
      if (place == Place::header) draft_.headers.push_back(row_.field(column)->as(name));
      if (place == Place::envelope) envelope.fields.push_back(row_.field(column)->as(name));
    }
    draft_.key = *row_.field(router_.key);
    draft_.value = std::ranges::count(router_.placements, Place::envelope, &EventRouter::Placement::place) > 0
                       ? envelope
                       : payload;
    if (row.has_empty_payload && router_.empty_payload_is_tombstone) draft_.value.reset();
    draft_.topic = row.route;
    router_.routing(draft_);
    check_destination(draft_.topic);
  }

 private:
  using Place = EventRouter::Placement::Place;

  std::vector<EventRouter::Placement> present_placements() const {
    std::vector<EventRouter::Placement> present = router_.placements;
    std::erase_if(present,
                  [&](const auto& one) { return !router_.needs_placed_columns && row_.field(one.column) == nullptr; });
    return present;
  }

  std::size_t index_of(const std::string& column, const char* setting) const {
    if (const Part* const part = row_.field(column); part != nullptr && part->slot) return part->slot->column;
    throw Error(
        ErrorKind::usage, fmt::format("the outbox {} has no column {}", draft_.topic, column),
        fmt::format("Name the right one in {}.{}, or with --outbox-setting {}=COLUMN. If this table is no outbox, "
                    "leave it out, or give the transform a predicate",
                    router_.name, setting, setting));
  }

  const EventRouter& router_;
  Draft& draft_;
  Part row_;
};

}  // namespace

bool EventRouter::operator()(Draft& draft) const {
  if (!draft.value || draft.value->is_null) return false;
  if (!draft.is_envelope()) return true;
  const Part* const row = draft.value->field("after");
  const Part* const op = draft.value->field("op");
  if (row == nullptr || row->is_null || op == nullptr) return false;
  if (op->json == R"("u")") {
    const std::string cause = fmt::format("a row of the outbox {} was updated", draft.topic);
    if (stops_at_update) throw Error(ErrorKind::input, cause, "To skip updates, set table.op.invalid.behavior to warn");
    log::warn_once(cause + ". Only inserts are messages, so updates are skipped");
    return false;
  }
  OutboxRouting row_routing(*this, draft, *row);
  draft.outbox = row_routing.find_columns();
  if (draft.outbox_row != nullptr) row_routing.route(*draft.outbox_row);
  return draft.outbox_row != nullptr;
}

}  // namespace detoast
