#pragma once

#include <optional>

#include "connectors/kit/shape/rename_watch.h"
#include "connectors/kit/shape/source_decorator.h"
#include "formats/debezium/encode/table_shape.h"
#include "processor/model/lookup.h"

namespace detoast {

/// Drops the columns that are left out and masks the masked ones, before the stage or a sink sees them. The same goes
/// for what is looked up. The columns of keys pass as they are.
class ShapedSource final : public SourceDecorator, public Lookup {
 public:
  /// All three must outlive this. Without a lookup, nothing may be fetched.
  ShapedSource(Source& source, Lookup* lookup, const EventOptions& options);

  Checkpoint rewind(const Resume& resume) override;
  bool read(Batch& batch, std::chrono::milliseconds wait) override;
  std::vector<Note> mark(Position checkpoint) override;
  void fetch(std::span<LookupRequest> requests, Arena& arena, std::size_t budget_bytes) override;

 private:
  struct Shaped;

  const Shaped& shaped(const TableSchema& table) const;
  void shape(Event& event, Arena& arena);

  Lookup* lookup_;
  const EventOptions& options_;
  RenameWatch renames_;
  bool has_rules_;
  /// A hash of the rules; empty for none.
  std::string fingerprint_;
  /// The stored values are from under other rules.
  bool must_forget_ = false;
  bool has_values_ = false;
};

}  // namespace detoast
