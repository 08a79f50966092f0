#include "connectors/ndjson/enriched_line_sink.h"

#include "connectors/ndjson/line_splicer.h"

namespace detoast {
namespace {

constexpr char output_kind = 'o';

}  // namespace

EnrichedLineSink::EnrichedLineSink(LineOutput& output, LineOutput* dead_letters, Spool& spool, bool durable,
                                   LineResolver* resolver)
    : output_(output), dead_letters_(dead_letters), spool_(spool), durable_(durable), resolver_(resolver) {
  const std::string fix = "The last lines that were read are not written: mend that reader, and give them again";
  output_.fail_if_abandoned(fix);
  if (dead_letters_ != nullptr) dead_letters_->fail_if_abandoned(fix);
}

void EnrichedLineSink::write(const Item& item) {
  const Line& line = Line::of(item);
  const bool is_next = line.sequence == next_sequence_;
  buffer_.clear();
  std::string& out = is_next ? output_.buffer() : buffer_;
  const std::size_t start = out.size();
  append_enriched(out, line, item.event);
  try {
    if (resolver_ != nullptr) resolver_->resolve(out, start);
  } catch (const Error& error) {
    // A pipe cannot be read again.
    if (error.kind() != ErrorKind::transient) throw;
    throw Error(ErrorKind::failed, error.cause(), "Run it again");
  }
  out += '\n';
  if (is_next) return advance();
  spool_.put(KeySpace::values, Spool::key(output_kind, line.sequence), buffer_);
  ++spooled_;
}

void EnrichedLineSink::dead_letter(const Item& item, std::string_view /*reason*/) {
  const Line& line = Line::of(item);
  if (item.unreadable.empty()) {
    append_enriched(dead_letters_->buffer(), line, item.event);
  } else {
    dead_letters_->buffer().append(line.text);
  }
  if (!line.continues) dead_letters_->buffer() += '\n';
  dead_letters_->wrote();
  drop(item);
}

void EnrichedLineSink::drop(const Item& item) {
  const std::uint64_t sequence = Line::of(item).sequence;
  if (sequence == next_sequence_) return advance();
  spool_.put(KeySpace::values, Spool::key(output_kind, sequence), {});
  ++spooled_;
}

void EnrichedLineSink::advance() {
  for (;;) {
    output_.wrote();
    ++next_sequence_;
    if (spooled_ == 0) return;
    const std::string key = Spool::key(output_kind, next_sequence_);
    if (!spool_.get(KeySpace::values, key, buffer_)) return;
    output_.buffer().append(buffer_);
    spool_.erase(KeySpace::values, key);
    --spooled_;
  }
}

bool EnrichedLineSink::commit(const Commit& commit) {
  bool safe = spooled_ == 0;
  if (dead_letters_ != nullptr) safe = dead_letters_->make_durable(commit.last) && safe;
  output_.flush();
  return safe && (!durable_ || output_.make_durable(commit.last));
}

}  // namespace detoast
