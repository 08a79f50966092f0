#pragma once

#include "processor/model/source.h"
#include "processor/stage/state/staged_state.h"

namespace detoast {

/// Reads the committed position and notes.
Resume load_resume(StagedState& state);
void stage_position(StagedState& state, Position position);
void stage_note(StagedState& state, const Note& note);

}  // namespace detoast
