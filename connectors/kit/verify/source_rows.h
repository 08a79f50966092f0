#pragma once

// What `detoast verify` needs of a source.

#include <chrono>
#include <functional>
#include <memory>
#include <set>

#include "connectors/kit/capture_plan.h"
#include "connectors/kit/tables/sink_table.h"
#include "processor/model/batch.h"

namespace detoast {

/// Reads one table as it is now. No call leaves a transaction open.
class SourceTable {
 public:
  /// Keys as events have them.
  using Keys = std::set<std::string, std::less<>>;
  /// The values are cells' bytes. `version` changes whenever the row is written.
  using Visitor = std::function<void(std::span<const SqlValue> row, std::string_view version)>;

  virtual ~SourceTable() = default;

  virtual const TableSchema& schema() const = 0;
  /// Zero if it is not known.
  virtual std::uint64_t estimated_rows() const = 0;
  /// Visits the next rows in the order of the key, and moves `place`, which starts empty. Returns false once there are
  /// no more.
  virtual bool read_range(std::vector<std::string>& place, std::size_t max_rows, const Visitor& visit) = 0;
  virtual void read_keys(const Keys& keys, const Visitor& visit) = 0;
  /// For a table without a key.
  virtual void read_all(const Visitor& visit) = 0;
  /// Those of a sink's keys that it has no row for.
  virtual Keys find_absent(std::span<const PlainKey> keys) = 0;
};

/// A pipeline, by what a sink has of it.
struct SinkPipeline {
  std::string name;
  Progress progress;
};

class SourceRows {
 public:
  /// How far a capture has come.
  enum class Delivery : std::uint8_t { complete, under_way, stopped };

  virtual ~SourceRows() = default;

  /// That of a table whose name has none.
  virtual std::string default_schema() const = 0;
  /// Without partitions.
  virtual std::vector<QualifiedName> tables() = 0;
  virtual std::shared_ptr<SourceDefinitions> definitions() = 0;
  /// True if it is a capture of this database.
  virtual bool is_read_by(const SinkPipeline& pipeline) = 0;
  /// The rows that `capture` is given, or all if that is null. Null if there is no such table.
  virtual std::unique_ptr<SourceTable> open(const QualifiedName& table, const SinkPipeline* capture) = 0;

  /// A place in the log that is after all that has been read so far. It may take a moment.
  virtual Lsn mark() = 0;
  /// `capture` is as the sink has it now.
  virtual Delivery delivery(const SinkPipeline& capture, Lsn mark) = 0;
};

}  // namespace detoast
