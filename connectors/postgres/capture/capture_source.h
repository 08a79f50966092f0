#pragma once

#include <memory>
#include <optional>
#include <set>

#include "connectors/postgres/capture/options.h"
#include "connectors/postgres/capture/plan.h"
#include "processor/base/stop_flag.h"
#include "processor/model/lookup.h"
#include "processor/model/source.h"

namespace detoast::postgres {

/// Reads tables from Postgres: first the rows that they have, then their changes, by logical replication. Each event
/// has a schema, and its cells hold Postgres's text.
class CaptureSource final : public Source, public BackfillSource {
 public:
  CaptureSource(CaptureOptions options, const StopFlag& stop);
  ~CaptureSource() override;

  /// Throws if the server or a table is unfit. It does not need the slot.
  void check() const;

  void claim() override;
  Checkpoint rewind(const Resume& resume) override;
  bool read(Batch& batch, std::chrono::milliseconds wait) override;
  std::vector<Note> mark(Position checkpoint) override;
  void acknowledge(const Checkpoint& checkpoint) override;
  void stop(const Item* failed) override;
  void reload() override;
  bool goes_on_after(const Error& error) override;
  std::string locate(const Item& item) const override;
  void report(SourceGauges& gauges) const override;
  bool takes_backfills_now() const override;
  std::vector<Note> backfill(const BackfillRequest& request) override;

  /// As they are now.
  const CaptureOptions& options() const { return options_; }

  /// For requests of the last batch that have just been answered, on `sql`. It may run on another thread, while only
  /// mark(), acknowledge() and report() are called.
  void prove(std::span<LookupRequest> requests, Connection& sql);

 private:
  /// All that a rewind replaces.
  struct Session;

  [[noreturn]] void stop_at_gap(const std::string& cause);
  bool awaits_new_start(Batch& batch);
  void check_standby(Connection& sql) const;
  void watch_catalog();
  void follow(Batch& batch, std::chrono::milliseconds wait);

  CaptureOptions options_;
  const StopFlag& stop_;
  /// The tables of the plan, as the catalog had them, from claim() until rewind().
  std::vector<PublishedTable> found_;
  /// The labels of those that a backfill can catch up.
  std::set<std::string, std::less<>> can_catch_up_;
  /// Those before a reload, until a start has succeeded with the new ones.
  std::optional<TableChoice> former_choice_;
  /// Why the next read is to start anew; empty if it is not.
  std::string new_plan_;
  /// The server and its process of the last claim, and how many connections had been cut by then.
  std::string claim_server_;
  std::int64_t claim_process_ = 0;
  std::uint64_t cuts_ = 0;
  /// From claim() until rewind().
  std::optional<Connection> sql_;
  std::optional<Connection> replication_;
  std::unique_ptr<Session> session_;
  /// With `exit_at_end`, where the log stood at the first start.
  std::optional<Lsn> end_;
  Checkpoint acknowledged_;
  bool skips_backlog_ = false;
  bool has_ended_ = false;
  bool has_failed_ = false;
};

}  // namespace detoast::postgres
