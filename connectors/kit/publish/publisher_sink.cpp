#include "connectors/kit/publish/publisher_sink.h"

#include <algorithm>
#include <utility>

#include "connectors/kit/publish/broker_socket.h"

namespace detoast {
namespace {

// Every broker takes this much.
constexpr std::size_t small_message_bytes = 4096;
constexpr std::size_t max_proven_topics = 10'000;
constexpr std::chrono::milliseconds max_ping_interval{5000};

}  // namespace

PublisherSink::PublisherSink(const SinkSetup& setup, Connect connect, Answers answers)
    : plan_(setup.plan),
      stop_(setup.stop),
      encoder_(setup.encoder),
      dead_letters_(setup.open_dead_letter_file()),
      connect_(std::move(connect)),
      answers_(answers) {}

// Otherwise the commit that was under way could pass for one that has ended well.
template <class Call>
auto PublisherSink::guarded(const Call& call, bool may_be_the_items) {
  if (failure_) throw Error(*failure_);
  try {
    return call();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::input && may_be_the_items) throw;
    failure_ = error;
    if (error.kind() != ErrorKind::input) throw;
    if (std::exchange(has_gone_back_, true)) left_to_go_alone_ = committing_ + uncommitted_;
    failure_ = error.reworded(ErrorKind::transient, error.cause());
    throw Error(*failure_);
  }
}

Progress PublisherSink::recover() {
  publisher_.reset();
  failure_.reset();
  proven_topics_.clear();
  proven_bytes_ = small_message_bytes;
  committing_ = uncommitted_ = 0;
  changed_ = {};
  publisher_ = connect_();
  used_at_ = std::chrono::steady_clock::now();
  return stored_ = publisher_->take_over();
}

bool PublisherSink::goes_alone(const Record& record) {
  if (answers_ == Answers::each_flush) return false;
  if (left_to_go_alone_ == 0) return !proven_topics_.contains(record.topic) || size_of(record) / 2 > proven_bytes_;
  --left_to_go_alone_;
  return true;
}

void PublisherSink::flush_now() {
  publisher_->flush({});
  while (!publisher_->is_flushed(BrokerSocket::wait_step)) {
  }
}

void PublisherSink::write(const Item& item) {
  const std::span<const Record> records = encoder_.encode(item);
  for (const Record& record : records) guarded([&] { publisher_->check(record); }, true);
  for (std::size_t i = 0; i < records.size(); ++i) {
    const Record& record = records[i];
    const auto send = [&] { publisher_->send(record, ids_.of(plan_.pipeline, item, record, i)); };
    ++uncommitted_;
    if (!goes_alone(record)) {
      guarded(send);
      continue;
    }
    guarded([&] { flush_now(); });
    guarded(send, true);
    guarded([&] { flush_now(); }, true);
    if (proven_topics_.size() >= max_proven_topics) proven_topics_.clear();
    proven_topics_.emplace(record.topic);
    proven_bytes_ = std::max(proven_bytes_, size_of(record));
  }
}

void PublisherSink::save_note(const Note& note) {
  if (stored_.change(note)) changed_.notes[std::string(note.name)] = note.bytes;
}

void PublisherSink::tend() {
  const auto now = std::chrono::steady_clock::now();
  if (now - used_at_ < std::min(ServerWatch::timeout() / 3, max_ping_interval)) return;
  used_at_ = now;
  guarded([&] { publisher_->ping(); });
}

void PublisherSink::reopen() {
  if (dead_letters_ != nullptr) dead_letters_->reopen();
}

std::chrono::milliseconds PublisherSink::max_batch_age() const {
  return publisher_->is_full() ? std::chrono::milliseconds(0) : Sink::max_batch_age();
}

bool PublisherSink::commit(const Commit& commit) {
  // Their reader may be slow, and the messages that wait with them must not pile up.
  while (dead_letters_ != nullptr && !dead_letters_->commit(commit)) {
    if (publisher_->held_bytes() == 0 || !publisher_->is_full()) return false;
    stop_.sleep(std::chrono::milliseconds(10));
  }
  if (commit.checkpoint != std::exchange(stored_.checkpoint, commit.checkpoint))
    changed_.checkpoint = commit.checkpoint;
  committing_ = std::exchange(uncommitted_, 0);
  if (committing_ > 0) used_at_ = std::chrono::steady_clock::now();
  guarded([&] { publisher_->flush(std::exchange(changed_, {})); });
  return true;
}

bool PublisherSink::end_commit(Changes& /*changes*/, std::chrono::milliseconds wait) {
  if (!guarded([&] { return publisher_->is_flushed(wait); })) return false;
  if (std::exchange(committing_, 0) > 0) has_gone_back_ = false;
  return true;
}

}  // namespace detoast
