#include "cli/state_view.h"

#include <sys/resource.h>

#include <system_error>

#include "cli/newest_stores.h"
#include "connectors/all.h"
#include "connectors/kit/table_notes.h"
#include "processor/base/log.h"
#include "processor/model/column_rules.h"
#include "processor/model/store_unavailable.h"
#include "processor/stage/state/resume.h"
#include "statestore/state_folder.h"

namespace detoast::cli {
namespace {

/// The store can then keep more of a running pipeline's files from going away.
void raise_file_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void inspect(const std::string& state_folder, const std::function<void(Store&, Inspection&)>& look) {
  const PipelineType* const type = all_connectors().pipeline_type(StateFolder::read_pipeline(state_folder));
  raise_file_limit();
  constexpr int tries = 5;
  for (int attempt = 1;; ++attempt) {
    const bool was_in_use = StateFolder::is_in_use(state_folder);
    try {
      NewestStores store(StateFolder::open_to_read(state_folder), type);
      Inspection inspection(store, store.scopes());
      return look(store, inspection);
    } catch (const std::bad_alloc&) {
      throw StoreUnavailable("cannot read the state in " + state_folder + ": out of memory",
                             "Give it more memory; nothing is lost");
    } catch (const std::system_error& error) {
      throw StoreUnavailable("cannot read the state in " + state_folder + ": " + error.what(),
                             "Raise the limits on memory and threads; nothing is lost");
    } catch (const Error& error) {
      const bool may_have_moved = was_in_use || StateFolder::is_in_use(state_folder);
      if (error.kind() != ErrorKind::failed || attempt == tries || !may_have_moved) throw;
    }
  }
}

Progress read_progress(const std::string& state_folder) {
  Progress stored;
  inspect(state_folder, [&](Store& store, Inspection&) {
    StagedState state(store);
    stored = load_resume(state);
  });
  return stored;
}

std::vector<std::string> captured_tables(Store& store) {
  StagedState staged(store);
  std::vector<std::string> ids;
  for (const auto& [name, bytes] : load_resume(staged).notes) {
    if (name.starts_with(table_note_prefix)) ids.push_back(name.substr(table_note_prefix.size()));
  }
  return ids;
}

void warn_of_unknown_tables(const std::string& state_folder, std::vector<std::string> names,
                            const std::function<std::vector<std::string>(Store&, Inspection&)>& list) {
  if (names.empty()) return;
  try {
    inspect(state_folder, [&](Store& store, Inspection& state) {
      for (const std::string& label : list(store, state)) {
        std::erase_if(names, [&](const std::string& name) { return TablePattern(name).may_name_label(label); });
      }
    });
  } catch (const Error&) {
    // The request may be the remedy for the damage.
    return;
  }
  for (const std::string& name : names) log::warn("this state has no table " + name + "; see detoast status");
}

}  // namespace detoast::cli
