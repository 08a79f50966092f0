#include "cli/state_view.h"

#include "connectors/kafka/relay/local_state.h"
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

}  // namespace detoast::cli
