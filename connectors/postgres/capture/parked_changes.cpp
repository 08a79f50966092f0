#include "connectors/postgres/capture/parked_changes.h"

#include <fmt/core.h>

#include "connectors/kit/backfill/read_rows.h"
#include "connectors/postgres/capture/table_scan.h"
#include "formats/json/json_index.h"
#include "processor/base/codes.h"
#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

// A start holds all notes in memory.
constexpr std::size_t max_removals = 100'000;

std::string removal_prefix(const std::string& table_id) { return std::string(parked_note_prefix) + table_id + '\0'; }

// No event with such a key can have reached the sink.
bool has_bad_byte(std::string_view key) {
  for (ByteReader parts(key, "a row's key"); !parts.empty();) {
    if (!is_utf8(parts.text())) return true;
  }
  return false;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> removals_in(const Notes& notes, const std::string& table_id) {
  const std::string prefix = removal_prefix(table_id);
  std::vector<std::pair<std::string, std::string>> removals;
  for (auto note = notes.lower_bound(prefix); note != notes.end() && note->first.starts_with(prefix); ++note)
    removals.emplace_back(*note);
  return removals;
}

void add_parked_notes(const CapturedTable& table, bool is_parked, Batch& batch) {
  const std::string_view name = batch.arena().copy(std::string(parked_note_prefix) + table.identity.id);
  for (const bool is_for_sink : {true, false}) batch.add({name, is_parked ? "1" : "", is_for_sink}, false);
}

Item& note_removal(CapturedTable& table, std::string_view key, std::string_view key_columns, Batch& batch) {
  if (++table.removal_count > max_removals) {
    throw Error(
        ErrorKind::failed,
        fmt::format("more than {} rows of the parked table {} were deleted, and no more can be kept for the sink",
                    max_removals, table.identity.label),
        "Nothing is lost. Mend what it was parked for, and start again")
        .coded(codes::table_parked);
  }
  Arena& arena = batch.arena();
  return batch.add(
      {arena.copy(removal_prefix(table.identity.id).append(key)), arena.copy("1" + std::string(key_columns))}, true);
}

bool ParkedRemovals::read(Batch& batch) {
  while (table_ < tables_.size() && !tables_[table_].was_parked) ++table_;
  if (table_ == tables_.size()) return false;
  CapturedTable& table = tables_[table_];
  if (removal_ == 0 && !table.removals.empty()) {
    std::optional<CatalogTable> found = read_table(sql_, table.planned_oid);
    if (!found) throw Error(ErrorKind::transient, "a table was dropped while capture was starting");
    Types types;
    layout_ = std::make_unique<TableLayout>(TableScan(sql_, types, std::move(*found), table.identity, options_).layout);
  }
  for (; removal_ < table.removals.size() && !batch.is_full(); ++removal_) add_next(table, batch);
  if (removal_ < table.removals.size()) return true;
  add_parked_notes(table, false, batch);
  // After a crash they would otherwise be sent again, behind newer changes that the sink has.
  batch.wants_commit = true;
  ++table_;
  removal_ = 0;
  return true;
}

void ParkedRemovals::add_next(CapturedTable& table, Batch& batch) {
  const auto& [name, bytes] = table.removals[removal_];
  const std::string_view key = std::string_view(name).substr(removal_prefix(table.identity.id).size());
  const std::int64_t now_us = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  if (key.empty()) {
    Event& event = batch.add().event;
    layout_->describe(event);
    event.op = Op::truncate;
    event.capture = {.lsn = position_};
    event.commit_time_us = now_us;
  } else if (bytes.substr(1) == layout_->key_columns) {
    if (!has_bad_byte(key)) add_removal(*layout_, key, {.lsn = position_}, batch).commit_time_us = now_us;
  } else {
    log::warn_once(fmt::format("{} has another key now, so the sink gets no deletes for the rows that went while it "
                               "was parked. Remove those from it by hand",
                               table.identity.label),
                   {codes::values_may_differ, table.identity.label});
  }
  batch.add({name}, false);
}

}  // namespace detoast::postgres
