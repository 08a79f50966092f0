#pragma once

#include <functional>
#include <memory>
#include <set>

#include "connectors/kit/publish/message_ids.h"
#include "connectors/kit/publish/publisher.h"
#include "connectors/kit/sink_type.h"

namespace detoast {

/// Sends items' records through a Publisher. Dead letters go to the --dead-letter file.
///
/// A broker that confirms messages one by one refuses one only after its item is gone. So a message that is likely to
/// be refused goes alone, and its answer is awaited: the first to each destination, and one that is far larger than any
/// before it. If another is refused, the pipeline goes back to its last commit, and all destinations are new again. If
/// that happens twice in a row, all messages up to that one go alone.
class PublisherSink final : public Sink {
 public:
  using Connect = std::function<std::unique_ptr<Publisher>()>;
  enum class Answers : std::uint8_t { each_message, each_flush };

  PublisherSink(const SinkSetup& setup, Connect connect, Answers answers);

  void check() const override { connect_(); }
  Progress recover() override;
  void write(const Item& item) override;
  void dead_letter(const Item& item, std::string_view reason) override { dead_letters_->dead_letter(item, reason); }
  void save_note(const Note& note) override;
  void tend() override;
  void reopen() override;
  std::size_t held_bytes() const override { return publisher_->held_bytes(); }
  std::chrono::milliseconds max_batch_age() const override;
  bool commit(const Commit& commit) override;
  bool end_commit(Changes& changes, std::chrono::milliseconds wait) override;

 private:
  /// Runs a call to the publisher. After an error that is not the item's own, all later ones throw it too.
  template <class Call>
  auto guarded(const Call& call, bool may_be_the_items = false);
  bool goes_alone(const Record& record);
  void flush_now();

  const CapturePlan& plan_;
  const StopFlag& stop_;
  RecordEncoder& encoder_;
  Sink* dead_letters_;
  const Connect connect_;
  const Answers answers_;
  std::unique_ptr<Publisher> publisher_;
  std::optional<Error> failure_;
  MessageIds ids_;
  Progress stored_, changed_;
  std::chrono::steady_clock::time_point used_at_;

  /// What the broker has taken on this connection.
  std::set<std::string, std::less<>> proven_topics_;
  std::size_t proven_bytes_ = 0;
  /// How many messages the commit under way has, and the next.
  std::size_t committing_ = 0, uncommitted_ = 0;
  /// A message was refused late, and none has been committed since.
  bool has_gone_back_ = false;
  std::size_t left_to_go_alone_ = 0;
};

}  // namespace detoast
