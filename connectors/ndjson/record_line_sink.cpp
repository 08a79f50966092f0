#include "connectors/ndjson/record_line_sink.h"

#include "processor/json/json_text.h"

namespace detoast {
namespace {

constexpr std::string_view line_start = R"({"topic":)";

}  // namespace

RecordLineSink::RecordLineSink(RecordEncoder& encoder, LineOutput& output, LineOutput* dead_letters)
    : encoder_(encoder), output_(output), dead_letters_(dead_letters) {
  output_.mend(line_start);
  if (dead_letters_ != nullptr) dead_letters_->mend(line_start);
}

void RecordLineSink::append(LineOutput& to, const Item& item) {
  std::string& out = to.buffer();
  for (const Record& record : encoder_.encode(item)) {
    append_json_string(out.append(line_start), record.topic);
    out.append(R"(,"key":)").append(record.key.value_or("null")).append(R"(,"headers":{)");
    for (const Record::Header& header : record.headers) {
      if (out.back() != '{') out += ',';
      append_json_string(out, header.name);
      append_json_string(out += ':', header.value);
    }
    out.append(R"(},"value":)").append(record.value.value_or("null")).append("}\n");
  }
  to.wrote();
}

bool RecordLineSink::commit(const Commit& commit) {
  const bool safe = dead_letters_ == nullptr || dead_letters_->make_durable(commit.last);
  return output_.make_durable(commit.last) && safe;
}

}  // namespace detoast
