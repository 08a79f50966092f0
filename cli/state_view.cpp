#include "cli/state_view.h"

#include "connectors/kafka/relay/local_state.h"
#include "processor/column_rules.h"
#include "processor/log.h"
#include "statestore/state_folder.h"

namespace detoast::cli {

void inspect(const std::string& state_folder, const std::function<void(Store&, Inspection&)>& look) {
  StateFolder::read_pipeline(state_folder);
  constexpr int tries = 5;
  for (int attempt = 1;; ++attempt) {
    try {
      const std::unique_ptr<Store> store = StateFolder::open_to_read(state_folder);
      Inspection inspection(*store, kafka::stored_scopes(*store));
      return look(*store, inspection);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::failed || attempt == tries || !StateFolder::is_in_use(state_folder)) throw;
    }
  }
}

void warn_of_unknown_tables(const std::string& state_folder, std::vector<std::string> names,
                            const std::function<std::vector<std::string>(Store&, Inspection&)>& list) {
  if (names.empty()) return;
  try {
    inspect(state_folder, [&](Store& store, Inspection& state) {
      for (const std::string& label : list(store, state)) {
        std::erase_if(names, [&](const std::string& name) { return may_name_table(name, label); });
      }
    });
  } catch (const Error&) {
    // The request may be the remedy for the damage.
    return;
  }
  for (const std::string& name : names) log::warn("this state has no table " + name + "; see detoast status");
}

}  // namespace detoast::cli
