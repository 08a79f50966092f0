#include "processor/state/resume.h"

#include "processor/state/keys.h"

namespace detoast {

Resume load_resume(StagedState& state) {
  Resume resume;
  state.scan(key_prefix(KeyKind::position), {}, [&](std::string_view key, std::string_view value) {
    ByteReader reader(value, "a position in the state");
    Position& position = resume.checkpoint[std::string(KeyParts(key).scope)];
    position.major = reader.varint();
    position.minor = reader.varint();
    return true;
  });
  state.scan(key_prefix(KeyKind::note), {}, [&](std::string_view key, std::string_view value) {
    resume.notes.emplace(KeyParts(key).rest, value);
    return true;
  });
  return resume;
}

void stage_position(StagedState& state, std::string_view scope, Position position) {
  std::string value;
  put_varint(value, position.major);
  put_varint(value, position.minor);
  state.put(Shelf::records, make_key(KeyKind::position, scope), value);
}

void stage_note(StagedState& state, const Note& note) {
  const std::string key = make_key(KeyKind::note, {}, note.name);
  if (note.bytes.empty()) {
    state.erase(Shelf::records, key);
  } else {
    state.put(Shelf::records, key, note.bytes);
  }
}

}  // namespace detoast
