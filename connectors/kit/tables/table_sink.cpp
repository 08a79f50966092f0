#include "connectors/kit/tables/table_sink.h"

#include <fmt/core.h>

#include "processor/model/source.h"

namespace detoast {
namespace {

constexpr std::size_t max_sent_bytes = std::size_t{4} << 20U;

Progress take_over(SinkDatabase& database, const CapturePlan& plan) {
  database.consult(plan.definitions);
  database.take_over(plan);
  return progress_of(database.read_progress(), plan.pipeline);
}

}  // namespace

struct TableSink::Session {
  explicit Session(TableSink& sink)
      : database(sink.dialect_.connect(sink.options_.all, TableDialect::Access::write, sink.stop_)),
        queue(*database),
        transactions(queue, take_over(*database, sink.plan_), sink.dead_letters_),
        parts{*database, transactions, sink.options_, sink.plan_},
        targets(parts, queue),
        applier(parts, queue, targets, sink.caution_) {
    targets.prepare();
  }

  std::unique_ptr<SinkDatabase> database;
  WriteQueue queue;
  SinkTransactions transactions;
  TargetParts parts;
  Targets targets;
  ChangeApplier applier;
};

TableSink::TableSink(const TableDialect& dialect, TableOptions options, const CapturePlan& plan, Sink* dead_letters,
                     const StopFlag& stop)
    : dialect_(dialect), options_(std::move(options)), plan_(plan), dead_letters_(dead_letters), stop_(stop) {}
TableSink::~TableSink() = default;

void TableSink::end_session() { std::exchange(session_, nullptr)->database->leave(); }

template <class Call>
auto TableSink::in_session(const Call& call) {
  if (!session_) throw Error(ErrorKind::transient, "the session with the sink has ended");
  try {
    return dialect_.explained(call);
  } catch (const Refusal& refusal) {
    caution_.take(refusal, session_->queue.committed());
    const std::string label = label_of(refusal.table->description->name);
    end_session();
    throw NewPlan(fmt::format("{} in the sink does not take a change as it is; going back to find it", label));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) end_session();
    throw;
  }
}

void TableSink::check() const {
  dialect_.explained([&] { dialect_.connect(options_.all, TableDialect::Access::read, stop_); });
}

Progress TableSink::recover() {
  session_.reset();
  session_ = dialect_.explained([&] { return std::make_unique<Session>(*this); });
  Progress progress = session_->transactions.stored();
  std::erase_if(progress.notes, [](const auto& note) { return note.second.empty(); });
  return progress;
}

void TableSink::write(const Item& item) {
  in_session([&] {
    // Waiting for the writes frees them, at far less cost than a commit.
    WriteQueue& queue = session_->queue;
    if (queue.held_bytes() > max_sent_bytes && !queue.has_unsent()) queue.settle();
    about_table(item.event.table.label, [&] { session_->applier.apply(item); });
  });
}

void TableSink::save_note(const Note& note) {
  in_session([&] { session_->transactions.save_note(note); });
}

void TableSink::end_transaction(Position position) {
  in_session([&] { session_->transactions.end_transaction(position); });
}

void TableSink::tend() {
  in_session([&] {
    if (!session_->queue.is_in_transaction()) session_->database->tend(false);
  });
}

std::size_t TableSink::held_bytes() const { return session_ ? session_->queue.held_bytes() : 0; }

bool TableSink::commit(const Commit& commit) {
  return in_session([&] {
    const bool is_committed = session_->transactions.commit(commit);
    if (!session_->queue.is_in_transaction()) session_->database->tend(commit.last);
    if (commit.last && !is_committed) session_->database->leave();
    return is_committed && session_->database->make_durable(commit.is_urgent);
  });
}

KeyPage TableSink::read_keys(const TableIdentity& table, const std::vector<std::string>& place, std::size_t max_keys) {
  return in_session([&] {
    if (!session_->targets.may_prune(table)) return KeyPage();
    SinkTable& open = *about_table(table.label, [&] { return &session_->targets.last_opened(table); });
    session_->transactions.commit_whole_ones();
    return open.read_keys(place, max_keys);
  });
}

std::shared_ptr<const TableDescription> TableSink::describe(const TableIdentity& table) {
  return in_session([&] { return session_->targets.describe(table); });
}

}  // namespace detoast
