#include "connectors/kit/lines/record_line_sink.h"

#include "formats/json/json_text.h"
#include "processor/model/flags.h"

namespace detoast {
namespace {

constexpr std::string_view line_start = R"({"topic":)";

void append_header(std::string& out, const Record::Header& header) {
  if (out.back() != '{') out += ',';
  append_json_string(out, header.name);
  header.value ? append_json_string(out += ':', *header.value) : void(out += ":null");
}

}  // namespace

RecordLineSink::RecordLineSink(RecordEncoder& encoder, LineOutput output, Sink* dead_letters)
    : encoder_(encoder), output_(std::move(output)), dead_letters_(dead_letters) {
  output_.finish_last_line(line_start);
  encoder_.leave_out_long_texts();
}

void RecordLineSink::reopen() {
  output_.reopen();
  if (dead_letters_ != nullptr) dead_letters_->reopen();
}

void RecordLineSink::append_value(const Record& record) {
  constexpr std::size_t piece_bytes = std::size_t{256} << 10U;
  const std::string_view value = record.value.value_or("null");
  std::size_t done = 0;
  for (const auto& [offset, text] : record.long_texts) {
    output_.buffer() += value.substr(done, offset - done);
    done = offset;
    for (std::size_t start = 0; start < text.size(); start += piece_bytes) {
      append_escaped(output_.buffer(), text.substr(start, piece_bytes));
      output_.wrote();
    }
  }
  output_.buffer() += value.substr(done);
}

void RecordLineSink::dead_letter(const Item& item, std::string_view reason) {
  if (dead_letters_ != nullptr) return dead_letters_->dead_letter(item, reason);
  holds_dead_letters_ = true;
  append(item, flagged_columns(item.event, unresolved_flag).empty() ? reason : "");
}

void RecordLineSink::append(const Item& item, std::string_view reason) {
  std::string& out = output_.buffer();
  for (const Record& record : encoder_.encode(item)) {
    append_json_string(out.append(line_start), record.topic);
    out.append(R"(,"key":)").append(record.key.value_or("null")).append(R"(,"headers":{)");
    for (const Record::Header& header : record.headers) append_header(out, header);
    if (!reason.empty()) append_header(out, {reason_header, reason});
    out += R"(},"value":)";
    append_value(record);
    out += "}\n";
  }
  output_.end_lines();
}

bool RecordLineSink::commit(const Commit& commit) {
  // Their reader may hang unnoticed, and what it has not taken goes with it.
  if (holds_dead_letters_ && commit.last) output_.await_durable();
  const bool safe = dead_letters_ == nullptr || dead_letters_->commit(commit);
  return output_.make_durable(commit.last) && safe;
}

}  // namespace detoast
