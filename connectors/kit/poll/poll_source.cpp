#include "connectors/kit/poll/poll_source.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "processor/base/server_watch.h"
#include "processor/base/task.h"

namespace detoast {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t max_round_rows = 1000;
// The name has the format's version.
constexpr std::string_view sent_note = "unmarked rows 1";
// As long as the session of a killed run may linger.
constexpr std::chrono::seconds lock_patience{4};

}  // namespace

PollSource::PollSource(const CaptureSetup& setup, const SourceType& type)
    : setup_(setup), type_(type), interval_(setup.arguments.duration("poll-interval")), row_limit_(max_round_rows) {
  if (interval_ < milliseconds(1))
    throw Error(ErrorKind::usage, setup.arguments.shown("poll-interval") + " must be at least 1ms");
}

void PollSource::check() const {
  const PolledTables tables(*type_.open_outbox(setup_.arguments.text("source"), setup_.stop), setup_.arguments);
}

void PollSource::claim() {
  table_ = nullptr;
  tables_.reset();
  database_.reset();
  database_ = type_.open_outbox(setup_.arguments.text("source"), setup_.stop);
  const PolledTables& tables = tables_.emplace(*database_, setup_.arguments);
  for (const PolledTable& table : tables.all) {
    lock(table);
    if (const std::optional<Caveat>& caveat = table.caveat()) log::warn_once(caveat->problem + ". " + caveat->fix);
  }
  setup_.on_claim(tables.plan);
}

void PollSource::lock(const PolledTable& table) {
  const TableIdentity& identity = table.planned().identity;
  const auto patience = std::chrono::ceil<std::chrono::seconds>(2 * ServerWatch::timeout());
  const auto deadline = Clock::now() + lock_patience;
  for (std::optional<Task> waiting; !database_->try_lock(identity.id, patience); setup_.stop.sleep(milliseconds(200))) {
    const std::string cause = fmt::format("the outbox {} is polled by another process", identity.label);
    const bool is_patient = has_run_ || setup_.arguments.has("standby");
    if (!is_patient && Clock::now() > deadline)
      throw Error(ErrorKind::transient, cause, "Stop that, or wait for it with --standby").coded(codes::slot_in_use);
    if (!is_patient || waiting) continue;
    waiting.emplace(TaskState{TaskState::Kind::standby, "the outbox " + identity.label});
    log::info(cause + "; standing by");
  }
}

void PollSource::check_for_gap(const Resume& resume) {
  const auto note = resume.notes.find(Gap::note_name);
  has_gap_note_ = note != resume.notes.end();
  const bool is_behind = resume.checkpoint && resume.sink.checkpoint && resume.sink.checkpoint < resume.checkpoint;
  if (!has_gap_note_ && !is_behind) return;
  const std::string cause =
      has_gap_note_ ? note->second
                    : "the sink lacks messages that it has acknowledged: it was restored or has failed over";
  if (setup_.arguments.has("accept-gap")) return log::warn(cause + "; going on without them", {codes::gap});
  throw Gap(Error(ErrorKind::failed, cause,
                  "Set published back to 0 in the rows that are to be sent again, and start once with --accept-gap"));
}

Checkpoint PollSource::rewind(const Resume& resume) {
  check_for_gap(resume);
  round_ = std::max(resume.checkpoint, resume.sink.checkpoint).value_or(Position{}).major;
  rows_.clear();
  sent_.clear();
  doubtful_.clear();
  const auto note = resume.sink.notes.find(sent_note);
  note_ = note == resume.sink.notes.end() ? "" : note->second;
  digest_all_columns();
  if (ByteReader reader(note_, "the sink's note of unmarked rows"); !reader.empty()) {
    const std::vector<std::string> names = reader.texts();
    digested_columns_ = {names.begin(), names.end()};
    while (!reader.empty()) sent_.insert(reader.u64());
  }
  finished_rows_ = drained_tables_ = 0;
  due_at_ = locks_kept_at_ = Clock::now();
  has_ended_ = false;
  has_run_ = true;
  log::info("polling " +
            joined(tables_.value().all, ", ", [](const PolledTable& table) { return table.planned().identity.label; }));
  return std::nullopt;
}

void PollSource::digest_all_columns() {
  digested_columns_.clear();
  for (const PolledTable& table : tables_.value().all) {
    for (const ColumnSchema& column : table.schema().columns) digested_columns_.insert(column.name);
  }
}

PollSource::Digest PollSource::digest_of(const TableSchema& table,
                                         std::span<const std::optional<std::string_view>> values) const {
  Digest digest = XXH3_64bits(table.identity->id.data(), table.identity->id.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!digested_columns_.contains(table.columns[i].name) && std::ranges::count(table.key, i) == 0) continue;
    const std::optional<std::string_view>& value = values[i];
    digest = value ? XXH3_64bits_withSeed(value->data(), value->size(), digest) : digest + 1;
  }
  return digest;
}

void PollSource::add_progress(Batch& batch) {
  rows_.clear();
  finished_rows_ = 0;
  Item& item = std::exchange(has_gap_note_, false) ? batch.add({Gap::note_name}, false) : batch.add(Control{});
  item.position = {++round_, 0};
  batch.wants_commit = true;
}

bool PollSource::read(Batch& batch, milliseconds wait) {
  // The sink has put its commit off, and the loop asks it again.
  if (finished_rows_ < rows_.size() && !has_ended_) {
    std::this_thread::sleep_for(milliseconds(10));
    database_->keep_locks();
    return batch.wants_commit = true;
  }
  if (has_ended_) return false;
  const std::deque<PolledTable>& tables = tables_.value().all;
  if (Clock::now() - locks_kept_at_ > ServerWatch::timeout() / 3 || Clock::now() >= due_at_) {
    database_->keep_locks();
    locks_kept_at_ = Clock::now();
  }
  const bool is_drained = drained_tables_ >= tables.size();
  // A row that is set back by hand must not find its digest there.
  if (is_drained && !note_.empty()) {
    sent_.clear();
    digest_all_columns();
  }
  if (has_gap_note_ || (is_drained && !note_.empty())) {
    add_progress(batch);
    return true;
  }
  if (is_drained && setup_.arguments.has("exit-at-end")) return false;
  if (is_drained && Clock::now() < due_at_) {
    std::this_thread::sleep_until(std::min(due_at_, Clock::now() + wait));
    return true;
  }
  if (is_drained) drained_tables_ = 0;
  drained_tables_ = read_round(tables[turn_++ % tables.size()], batch) ? drained_tables_ + 1 : 0;
  due_at_ = Clock::now() + (drained_tables_ >= tables.size() ? interval_ : milliseconds(0));
  return true;
}

bool PollSource::read_round(const PolledTable& table, Batch& batch) {
  table_ = &table;
  rows_.clear();
  finished_rows_ = 0;
  std::size_t found = 0;
  database_->select(table.selection(row_limit_), [&](std::span<const std::optional<std::string_view>> values) {
    if (found++ == 0) ++round_;
    if (rows_.empty() || batch.arena().used_bytes() < setup_.chunk_bytes) add_row(table, values, batch);
  });
  doubtful_.clear();
  const bool has_all = found < row_limit_ && found == rows_.size();
  row_limit_ = found > rows_.size() ? rows_.size() : std::min(2 * row_limit_, max_round_rows);
  batch.wants_commit = !rows_.empty();
  return has_all;
}

void PollSource::add_row(const PolledTable& table, std::span<const std::optional<std::string_view>> values,
                         Batch& batch) {
  const TableSchema& schema = table.schema();
  const Row& row = rows_.emplace_back(Row{table.key_of(values), digest_of(schema, values)});
  if (doubtful_.contains(row.digest)) {
    throw Error(ErrorKind::failed,
                fmt::format("a row of {} was sent, and is still there as unpublished", schema.identity->label),
                "Look for a trigger, a rule or a row policy that keeps it from being marked or deleted");
  }
  const bool was_sent = sent_.contains(row.digest);
  Item& item = was_sent ? batch.add(Control{}) : batch.add();
  item.position = {round_, rows_.size()};
  if (was_sent) return;
  Event& event = item.event;
  schema.describe(event);
  event.op = Op::create;
  event.commit_time_us = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  for (const std::optional<std::string_view>& value : values) {
    schema.add_cell(event.cells, value ? Presence::present : Presence::null, batch.arena().copy(value.value_or("")));
    item.size_bytes += value.value_or("").size();
  }
  event.key = schema.make_key(batch.arena(), [&](std::size_t column) { return event.cells[column].bytes; });
}

std::vector<Note> PollSource::mark(Position checkpoint) {
  if (!setup_.sink.stores_position) return {};
  std::string digests;
  for (const Digest digest : sent_) put_u64(digests, digest);
  for (std::size_t i = finished_rows_; checkpoint.major == round_ && i < std::min(checkpoint.minor, rows_.size()); ++i)
    put_u64(digests, rows_[i].digest);
  note_.clear();
  if (!digests.empty()) put_texts(note_, digested_columns_);
  return {{sent_note, note_ += digests}};
}

void PollSource::acknowledge(const Checkpoint& checkpoint) {
  if (!checkpoint || checkpoint->major != round_ || checkpoint->minor <= finished_rows_ ||
      checkpoint->minor > rows_.size())
    return;
  const std::span<const Row> done = std::span(rows_).first(checkpoint->minor).subspan(finished_rows_);
  const bool has_found_all = database_->execute(table_->finishing(joined(done, ",", &Row::key))) >= done.size();
  finished_rows_ = checkpoint->minor;
  for (const Row& row : done) {
    sent_.erase(row.digest);
    if (!has_found_all) doubtful_.insert(row.digest);
  }
}

void PollSource::reload() { log::info("with --poll, a change of the configuration needs a restart"); }

std::string PollSource::locate(const Item& item) const {
  return fmt::format("the next unpublished row of {}", item.event.table.label);
}

void PollSource::report(SourceGauges& gauges) const { gauges.is_following = tables_ && drained_tables_ > 0; }

}  // namespace detoast
