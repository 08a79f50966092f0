#pragma once

#include <map>
#include <memory>

#include "connectors/kit/tables/target.h"
#include "connectors/kit/tables/target_names.h"

namespace detoast {

/// Throws ErrorKind::usage if changes of the table cannot find their rows.
void check_findable(const PlannedTable& table);

/// The targets of one session, and the tables that are open for writing.
class Targets {
 public:
  Targets(const TargetParts& parts, const WriteQueue& queue)
      : parts_(parts), queue_(queue), names_(parts.database, parts.options.mappings) {}

  /// Checks or creates a table for each of the plan's, and sees to those that the source has dropped or renamed.
  void prepare();

  /// For an event with a schema. It lives until the next call, or for as long as writes to it are queued.
  OpenTable& open(const Event& event);
  /// For an event that only announces its schema.
  void announce(const Event& event);
  /// As Target's. The table must then be opened again.
  void allow_null(const Event& event, const OpenTable& open, std::size_t column);

  /// The sink's table for a source's; null if there is none yet.
  std::shared_ptr<const TableDescription> describe(const TableIdentity& source);
  /// The table under the last schema that was announced or written. Throws as open() does.
  SinkTable& last_opened(const TableIdentity& source);
  /// True if the sink's rows of the table may be removed for not being in the source. Otherwise it warns.
  bool may_prune(const TableIdentity& source);

 private:
  struct Entry {
    Target target;
    /// By their columns, types and key.
    std::map<std::string, std::unique_ptr<OpenTable>> open;
    std::optional<TableSchema> last_schema;
    /// Whether another pipeline writes to it, as of the last announcement.
    std::optional<bool> is_shared;
  };

  Entry& entry_of(const TableIdentity& source);
  Entry& add(const TableIdentity& source, QualifiedName name);
  OpenTable& open_anew(const TableSchema& schema, std::uint64_t moment);
  void close_all(Entry& entry);
  void follow_vanished(const CopyRecord& record, const std::string& note_name);
  void adopt();
  bool is_shared(const TableIdentity& source, const QualifiedName& target);

  TargetParts parts_;
  const WriteQueue& queue_;
  TargetNames names_;
  /// By the source table's id.
  std::map<std::string, Entry, std::less<>> entries_;
  /// Queued writes may point at them.
  std::vector<std::unique_ptr<OpenTable>> closed_;
  /// Changes when a table is closed. Schemas remember their OpenTable under it.
  std::uint64_t stamp_ = 0;
};

}  // namespace detoast
