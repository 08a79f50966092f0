// The program, with its sink and its source wrapped so that a test can have it die at each step of a commit.

#include <deque>

#include "cli/dispatch.h"
#include "cli/run_pipeline.h"
#include "connectors/kit/shape/source_decorator.h"
#include "tests/faults/orders.h"

namespace detoast::faults {
namespace {

class FaultySink final : public Sink {
 public:
  explicit FaultySink(Sink& inner) : inner_(inner) {}

  bool commit(const Commit& commit) override {
    orders().reach("before-sink");
    return inner_.commit(commit);
  }

  void check() const override { inner_.check(); }
  Progress recover() override { return inner_.recover(); }
  void write(const Item& item) override { inner_.write(item); }
  void dead_letter(const Item& item, std::string_view reason) override { inner_.dead_letter(item, reason); }
  void drop(const Item& item) override { inner_.drop(item); }
  void save_note(const Note& note) override { inner_.save_note(note); }
  void end_transaction(Position position) override { inner_.end_transaction(position); }
  void tend() override { inner_.tend(); }
  std::size_t held_bytes() const override { return inner_.held_bytes(); }
  std::chrono::milliseconds max_batch_age() const override { return inner_.max_batch_age(); }
  std::chrono::microseconds commit_cost() const override { return inner_.commit_cost(); }
  bool take_changes(const Changes& changes) override { return inner_.take_changes(changes); }
  bool end_commit(Changes& changes, std::chrono::milliseconds wait) override {
    return inner_.end_commit(changes, wait);
  }

 private:
  Sink& inner_;
};

class FaultySource final : public SourceDecorator {
 public:
  using SourceDecorator::SourceDecorator;

  void acknowledge(const Checkpoint& checkpoint) override {
    SourceDecorator::acknowledge(checkpoint);
    orders().reach("after-ack");
  }
};

LoopParts with_faults(const LoopParts& parts) {
  static std::deque<FaultySource> sources;
  static std::deque<FaultySink> sinks;
  Source& source = sources.emplace_back(parts.source);
  Sink& sink = sinks.emplace_back(parts.sink);
  return {source,         sink,          parts.store, parts.stop,    parts.lookup,
          parts.requests, parts.catalog, parts.board, parts.waiting, parts.backfills};
}

}  // namespace
}  // namespace detoast::faults

int main(int argc, char** argv) {
  detoast::cli::decorate_pipelines(detoast::faults::with_faults);
  return detoast::cli::run_program(argc, argv);
}
