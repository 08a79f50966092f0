#include "connectors/ndjson/enrich_command.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "connectors/kit/debezium_input.h"
#include "connectors/kit/options/debezium_options.h"
#include "connectors/kit/options/offload_options.h"
#include "connectors/kit/options/pipeline_settings.h"
#include "connectors/ndjson/enriched_line_sink.h"
#include "connectors/ndjson/line_source.h"
#include "processor/base/task.h"
#include "statestore/request_folder.h"
#include "statestore/state_folder.h"

namespace detoast {
namespace {

LineSourceOptions source_options(const Arguments& arguments) {
  const DecoderOptions decoder = decoder_options(arguments, read_connector(arguments));
  if (decoder.connector && decoder.connector->format == DebeziumConfig::Format::registry) {
    throw Error(ErrorKind::usage,
                "the connector's value.converter writes for a schema registry, and enrich reads only JSON",
                "Use detoast relay");
  }
  return {.decoder = decoder,
          .max_line_bytes = arguments.size_bytes("max-line", 1024, std::size_t{1} << 30U),
          .grace = arguments.duration("grace"),
          .needs_flags = arguments.has("source") && !arguments.has("no-lookup")};
}

void refuse_loop(const File& input, const LineOutput& output) {
  if (!input.is_same_file(output.file())) return;
  throw Error(ErrorKind::usage, output.file().name() + " is also the input", "Write to another file");
}

int run_enrich(const Program& program, const Arguments& arguments) {
  PipelineSettings settings(arguments);
  LineSourceOptions options = source_options(arguments);
  const bool reads_stdin = arguments.operand().empty() || arguments.operand() == "-";
  // The error of a missing file would quote it, and with it a password.
  const std::string& path = arguments.operand();
  if ((path.find("://") != std::string::npos || path.find("password=") != std::string::npos) &&
      access(path.c_str(), F_OK) != 0) {
    throw Error(ErrorKind::usage, "FILE is a connection string", "Give it after --source");
  }
  const File input = reads_stdin ? File::standard(STDIN_FILENO, "stdin") : File(arguments.operand(), O_RDONLY);
  const StopFlag& stop = stop_on_signals();

  const std::unique_ptr<Offloader> offloader = open_offloader(arguments, stop);
  std::optional<LineResolver> resolver;
  if (offloader) resolver.emplace(*offloader);
  DebeziumInput debezium(program.connectors, arguments, options.decoder, settings.loop, stop);

  const std::size_t spool_bytes = settings.cache_bytes / 6;
  TemporaryStore temporary(settings.cache_bytes - spool_bytes);
  std::optional<StateFolder> folder;
  std::optional<RequestFolder> requests;
  if (arguments.has("state")) {
    folder.emplace(arguments.text("state"), "enrich", RocksOptions{settings.cache_bytes - spool_bytes});
    requests.emplace(arguments.text("state"));
    settings.loop.all_or_nothing = !reads_stdin && input.is_regular();
  }
  TemporaryStore spool_store(spool_bytes);
  Spool spool([&]() -> Store& { return spool_store.store(); });

  LineOutput output = LineOutput::open("-", stop);
  refuse_loop(input, output);
  std::optional<LineOutput> dead_letters = settings.open_dead_letters();
  if (dead_letters) {
    refuse_loop(input, *dead_letters);
    dead_letters->finish_last_line({});
  }

  MonitorOptions watching{.writes_to_stdout = true};
  std::optional<Task> task;
  if (struct stat file{}; fstat(input.descriptor(), &file) == 0 && S_ISREG(file.st_mode)) {
    task.emplace(TaskState{TaskState::Kind::file, input.name()});
    watching.update_tasks = [&, size = static_cast<std::uint64_t>(file.st_size)] {
      task->set(static_cast<std::uint64_t>(lseek(input.descriptor(), 0, SEEK_CUR)), size);
    };
  }

  LineSource source(input, spool, std::move(options));
  EnrichedLineSink sink(output, dead_letters ? &*dead_letters : nullptr, spool, folder.has_value(),
                        resolver ? &*resolver : nullptr);
  return program.run_pipeline({source, sink, folder ? folder->store() : temporary.store(), stop, debezium.lookup(),
                               requests ? &*requests : nullptr, debezium.catalog(), nullptr, &source},
                              settings.loop, arguments, watching);
}

}  // namespace

Command enrich_command(const Program& program) {
  using Count = Option::Count;
  return {"enrich",
          "Fill the withheld values in Debezium events, from a file or stdin to stdout.",
          "[FILE|-] [OPTION...]",
          "kcat -C -J -e -b localhost:9092 -t shop.public.products | detoast enrich",
          with_pipeline_options({
              {"state", "DIR", "keep the values here for later runs, not in a temporary store"},
              {"key", "[TABLE:]COL,...", "what identifies a row; without TABLE, only for events that have no key",
               nullptr, Count::repeated},
              connector_option,
              null_is_unchanged_option,
              {"grace", "TIME", "how long a key change waits on an idle pipe for its other half", "5s"},
              {"max-line", "SIZE", "refuse longer lines", "64MiB"},
              lookup_source_option,
              {offload_option.name, offload_option.value, "where the values are that the events refer to"},
          }),
          "FILE",
          [&program](const Arguments& arguments) { return run_enrich(program, arguments); }};
}

}  // namespace detoast
