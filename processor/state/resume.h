#pragma once

#include "processor/source.h"
#include "processor/state/staged_state.h"

namespace detoast {

/// Reads the committed positions and notes.
Resume load_resume(StagedState& state);
void stage_position(StagedState& state, std::string_view scope, Position position);
void stage_note(StagedState& state, const Note& note);

}  // namespace detoast
