#include "connectors/redis/stream_publisher.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "processor/base/log.h"
#include "processor/base/random_token.h"
#include "processor/model/source.h"

namespace detoast::redis {
namespace {

constexpr const char* format_version = "1";
constexpr std::string_view note_prefix = "note ";
// Redis serves no other client during an EXEC.
constexpr std::size_t full_bytes = std::size_t{2} << 20U;
constexpr std::size_t exchange_bytes = std::size_t{64} << 10U;
constexpr std::size_t max_checked_streams = 100'000;

std::uint64_t count_in(const std::string& text) {
  std::uint64_t count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count;
}

}  // namespace

std::string position_key(const std::string& pipeline) { return "detoast:" + pipeline + ":position"; }

void check_stream(const Connection& connection, const std::string& name, const Reply& type) {
  if (type.is_error && type.text.starts_with("NOPERM") && type.text.find("key") != std::string::npos)
    throw unroutable("the Redis user has no right to the key " + name, "Add it to the user's ACL");
  if (type.is_error) throw connection.error_of(type);
  if (type.text != "stream" && type.text != "none")
    throw unroutable(fmt::format("the key {} in Redis is a {}, and no stream", name, type.text), "Rename that key");
}

StreamPublisher::StreamPublisher(const BrokerAddress& address, const SinkSetup& setup, std::uint64_t& acknowledged)
    : setup_(setup),
      acknowledged_(acknowledged),
      connection_(address, setup.stop),
      facts_(connection_),
      streams_(setup.arguments, setup.plan.is_for_eventuate),
      key_(position_key(setup.plan.pipeline)),
      token_(random_token()) {}

StreamPublisher::Fields StreamPublisher::read_fields() {
  const std::vector<Reply> parts = connection_.call({"HGETALL", key_}).parts;
  Fields fields;
  for (std::size_t i = 0; i + 1 < parts.size(); i += 2) fields[parts[i].text] = parts[i + 1].text;
  if (fields.empty() || fields["format"] == format_version) return fields;
  throw Error(ErrorKind::usage, fmt::format("the key {} is from a newer detoast, or from another program", key_),
              "Upgrade detoast");
}

Progress StreamPublisher::take_over() {
  for (const Finding& finding : facts_.durability.all) {
    if (finding.level == Finding::Level::warn) log::warn_once(finding.text + ". " + finding.fix);
  }
  const std::string before = read_fields()["partitions"];
  const std::string partitions = std::to_string(streams_.partitions());
  if (!before.empty() && before != partitions) {
    log::warn(
        fmt::format("--partitions was {} and is now {}, so a key's new entries may go to another stream than its "
                    "old ones. Let consumers finish the old ones first",
                    before, partitions));
  }
  connection_.call({"HSET", key_, "format", format_version, "writer", token_, "partitions", partitions});
  stored_ = read_fields();
  check_for_loss();
  Progress progress;
  for (const auto& [name, value] : stored_) {
    if (name == "position" && !value.empty()) progress.checkpoint = parse_position(value);
    if (name.starts_with(note_prefix)) progress.notes[name.substr(note_prefix.size())] = value;
  }
  return progress;
}

// The source finds a position that has fallen back. It would take one that is gone for that of a new sink.
void StreamPublisher::check_for_loss() {
  const std::uint64_t entries = count_in(stored_["entries"]);
  const bool has_lost = entries < acknowledged_ || (stored_["position"].empty() && setup_.has_made(ledger_entry()));
  acknowledged_ = entries;
  if (!has_lost) return;
  const std::string cause =
      fmt::format("{} has lost what it acknowledged: it has crashed, failed over or been emptied, or is another server",
                  connection_.address().server());
  if (setup_.arguments.has("accept-gap")) return log::warn(cause + "; going on without it", {codes::gap});
  const char* const resending =
      setup_.arguments.has("poll") ? "set published back to 0 in them" : "then run detoast backfill";
  throw Gap(Error(
      ErrorKind::failed, cause,
      fmt::format("To go on without those entries, start once with --accept-gap. To send rows again, {}", resending)));
}

void StreamPublisher::check(const Record& record) {
  const std::size_t longest = std::max(record.key.value_or("").size(), record.value.value_or("").size());
  if (longest > facts_.max_field_bytes) {
    throw too_large(longest, fmt::format("the {} that Redis takes", facts_.max_field_bytes),
                    "Raise its proto-max-bulk-len");
  }
  const std::string& stream = streams_.name_of(record);
  if (checked_streams_.contains(stream)) return;
  while (!is_flushed(BrokerSocket::wait_step)) {
  }
  check_stream(connection_, stream, connection_.attempt({"TYPE", stream}));
  if (checked_streams_.size() >= max_checked_streams) checked_streams_.clear();
  checked_streams_.insert(stream);
}

void StreamPublisher::send(const Record& record, std::string_view /*id*/) {
  const std::string& stream = streams_.name_of(record);
  gathered_streams_.insert(stream);
  streams_.append_entry(gathered_, stream, record);
  ++gathered_entries_;
  if (gathered_.size() - exchanged_at_bytes_ < exchange_bytes) return;
  exchanged_at_bytes_ = gathered_.size();
  is_flushed({});
}

bool StreamPublisher::is_full() const { return gathered_.size() >= full_bytes; }

void StreamPublisher::check_writer(const Reply& token) const {
  if (token.is_error) throw connection_.error_of(token);
  if (token.text == token_) return;
  throw Error(ErrorKind::transient, token.is_nil ? fmt::format("the key {} is gone from Redis", key_)
                                                 : "another process has taken over the sink");
}

// A MULTI goes on past a command that fails, so what could make one fail is looked at right before it.
void StreamPublisher::watch() {
  append_command(connection_.output(), {"WATCH", key_});
  append_command(connection_.output(), {"HGET", key_, "writer"});
  for (const std::string& stream : gathered_streams_) append_command(connection_.output(), {"TYPE", stream});
  if (const Reply watching = connection_.next(); watching.is_error) throw connection_.error_of(watching);
  check_writer(connection_.next());
  for (const std::string& stream : std::exchange(gathered_streams_, {}))
    check_stream(connection_, stream, connection_.next());
}

std::size_t StreamPublisher::append_fields(const Fields& fields) {
  for (const auto& [name, value] : fields) {
    value.empty() ? append_command(connection_.output(), {"HDEL", key_, name})
                  : append_command(connection_.output(), {"HSET", key_, name, value});
  }
  return fields.size();
}

void StreamPublisher::flush(const Progress& changed) {
  flushing_.clear();
  if (changed.checkpoint) flushing_["position"] = to_string(*changed.checkpoint);
  for (const auto& [name, bytes] : changed.notes) flushing_[std::string(note_prefix) + name] = bytes;
  if (gathered_entries_ > 0) flushing_["entries"] = std::to_string(acknowledged_ + gathered_entries_);
  if (flushing_.empty()) return;
  watch();
  append_command(connection_.output(), {"MULTI"});
  connection_.output() += gathered_;
  replies_due_ = std::exchange(gathered_entries_, 0) + append_fields(flushing_) + 2;
  append_command(connection_.output(), {"EXEC"});
  gathered_.clear();
  if (gathered_.capacity() > 4 * full_bytes) gathered_.shrink_to_fit();
  exchanged_at_bytes_ = 0;
}

bool StreamPublisher::is_flushed(std::chrono::milliseconds wait) {
  while (replies_due_ > 0) {
    const std::optional<Reply> reply = connection_.next(wait, "a commit");
    if (!reply) return false;
    if (reply->is_error) throw connection_.error_of(*reply);
    if (--replies_due_ == 0) end_flush(*reply);
  }
  return true;
}

void StreamPublisher::end_flush(const Reply& results) {
  if (results.is_nil) throw Error(ErrorKind::transient, "another process has taken over the sink");
  if (const auto failed = std::ranges::find(results.parts, true, &Reply::is_error); failed != results.parts.end()) {
    for (auto& [name, value] : flushing_) value = stored_[name];
    for (std::size_t left = append_fields(flushing_); left > 0; --left) connection_.next();
    throw Error(ErrorKind::failed, connection_.error_of(*failed).cause() + ", and has written the rest of the commit",
                "Mend that stream. The position was put back, so the commit's other entries will come again");
  }
  for (const auto& [name, value] : flushing_) stored_[name] = value;
  acknowledged_ = count_in(stored_["entries"]);
  if (flushing_.contains("position") && !setup_.has_made(ledger_entry())) setup_.record_creation(ledger_entry());
}

void StreamPublisher::ping() { check_writer(connection_.attempt({"HGET", key_, "writer"})); }

}  // namespace detoast::redis
