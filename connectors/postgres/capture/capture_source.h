#pragma once

#include <memory>
#include <optional>

#include "connectors/postgres/capture/options.h"
#include "processor/source.h"
#include "processor/stop_flag.h"

namespace detoast::postgres {

/// Reads tables from Postgres: first the rows that they have, then their changes, by logical replication. The detail
/// of each emitted item is a RowChange, and its values are Postgres's text.
class CaptureSource final : public Source {
 public:
  CaptureSource(CaptureOptions options, const StopFlag& stop);
  ~CaptureSource() override;

  void rewind(const Resume& resume) override;
  bool read(Batch& batch, std::chrono::milliseconds wait) override;
  void acknowledge(const Checkpoint& checkpoint) override;
  void stop(const Item* /*failed*/) override { has_ended_ = true; }
  std::string locate(const Item& item) const override;

 private:
  /// All that a rewind replaces.
  struct Session;

  void add_opening(Batch& batch);
  void open_stream();
  void watch_publication();
  void follow(Batch& batch, std::chrono::milliseconds wait);

  CaptureOptions options_;
  const StopFlag& stop_;
  std::unique_ptr<Session> session_;
  /// With `exit_at_end`, where the log stood at the first start.
  std::optional<Lsn> end_;
  bool skips_backlog_ = false;
  bool has_ended_ = false;
};

}  // namespace detoast::postgres
