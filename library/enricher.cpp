#include "detoast/enricher.h"

#include <algorithm>

#include "processor/stage/stage.h"
#include "processor/stage/state/resume.h"
#include "statestore/state_folder.h"

namespace detoast {
namespace {

constexpr std::string_view position_note = "position";
constexpr std::size_t min_memory_bytes = std::size_t{16} << 20U;

EnricherOptions checked(EnricherOptions options) {
  if (options.state_folder.empty()) throw Error(ErrorKind::usage, "state_folder is empty", "Name a folder");
  if (options.memory_bytes < min_memory_bytes)
    throw Error(ErrorKind::usage, "memory_bytes is under 16 MiB", "Raise it");
  return options;
}

Op op_of(Change::Kind kind) {
  switch (kind) {
    case Change::Kind::snapshot_row:
      return Op::snapshot;
    case Change::Kind::insert:
      return Op::create;
    case Change::Kind::update:
      return Op::update;
    case Change::Kind::remove:
      return Op::remove;
    case Change::Kind::truncate:
      return Op::truncate;
  }
  throw Error(ErrorKind::usage, "a change has an unknown kind");
}

std::string joined(const std::vector<std::string>& values) {
  std::string key;
  for (const std::string& value : values) put_text(key, value);
  return key;
}

Cell cell_of(const Field& field) {
  if (const auto* bytes = std::get_if<std::string>(&field.value)) {
    return {.name = field.name, .bytes = *bytes, .presence = Presence::present};
  }
  return {.name = field.name,
          .presence = std::holds_alternative<Null>(field.value) ? Presence::null : Presence::withheld};
}

}  // namespace

class Enricher::Parts {
 public:
  explicit Parts(const EnricherOptions& options)
      : folder_(options.state_folder, "library: " + options.pipeline, {options.memory_bytes / 2}),
        state_(folder_.store()),
        stage_(state_, {}),
        staged_bytes_(options.memory_bytes / 16),
        position_(load_resume(state_).notes[std::string(position_note)]) {}

  template <class Input>
  void apply(Input& input) {
    guarded([&] {
      stage_.apply(input);
      if (state_.changes().size_bytes() >= staged_bytes_) state_.spill();
    });
  }

  void commit(std::string_view position) {
    guarded([&] {
      stage_note(state_, {position_note, position});
      state_.commit();
      position_ = position;
      // A bounded share of the freeing goes with each commit.
      constexpr int max_steps = 16;
      for (int step = 0; step < max_steps && stage_.sweep(); ++step) state_.commit();
      state_.reclaim(false);
    });
  }

  void roll_back() {
    state_.discard();
    stage_.reload();
    is_broken_ = false;
  }

  const std::string& position() const { return position_; }

 private:
  /// Work that fails halfway must not be committed.
  template <class Work>
  void guarded(const Work& work) {
    if (is_broken_)
      throw Error(ErrorKind::failed, "an earlier call failed", "Call roll_back(), then resume at position()");
    is_broken_ = true;
    work();
    is_broken_ = false;
  }

  StateFolder folder_;
  StagedState state_;
  Stage stage_;
  std::size_t staged_bytes_;
  std::string position_;
  bool is_broken_ = false;
};

Enricher::Enricher(const EnricherOptions& options) : parts_(std::make_unique<Parts>(checked(options))) {}
Enricher::Enricher(Enricher&&) noexcept = default;
Enricher& Enricher::operator=(Enricher&&) noexcept = default;
Enricher::~Enricher() = default;

bool Enricher::apply(Change& change) {
  Event event;
  event.op = op_of(change.kind);
  event.table = {change.table, change.table};
  if (change.key.empty() && event.op != Op::truncate) {
    throw Error(ErrorKind::usage, "a change of " + change.table + " has no key",
                "Set `key` to its key columns' values");
  }
  const std::string key = joined(change.key);
  const std::string old_key = joined(change.old_key);
  event.key = key;
  if (event.op == Op::update && !old_key.empty() && old_key != key) event.old_key = old_key;
  event.small_means_inline = event.op != Op::snapshot;
  if (event.op != Op::remove && event.op != Op::truncate) {
    std::ranges::transform(change.row, std::back_inserter(event.cells), cell_of);
  }
  parts_->apply(event);
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    if (event.cells[i].fill == Fill::exact) change.row[i].value = std::string(event.cells[i].bytes);
  }
  return std::ranges::none_of(event.cells, &Cell::is_open);
}

void Enricher::commit(std::string_view position) { parts_->commit(position); }
void Enricher::roll_back() { parts_->roll_back(); }
const std::string& Enricher::position() const { return parts_->position(); }

void Enricher::forget(std::string_view table) {
  const Control control{.kind = Control::Kind::invalidate, .table = table};
  parts_->apply(control);
}

}  // namespace detoast
