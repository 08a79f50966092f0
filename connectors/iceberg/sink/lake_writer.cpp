#include "connectors/iceberg/sink/lake_writer.h"

#include <fmt/core.h>

#include "connectors/iceberg/sink/data_files.h"
#include "connectors/iceberg/sink/table_marks.h"
#include "connectors/kit/tables/sink_transactions.h"
#include "processor/base/log.h"
#include "processor/base/random_token.h"
#include "processor/model/source.h"

namespace detoast::iceberg {
namespace {

constexpr const char* token_note = "writer";
constexpr const char* commit_note = "commit";
// It bounds the disk that waiting rows take, and the work that an outage throws away.
constexpr std::uint64_t max_staged_bytes = std::uint64_t{1} << 30U;

}  // namespace

LakeWriter::LakeWriter(Lake& lake, ProgressTable& progress, const LakeOptions& options, const CapturePlan& plan)
    : lake_(lake),
      progress_(progress),
      options_(options),
      plan_(plan),
      owner_{{pipeline_property, plan.pipeline}, {progress_property, label_of(options.progress_table)}},
      token_(random_token()),
      changes_(options) {
  create_folders(options.folder);
  store({{token_note, token_}}, true);
  Progress stored = progress_of(progress_.rows(), plan.pipeline);
  if (stored.checkpoint) position_ = to_string(*stored.checkpoint);
  for (const TableCommit& last : TableCommit::parse(stored.notes[commit_note])) {
    last.carry_out(lake_, owner_, position_);
    lake_.catalog().mend(last.name);
  }
  loads_.restore(stored.notes);
  written_.restore(stored.notes);
}

void LakeWriter::store(const Notes& notes, bool takes_over) {
  progress_.change([&](std::vector<ProgressRow>& rows) {
    // Two relays would take turns for ever, since nothing at their source keeps one of them away.
    if (progress_of(rows, plan_.pipeline).notes[token_note] != token_ && !takes_over) {
      throw Error(plan_.reads_topics ? ErrorKind::failed : ErrorKind::transient,
                  "another process has taken over the sink",
                  plan_.reads_topics ? "Run one relay for each --group" : "");
    }
    std::erase_if(rows,
                  [&](const ProgressRow& row) { return row.pipeline == plan_.pipeline && notes.contains(row.name); });
    for (const auto& [name, bytes] : notes) {
      if (!bytes.empty()) rows.push_back({plan_.pipeline, name, progress_format, bytes});
    }
  });
}

void LakeWriter::check_owner(const QualifiedName& name, const TableMetadata& table) {
  const std::string pipeline = table.property(pipeline_property);
  const bool shares_progress = table.property(progress_property) == owner_[progress_property];
  if (pipeline.empty() ||
      (shares_progress &&
       (pipeline == plan_.pipeline || std::ranges::count(progress_.read(), pipeline, &ProgressRow::pipeline) == 0)))
    return;
  throw Error(ErrorKind::usage,
              fmt::format("{} in the sink is written by another pipeline, {:.200}", label_of(name), pipeline),
              fmt::format("Name another table with --map. If that pipeline is gone, run detoast teardown for it, or "
                          "unset the table's property {}",
                          pipeline_property));
}

std::string LakeWriter::take_doubt(const Table& table, bool is_known) {
  std::string doubt = written_.doubt_of(table, is_known, lake_.catalog());
  if (!doubt.empty() || !is_known) written_.accept(table.metadata, notes_);
  if (doubt.empty() || !(plan_.reads_topics || is_history(table.metadata))) return doubt;
  log::warn(doubt + ", so it may lack changes");
  return {};
}

void LakeWriter::forget(const std::string& uuid) {
  written_.forget(uuid, notes_);
  RowIndex::forget(lake_.index_store(), uuid);
}

void LakeWriter::accept(const Notes& notes) {
  changes_.commit();
  has_ended_loads_ |= loads_.see(notes);
  for (auto& [uuid, table] : changes_.tables()) {
    if (table.read_rows > 0) loads_.add_rows(table.source_label, std::exchange(table.read_rows, 0));
    has_news_ |= table.has_changes;
  }
  loads_.post(false);
  for (const auto& [name, bytes] : notes) notes_[name] = bytes;
  has_news_ |= !notes_.empty();
}

bool LakeWriter::is_due() const {
  return has_ended_loads_ || changes_.size_bytes() >= max_staged_bytes ||
         std::chrono::steady_clock::now() - committed_at_ >= options_.commit_every;
}

void LakeWriter::commit() {
  if (has_failed_) throw Error(ErrorKind::transient, "the last commit to the sink has failed");
  if (!has_news_) return;
  has_failed_ = true;
  const auto began = std::chrono::steady_clock::now();
  lake_.forget_tables();
  std::vector<TableCommit> commits;
  for (const auto& [uuid, staged] : changes_.tables()) {
    if (!staged.has_changes) continue;
    about_table(staged.source_label, [&] {
      const Table table = lake_.load(staged.name, staged.uuid);
      check_owner(table.name, table.metadata);
      if (const std::string doubt = take_doubt(table, false); !doubt.empty())
        throw NewPlan(doubt + "; going back to the last commit");
      std::optional<WrittenFiles> written = write_data_files(table, staged, changes_, options_);
      if (!written) return;
      loads_.add_files(staged.source_label, written->count, written->size_bytes);
      // A topic can have a snapshot's row twice.
      written->commit.has_only_new_keys = staged.has_only_first_rows && !plan_.reads_topics;
      written_.count(staged.uuid, written->commit.number, notes_);
      commits.push_back(std::move(written->commit));
    });
  }
  changes_.forget_committed();

  loads_.save(notes_);
  notes_[commit_note] = TableCommit::serialize(commits);
  if (const auto position = notes_.find(position_note); position != notes_.end()) position_ = position->second;
  store(std::exchange(notes_, {}), false);

  for (const TableCommit& one : commits)
    about_table(changes_.tables().at(one.uuid).source_label, [&] { one.carry_out(lake_, owner_, position_); });
  loads_.post(true);
  progress_.tidy();
  committed_at_ = began;
  has_failed_ = has_news_ = has_ended_loads_ = false;
}

std::vector<ProgressRow> LakeWriter::settled(std::vector<ProgressRow> rows, Catalog& catalog) {
  std::set<std::string> behind;
  for (const ProgressRow& row : rows) {
    if (row.name != commit_note || row.format > progress_format) continue;
    const auto is_done = [&](const TableCommit& one) { return one.is_done(catalog.load(one.name)); };
    if (!std::ranges::all_of(TableCommit::parse(row.value), is_done)) behind.insert(row.pipeline);
  }
  std::erase_if(rows,
                [&](const ProgressRow& row) { return row.name == position_note && behind.contains(row.pipeline); });
  return rows;
}

}  // namespace detoast::iceberg
