#pragma once

#include <memory>

#include "connectors/kit/tables/change_applier.h"

namespace detoast {

/// Applies events to the tables of a database. Each of its transactions holds whole source transactions and their
/// position.
class TableSink final : public Sink {
 public:
  /// `plan` is read at each recover(). `dead_letters` may be null if there will be none.
  TableSink(const TableDialect& dialect, TableOptions options, const CapturePlan& plan, Sink* dead_letters,
            const StopFlag& stop);
  ~TableSink() override;

  void check() const override;
  Progress recover() override;
  void write(const Item& item) override;
  void dead_letter(const Item& item, std::string_view reason) override { dead_letters_->dead_letter(item, reason); }
  void save_note(const Note& note) override;
  void end_transaction(Position position) override;
  void tend() override;
  void reopen() override {
    if (dead_letters_ != nullptr) dead_letters_->reopen();
  }
  std::size_t held_bytes() const override;
  bool commit(const Commit& commit) override;

  /// As ReadSinkKeys.
  KeyPage read_keys(const TableIdentity& table, const std::vector<std::string>& place, std::size_t max_keys);
  /// The sink's table for a source's; null if there is none yet.
  std::shared_ptr<const TableDescription> describe(const TableIdentity& table);

 private:
  /// All that a recovery replaces.
  struct Session;

  /// Runs a call on the session, which ends with any error that is not about one item.
  template <class Call>
  auto in_session(const Call& call);
  void end_session();

  const TableDialect& dialect_;
  TableOptions options_;
  const CapturePlan& plan_;
  Sink* dead_letters_;
  const StopFlag& stop_;
  Caution caution_;
  std::unique_ptr<Session> session_;
};

}  // namespace detoast
