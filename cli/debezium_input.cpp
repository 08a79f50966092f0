#include "cli/debezium_input.h"

#include "cli/debezium_options.h"
#include "processor/log.h"

namespace detoast::cli {

DebeziumInput::DebeziumInput(const Arguments& arguments, const DecoderOptions& options, LoopOptions& loop,
                             const StopFlag& stop) {
  if (options.connector) {
    for (const Caveat& caveat : caveats_of(*options.connector)) log::warn(caveat.problem + ". " + caveat.fix);
  }
  loop.unchecked_rules.insert(loop.unchecked_rules.end(), {options.keys, options.null_is_unchanged});
  if (!arguments.has("source")) return;
  const auto source = std::make_shared<postgres::PrimaryConnection>(arguments.text("source"), stop);
  catalog_.emplace(source, options);
  if (!arguments.has("no-lookup")) lookup_.emplace(source, "", stop, options.connector);

  std::erase_if(loop.unchecked_rules, std::mem_fn(&ColumnRules::empty));
  if (loop.unchecked_rules.empty()) return;
  const std::vector<KnownTable> tables = catalog_->known_tables();
  for (const ColumnRules& rules : std::exchange(loop.unchecked_rules, {})) {
    for (const std::string& message : rules.unmatched(tables, "in the source")) log::warn(message);
  }
}

}  // namespace detoast::cli
