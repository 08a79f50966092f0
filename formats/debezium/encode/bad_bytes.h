#pragma once

// Texts from a source whose encoding has bytes with no UTF-8 form.

#include "processor/base/arena.h"
#include "processor/model/event.h"

namespace detoast {

/// Throws ErrorKind::input, with the column's name, if a value of the event is not UTF-8.
void check_texts(const Event& event);

/// Puts U+FFFD and two hexadecimal digits in place of each such byte. A byte 0xFF gets no digits: a source that has
/// converted the text writes it before those of the byte that it could not convert.
void mend_texts(Event& event, Arena& arena);

}  // namespace detoast
