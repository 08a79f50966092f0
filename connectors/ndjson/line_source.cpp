#include "connectors/ndjson/line_source.h"

#include <fmt/core.h>

#include "connectors/ndjson/salvage.h"
#include "detoast/error.h"
#include "formats/debezium/decode/broken_json.h"

namespace detoast {

LineSource::LineSource(const File& input, Spool& spool, LineSourceOptions options)
    : reader_(input, options.max_line_bytes),
      decoder_(std::move(options.decoder)),
      waiting_(spool),
      grace_(options.grace),
      needs_flags_(options.needs_flags) {}

bool LineSource::read(Batch& batch, std::chrono::milliseconds wait) {
  using Clock = std::chrono::steady_clock;
  lines_.clear();
  add_waiting(batch);
  if (batch.empty() && !failed_) add_new(batch);
  // Past the grace period there is nothing to wait for, but input that has come in the meantime goes first.
  const bool overdue = !waiting_.empty() && Clock::now() - last_input_ >= grace_;
  bool got_input = false;
  while (batch.empty() && !stopped_ && reader_.fill(overdue || got_input ? std::chrono::milliseconds(0) : wait)) {
    got_input = true;
    last_input_ = Clock::now();
    add_new(batch);
  }
  const bool ended = stopped_ || reader_.at_end();
  while (batch.empty() && (ended || (overdue && !got_input)) && waiting_.give_up_earliest()) add_waiting(batch);
  return !(batch.empty() && ended);
}

void LineSource::add_waiting(Batch& batch) {
  waiting_.offer([&](Line line, bool wait_is_over) {
    line.text = batch.arena().copy(line.text);
    add(batch, line).event.topic.wait_is_over = wait_is_over;
    return !batch.is_full();
  });
}

void LineSource::add_new(Batch& batch) {
  while (!batch.is_full()) {
    const std::optional<LineReader::Text> text = reader_.next();
    if (!text) return;
    const Line line{
        .sequence = next_sequence_++, .number = text->number, .text = text->bytes, .continues = text->continues};
    if (!text->too_long) {
      add(batch, line);
      continue;
    }
    Item& item = batch.add();
    item.raw = &lines_.emplace_back(line);
    item.size_bytes = line.text.size();
    item.is_remainder = in_long_line_;
    in_long_line_ = line.continues;
    if (!item.is_remainder) find_key(line.text, item, batch.arena());
    item.unreadable = batch.arena().copy(
        fmt::format("longer than {} bytes, the limit that --max-line sets{}", reader_.max_text_bytes(),
                    line.text.starts_with('[') ? "; if it is a top-level JSON array, split it with jq -c '.[]'" : ""));
  }
}

Item& LineSource::add(Batch& batch, const Line& line) {
  Line& kept = lines_.emplace_back(line);
  Item& item = batch.add();
  item.raw = &kept;
  item.size_bytes = line.text.size();
  try {
    decode(kept, item, batch.arena());
  } catch (const Error& error) {
    item.event.clear();
    item.unreadable = batch.arena().copy(error.what());
    item.is_misuse = error.kind() == ErrorKind::usage;
    find_key(line.text, item, batch.arena());
    item.unchanged_columns = batch.arena().copy(columns_shown_unchanged(line.text, decoder_.markers()));
  }
  batch.account(item);
  return item;
}

void LineSource::find_key(std::string_view broken, Item& item, Arena& arena) {
  Arena scratch;
  for (const std::string& start : salvaged_starts(broken)) {
    Line line{.text = scratch.copy(start)};
    Event event;
    try {
      const JsonRecord record = parser_.parse(line, scratch);
      // A start that ends within the key would give only a part of it.
      const std::string_view key = record.key.raw();
      if (record.key.is(JsonType::object) && start.find(key) != std::string::npos &&
          broken.find(key) == std::string::npos) {
        continue;
      }
      decoder_.decode(record, scratch, event);
    } catch (const Error&) {
      continue;
    }
    if (!event.key) continue;
    item.event.key = arena.copy(*event.key);
    return;
  }
}

void LineSource::decode(Line& line, Item& item, Arena& arena) {
  Event& event = item.event;
  decoder_.decode(parser_.parse(line, arena), arena, event);
  event.topic.can_flag = line.headers_form != Line::Headers::no_room;
  if (needs_flags_ && !event.topic.can_flag && !event.cells.empty()) {
    throw Error(ErrorKind::usage, "a line of this shape has no headers, so a looked-up value could not be flagged",
                "Read the topic with kcat -J, or leave out --source");
  }
}

void LineSource::stop(const Item* failed) {
  stopped_ = true;
  if (failed == nullptr) return;
  failed_ = true;
  waiting_.cut_at(Line::of(*failed).sequence);
}

std::string LineSource::locate(const Item& item) const { return fmt::format("line {}", Line::of(item).number); }

}  // namespace detoast
