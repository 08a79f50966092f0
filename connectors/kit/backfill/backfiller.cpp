#include "connectors/kit/backfill/backfiller.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "detoast/error.h"
#include "processor/base/codes.h"
#include "processor/base/counted.h"
#include "processor/base/log.h"
#include "processor/base/problems.h"

namespace detoast {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t first_rows = 256;
constexpr std::size_t most_rows = 32'768;
constexpr std::size_t keys_in_a_page = 8192;
constexpr std::size_t max_wanted_bytes = std::size_t{4} << 20U;
// An empty batch has the loop commit. That is not worth it for a chunk or a watermark that is about to come.
constexpr milliseconds short_wait{20};
constexpr milliseconds max_pause{1000};
constexpr std::chrono::seconds pause_after_failure{30};

bool withholds(const Event& event) { return std::ranges::count(event.cells, Presence::withheld, &Cell::presence) > 0; }

bool has_work(const BackfilledTable* table) { return table->backfill.is_pending() || table->backfill.wants_look; }

bool wants(const Backfill& backfill, ChunkKind kind) {
  if (backfill.wants_look) return kind == ChunkKind::look;
  if (kind == ChunkKind::keys) return !backfill.wanted().empty();
  return backfill.scan && kind == (backfill.scan->pruned_to ? ChunkKind::prune : ChunkKind::range);
}

void end_pruning(BackfilledTable& table) {
  table.backfill.scan.value().pruned_to.reset();
  if (const std::uint64_t rows = std::exchange(table.pruned_rows, 0); rows > 0)
    log::info(
        fmt::format("removed {} from the sink that {} does not have", counted(rows, "row"), table.identity.label));
}

// An event that withholds nothing delivers its row itself.
void read_again(BackfilledTable& table, Chunk& chunk, const Event& event) {
  if (!chunk.drop_rows(event) || !withholds(event)) return;
  table.backfill.want(event.key.value(), table.backfill.is_silent());
  chunk.keys.erase(std::string(*event.key));
}

void start_over(BackfilledTable& table, std::string_view why) {
  log::warn(fmt::format("{}, so the backfill of {} reads all of its rows", why, table.identity.label));
  table.backfill.start_scan(table.backfill.scan && table.backfill.scan->is_initial, table.backfill.is_silent());
}

}  // namespace

Backfiller::Backfiller(ChunkSource& source, BackfillOptions options) : source_(source), options_(std::move(options)) {}

void Backfiller::reconsider(BackfilledTable& table) {
  std::erase_if(readings_, [&](const Reading& reading) { return reading.table == &table; });
  drop_window(table);
  if (std::ranges::count(active_, &table) == 0 && has_work(&table)) active_.push_back(&table);
  not_before_ = {};
}

bool Backfiller::takes_turn(Batch& batch, bool within_transaction, milliseconds wait) {
  release();
  if (!leaving_.empty()) {
    add_rows(batch);
    return true;
  }
  if (windows_.empty() && readings_.empty()) start_reading(true);
  if (readings_.empty()) return false;
  const Clock::time_point deadline = Clock::now() + std::max(wait, short_wait);
  for (const Reading& reading : readings_) {
    if (reading.answer.wait_until(deadline) != std::future_status::ready) return true;
  }
  for (Reading& reading : std::exchange(readings_, {})) {
    take_answer(reading);
    reading.table->add_backfill_notes(batch, within_transaction);
  }
  return !batch.empty();
}

milliseconds Backfiller::patience(milliseconds wait) const {
  if (!windows_.empty()) return std::max(wait, short_wait);
  const auto left = std::chrono::ceil<milliseconds>(not_before_ - Clock::now());
  return active_.empty() || left.count() <= 0 ? wait : std::min(wait, left);
}

// Keys and ranges take turns, so that neither starves the other.
void Backfiller::start_reading(bool may_ask_sink) {
  std::erase_if(active_, std::not_fn(has_work));
  const Clock::time_point now = Clock::now();
  if (active_.empty() || now < not_before_) return;
  const auto wanting = [&](ChunkKind kind) {
    return [now, kind](const BackfilledTable* table) {
      return now >= table->backfill.not_before && wants(table->backfill, kind);
    };
  };
  const auto kind_for = [](bool by_key) { return by_key ? ChunkKind::keys : ChunkKind::range; };
  if (!may_ask_sink && std::ranges::any_of(active_, wanting(ChunkKind::prune))) return;
  if (std::ranges::any_of(active_, wanting(kind_for(!has_read_keys_)))) has_read_keys_ = !has_read_keys_;
  const std::size_t readers = source_.open_readers(active_.size());
  for (const ChunkKind kind :
       {ChunkKind::look, ChunkKind::prune, kind_for(has_read_keys_), kind_for(!has_read_keys_)}) {
    for (BackfilledTable* table : active_) {
      if (readings_.size() == readers) return;
      if (wanting(kind)(table) && std::ranges::count(readings_, table, &Reading::table) == 0)
        start_reading(*table, kind);
    }
  }
}

void Backfiller::start_reading(BackfilledTable& table, ChunkKind kind) {
  Backfill& backfill = table.backfill;
  ChunkOrder order{kind, kind == ChunkKind::look ? "" : backfill.signature};
  order.max_rows = max_rows_.try_emplace(&table, first_rows).first->second;
  if (backfill.rows_per_s > 0) order.max_rows = std::clamp<std::size_t>(backfill.rows_per_s / 10, 1, order.max_rows);
  KeyPage page;
  if (kind == ChunkKind::prune) {
    page = options_.read_sink_keys(table.identity, backfill.scan.value().pruned_to.value(), keys_in_a_page);
    if (page.keys.empty()) return end_pruning(table);
    order.sink_keys = std::move(page.keys);
  }
  order.scan = backfill.scan.value_or(Backfill::Scan{});
  for (auto key = backfill.wanted().begin();
       kind == ChunkKind::keys && key != backfill.wanted().end() && order.keys.size() < order.max_rows; ++key) {
    order.keys.insert(*key);
  }
  readings_.push_back({&table,
                       std::async(std::launch::async, source_.prepare_read(table, std::move(order), readings_.size())),
                       std::move(page.place)});
}

void Backfiller::take_answer(Reading& reading) {
  BackfilledTable& table = *reading.table;
  ChunkAnswer answer{};
  try {
    answer = reading.answer.get();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::failed) throw;
    const std::string cause = fmt::format("the backfill cannot read {}: {}", table.identity.label, error.what());
    if (options_.fails_if_unreadable)
      throw Error(ErrorKind::failed, cause, "Mend that, or run detoast backfill --cancel");
    log::warn(fmt::format("{}; trying again in {} s", cause, pause_after_failure.count()));
    table.backfill.not_before = Clock::now() + pause_after_failure;
    return;
  }
  if (answer.chunk) answer.chunk->next_place = std::move(reading.next_place);
  if (answer.chunk && (answer.chunk->kind == ChunkKind::range || answer.chunk->kind == ChunkKind::keys)) {
    const std::size_t row_bytes = answer.chunk->size_bytes() / std::max<std::size_t>(answer.chunk->rows(), 1);
    std::size_t& max_rows = max_rows_.at(&table);
    max_rows =
        std::clamp<std::size_t>(options_.chunk_bytes * 3 / 4 / (row_bytes + 1), 1, std::min(most_rows, max_rows * 8));
  }
  if (answer.kind == ChunkAnswer::Kind::read) return accept(table, std::move(answer.chunk));
  if (answer.kind == ChunkAnswer::Kind::too_large) return;
  if (answer.kind == ChunkAnswer::Kind::unseen || answer.kind == ChunkAnswer::Kind::busy) {
    pause();
    if (pause_ < max_pause) return;
    return log::warn_once(
        fmt::format("the backfill of {} is waiting for {}", table.identity.label,
                    answer.kind == ChunkAnswer::Kind::busy
                        ? "a lock on it"
                        : "a commit that is not visible yet, as while a synchronous standby is away"));
  }
  if (answer.kind == ChunkAnswer::Kind::rekeyed) {
    start_over(table, "its key was altered");
  } else {
    if (table.backfill.is_pending())
      log::warn(fmt::format("{} is gone or has no key, so its backfill ends", table.identity.label));
    table.backfill.cancel();
    table.backfill.wants_look = false;
  }
}

void Backfiller::pause() {
  pause_ = std::clamp(pause_ * 2, milliseconds(2), max_pause);
  not_before_ = std::max(not_before_, Clock::now() + pause_);
}

void Backfiller::accept(BackfilledTable& table, std::unique_ptr<Chunk> chunk) {
  source_.open_window(table, *chunk);
  const std::optional<Backfill::Scan>& scan = table.backfill.scan;
  chunk->is_silent = chunk->kind == ChunkKind::range ? scan && scan->is_silent : table.backfill.keys_are_silent();
  if (const std::uint64_t rate = table.backfill.rows_per_s; rate > 0) {
    not_before_ = std::max(not_before_, Clock::now()) + std::chrono::microseconds(chunk->rows() * 1'000'000 / rate);
  }
  windows_.push_back({&table, std::move(chunk)});
}

Chunk* Backfiller::window_of(const BackfilledTable& table) const {
  const auto found = std::ranges::find(windows_, &table, &Step::table);
  return found == windows_.end() ? nullptr : found->chunk.get();
}

void Backfiller::drop_window(const BackfilledTable& table) {
  std::erase_if(windows_, [&](const Step& window) { return window.table == &table; });
}

void Backfiller::see(BackfilledTable& table, Batch& batch) {
  Item& item = batch.items().back();
  Event& event = item.event;
  source_.see(event);
  Backfill& backfill = table.backfill;
  Chunk* const chunk = window_of(table);
  if (!backfill.is_pending() && chunk == nullptr) return;
  const bool is_unseen = chunk != nullptr && !chunk->has_seen(event);
  const bool is_spoilt = is_unseen && (!chunk->fits(event) || !source_.is_current(table, *chunk) ||
                                       chunk->size_bytes() > 2 * (options_.chunk_bytes + item.size_bytes));
  if (is_spoilt) {
    drop_window(table);
    pause();
  }
  const bool is_dropped = is_unseen && !is_spoilt && chunk->cannot_apply(event);
  if (is_dropped) read_again(table, *chunk, event);
  const bool is_in_chunk = is_unseen && !is_spoilt && !is_dropped && chunk->apply(event, batch.arena());
  if (event.key && (event.old_key || event.op == Op::create))
    follow_move(table, event, is_unseen && !is_spoilt, is_in_chunk);
  event.capture.is_in_backfill =
      !backfill.is_silent() && (backfill.scan || (event.key && backfill.wanted().contains(*event.key)));
  if (!event.old_key && event.op != Op::create && !is_dropped) return;

  const Checkpoint position = item.position;
  for (const Note& note : table.take_backfill_notes(batch.arena())) {
    batch.items().back().shares_position = true;
    batch.add(note, true).position = position;
  }
}

// An insert that withholds a value is a row that enters a row filter. What moved before a scan's first snapshot is
// found by the scan, and an event that withholds nothing delivers its row itself.
void Backfiller::follow_move(BackfilledTable& table, const Event& event, bool is_unseen, bool is_in_chunk) {
  Backfill& backfill = table.backfill;
  const bool may_escape = (backfill.scan && (backfill.scan->has_begun() || is_unseen)) ||
                          (event.old_key && backfill.wanted().contains(*event.old_key));
  const bool is_silent = backfill.is_silent();
  if (event.old_key) backfill.settle(*event.old_key);
  if (!may_escape || !withholds(event)) return;
  backfill.want(*event.key, is_silent);
  if (Chunk* const chunk = window_of(table); chunk != nullptr && is_in_chunk && (is_silent || !chunk->is_silent)) {
    chunk->keys.emplace(*event.key);
  } else if (chunk != nullptr) {
    chunk->keys.erase(std::string(*event.key));
  }
  if (backfill.wanted_bytes() <= max_wanted_bytes) return;
  start_over(table, "too many keys changed at once");
  drop_window(table);
}

void Backfiller::see_truncate(const BackfilledTable& table, const Event& event) {
  source_.see(event);
  if (Chunk* const chunk = window_of(table); chunk != nullptr && !chunk->has_seen(event)) chunk->truncate();
}

std::optional<Lsn> Backfiller::high_watermark() const {
  std::optional<Lsn> highest;
  for (const Step& window : windows_) highest = std::max(highest, std::optional(window.chunk->high_watermark));
  return highest;
}

void Backfiller::close_window(Batch& batch, Lsn previous_end) {
  leaving_facts_ = {.lsn = high_watermark().value(), .previous_end = previous_end, .snapshot = SnapshotPlace::backfill};
  for (Step& step : std::exchange(windows_, {})) {
    if (source_.is_current(*step.table, *step.chunk)) finish_chunk(std::move(step), batch);
  }
  if (leaving_.empty()) return pause();
  pause_ = {};
  start_reading(false);
}

void Backfiller::finish_chunk(Step step, Batch& batch) {
  BackfilledTable& table = *step.table;
  Chunk& chunk = *step.chunk;
  chunk.high_watermark = leaving_facts_.lsn;
  source_.close_window(table, chunk, batch);

  Backfill& backfill = table.backfill;
  table.estimated_rows = chunk.estimated_rows;
  if (chunk.kind == ChunkKind::look) {
    backfill.wants_look = false;
    return leaving_.push_back(std::move(step));
  }
  backfill.signature = chunk.signature;
  backfill.rows_read += chunk.rows();
  if (chunk.kind == ChunkKind::prune) backfill.scan.value().pruned_to = chunk.next_place;
  table.pruned_rows += chunk.absent.size();
  for (const std::string& key : chunk.keys) backfill.settle(key);
  if (chunk.kind == ChunkKind::range)
    chunk.ends_scan ? backfill.end_scan() : backfill.advance(chunk.last_key, chunk.until);
  step.ends_backfill = !backfill.is_pending();
  leaving_.push_back(std::move(step));
}

void Backfiller::add_rows(Batch& batch) {
  Step& step = leaving_.front();
  if (!step.chunk->add_rows(leaving_facts_, batch)) return;
  step.table->add_backfill_notes(batch, false);
  if (step.chunk->kind == ChunkKind::look) step.table->finish_look(batch);
  left_ = std::move(step);
  leaving_.pop_front();
}

// Only now has the sink taken the chunk's rows.
void Backfiller::release() {
  const Step step = std::exchange(left_, {});
  if (!step.chunk || step.table->backfill.is_pending() || !step.ends_backfill) return;
  if (step.chunk->kind == ChunkKind::range && !step.chunk->is_silent)
    problems::resolve(codes::values_may_differ, step.table->identity.label);
  log::info_about(step.table->identity.label,
                  fmt::format("the {}backfill of {} is done: {}", step.chunk->is_silent ? "silent " : "",
                              step.table->identity.label, counted(step.table->backfill.rows_read, "row")));
  step.table->backfill.cancel();
}

}  // namespace detoast
