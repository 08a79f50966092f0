#pragma once

#include <map>
#include <string>
#include <vector>

#include "connectors/kafka/client/producer.h"
#include "connectors/kafka/relay/lane.h"

namespace detoast::kafka {

/// The partitions of one assignment.
class Lanes {
 public:
  /// `held_bytes` is about how much the lanes may hold together before their fetching is paused.
  Lanes(Consumer& consumer, std::size_t held_bytes) : consumer_(consumer), held_bytes_(held_bytes) {}

  /// Starts an assignment, with no lanes yet.
  void open() { generation_ = consumer_.generation(); }
  Lane& add(const Partition& partition, const std::shared_ptr<const Route>& route, std::int64_t offset,
            const Bookmark& bookmark);
  void start_fetching();
  /// Ends the assignment. What is not committed is lost.
  void close();

  std::map<Partition, Lane>& all() { return lanes_; }
  const std::map<Partition, Lane>& all() const { return lanes_; }
  Lane* find(std::string_view topic, std::int32_t partition);
  Lane* of_scope(std::string_view scope);
  std::vector<std::string> scopes() const;

  void wait(const Item& item, std::string_view handoff);
  /// Ends the waits for this hand-off.
  void resume(std::string_view handoff);
  /// The lanes that hold records, as of the last call of pace().
  const std::vector<Lane*>& holding() const { return holding_; }
  /// Pauses the fetching of lanes that hold too much, and resumes that of lanes that have room again. Call it between
  /// batches.
  void pace();

  /// Starts to commit the producer's transaction with the offsets and bookmarks that have changed, if any have. If the
  /// transaction has hand-offs, `shared` is their topic.
  void begin_commit(Producer& producer, const Destination* shared);
  bool is_committing() const { return committing_ != nullptr; }
  /// Call it once the producer has committed. It notes in the bookmarks, and in `changes`, where the changelogs end.
  void end_commit(Changes& changes);

 private:
  /// A lane as it was when a commit began. The producer's thread completes the bookmark.
  struct Committed {
    Partition input;
    std::int64_t next_offset;
    Bookmark bookmark;
    /// Empty if the transaction has no record for it.
    std::string changelog;
  };

  void set_paused(Lane& lane, bool paused);

  Consumer& consumer_;
  std::size_t held_bytes_;
  Generation generation_;
  std::map<Partition, Lane> lanes_;
  StringMap<Lane*> by_scope_;
  std::vector<Lane*> holding_;
  Lane* recent_ = nullptr;
  std::shared_ptr<std::vector<Committed>> committing_;
};

}  // namespace detoast::kafka
