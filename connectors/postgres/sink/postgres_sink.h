#pragma once

#include <memory>

#include "connectors/kit/capture_plan.h"
#include "connectors/postgres/sink/options.h"
#include "processor/base/stop_flag.h"
#include "processor/model/sink.h"

namespace detoast::postgres {

/// Applies events to tables, by key. Each of its transactions holds whole source transactions and
/// their position.
class PostgresSink final : public Sink {
 public:
  /// `plan` is read at each recover(). `dead_letters` may be null if there will be none.
  PostgresSink(SinkOptions options, const CapturePlan& plan, Sink* dead_letters, const StopFlag& stop);
  ~PostgresSink() override;

  void check() const override;
  Progress recover() override;
  void write(const Item& item) override;
  void dead_letter(const Item& item, std::string_view reason) override { dead_letters_->dead_letter(item, reason); }
  void save_note(const Note& note) override;
  void end_transaction(Position position) override;
  std::size_t held_bytes() const override;
  bool commit(const Commit& commit) override;

 private:
  /// All that a recovery replaces.
  struct Session;

  /// Turns the server's errors into ones that name the sink and the fix.
  template <class Call>
  auto explained(const Call& call) const;

  SinkOptions options_;
  const CapturePlan& plan_;
  Sink* dead_letters_;
  const StopFlag& stop_;
  std::unique_ptr<Session> session_;
};

}  // namespace detoast::postgres
