#include <fmt/core.h>

#include "connectors/kit/lines/record_line_sink.h"
#include "connectors/kit/writable_path.h"
#include "connectors/ndjson/enrich_command.h"
#include "processor/base/log.h"

namespace detoast {
namespace {

std::unique_ptr<Sink> open_file_sink(const SinkSetup& setup) {
  LineOutput output = LineOutput::open(setup.arguments.text("sink"), setup.stop);
  constexpr std::size_t kibibyte = 1024;
  if (setup.arguments.has("rotate-size") &&
      !output.rotate_at(setup.arguments.size_bytes("rotate-size", kibibyte, kibibyte << 30U)))
    log::warn("--rotate-size has no effect, since --sink is no plain file");
  return std::make_unique<RecordLineSink>(setup.encoder, std::move(output), setup.open_dead_letter_file());
}

void check_file(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!fs::is_directory(fs::absolute(path, error).parent_path(), error))
    throw Error(ErrorKind::usage, fmt::format("the folder of {} does not exist", path), "Create it");
  if (fs::is_directory(path, error) || fs::is_socket(path, error))
    throw Error(ErrorKind::usage, fmt::format("{} is a folder or a socket, not a file", path), "Name a file or a FIFO");
  check_writable(path);
}

void check_file_sink(const Arguments& arguments, const CapturePlan* /*plan*/, const StopFlag& /*stop*/,
                     Findings& findings) {
  const std::string path = arguments.text("sink");
  if (path != "-") findings.attempt("sink", "the file can be written", [&] { check_file(path); });
}

}  // namespace

Connector ndjson_connector() {
  return {.sink = SinkType{.name = "file",
                           .title = "file",
                           .address_form = "- for stdout, a path",
                           .traits = {.takes_records = true},
                           .options = {{"rotate-size", "SIZE", "move a file sink aside once it is this large"}},
                           .open = open_file_sink,
                           .check = check_file_sink},
          .commands = [](const Program& program) { return std::vector{enrich_command(program)}; }};
}

}  // namespace detoast
