#include "processor/stage/state/resume.h"

#include "processor/stage/state/keys.h"

namespace detoast {

Resume load_resume(StagedState& state) {
  Resume resume;
  if (std::string stored; state.get(KeySpace::records, make_key(KeyKind::position, {}), stored)) {
    ByteReader reader(stored, "the position in the state");
    resume.checkpoint = {reader.varint(), reader.varint()};
  }
  state.scan(make_key(KeyKind::note, {}), {}, [&](std::string_view key, std::string_view value) {
    resume.notes.emplace(KeyParts(key).rest, value);
    return true;
  });
  return resume;
}

void stage_position(StagedState& state, Position position) {
  std::string value;
  put_varint(value, position.major);
  put_varint(value, position.minor);
  state.put(KeySpace::records, make_key(KeyKind::position, {}), value);
}

void stage_note(StagedState& state, const Note& note) {
  const std::string key = make_key(KeyKind::note, {}, note.name);
  if (note.bytes.empty()) {
    state.erase(KeySpace::records, key);
  } else {
    state.put(KeySpace::records, key, note.bytes);
  }
}

}  // namespace detoast
