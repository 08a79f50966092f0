#include "connectors/kit/debezium_input.h"

#include "connectors/kit/fit_settings.h"
#include "connectors/kit/options/debezium_options.h"
#include "processor/base/log.h"

namespace detoast {

DebeziumInput::DebeziumInput(const Connectors& connectors, const Arguments& arguments, const DecoderOptions& options,
                             LoopOptions& loop, const StopFlag& stop)
    : looks_up_(!arguments.has("no-lookup")) {
  if (options.connector) {
    for (const Caveat& caveat : caveats_of(*options.connector)) log::warn_once(caveat.problem + ". " + caveat.fix);
  }
  loop.unchecked_rules.insert(loop.unchecked_rules.end(), {options.keys, options.null_is_unchanged});
  if (!arguments.has("source")) return;
  const std::string address = arguments.text("source");
  const SourceType& source = connectors.source_for(address);
  if (options.connector) check_connector_fits(options.connector->type, source);
  database_ = source.open_database(address, options, stop);

  std::erase_if(loop.unchecked_rules, std::mem_fn(&ColumnRules::empty));
  if (loop.unchecked_rules.empty()) return;
  const std::vector<KnownTable> tables = database_->known_tables();
  for (const ColumnRules& rules : std::exchange(loop.unchecked_rules, {})) {
    for (const std::string& message : rules.unmatched(tables, "in the source")) log::warn_once(message);
  }
}

}  // namespace detoast
