#pragma once

#include "connectors/mysql/capture/claim.h"
#include "connectors/mysql/capture/table_names.h"

namespace detoast::mysql {

/// Reads tables from MySQL or MariaDB: their changes from the binlog, and between those the rows that they have. Each
/// event has a schema, and its cells are as ColumnDefinition says.
class CaptureSource final : public Source, public BackfillSource, public Lookup {
 public:
  explicit CaptureSource(const CaptureSetup& setup);
  ~CaptureSource() override;

  /// Throws if the server or a table is unfit. It disturbs no other reader.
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
  void fetch(std::span<LookupRequest> requests, Arena& arena, std::size_t budget_bytes) override;

  const CaptureOptions& options() const { return options_; }
  /// The place of the last commit; nothing before the first. Any thread may ask.
  std::optional<Coordinates> committed() const;

 private:
  /// What claim() has found, until rewind() takes it, and all that a rewind replaces.
  struct Found;
  struct Session;

  void add_opening(Batch& batch);
  void go_on(Batch& batch, std::chrono::milliseconds wait);
  void follow(Batch& batch, std::chrono::milliseconds wait);
  bool has_reached(std::optional<Lsn> place) const;
  [[noreturn]] void stop_at_gap(const std::string& cause);

  CaptureSetup setup_;
  CaptureOptions options_;
  /// Those before a reload, until a start has succeeded with the new ones.
  std::optional<TableChoice> former_choice_;
  bool is_reloaded_ = false;
  /// The cause of a gap that the next start is to skip; empty for none.
  std::string known_gap_;
  std::optional<Claim> claim_;
  std::unique_ptr<Found> found_;
  std::unique_ptr<Session> session_;
  /// With `exit_at_end`, where the log stood at the first start.
  std::optional<Lsn> end_;
  bool has_ended_ = false, has_failed_ = false;
  mutable std::mutex committed_mutex_;
  std::optional<Coordinates> committed_;
};

}  // namespace detoast::mysql
