#include "connectors/kit/shape/rename_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "processor/base/bytes.h"

namespace detoast {
namespace {

constexpr std::string_view columns_note_prefix = "columns ";

}  // namespace

void RenameWatch::rewind(const Resume& resume) {
  columns_.clear();
  changed_.clear();
  for (const Notes* notes : {&resume.notes, &resume.sink.notes}) {
    for (const auto& note : *notes) {
      if (note.first.starts_with(columns_note_prefix)) columns_.insert(note);
    }
  }
}

void RenameWatch::see(const TableSchema& table) {
  const std::string& label = table.identity->label;
  const std::string note = std::string(columns_note_prefix) + table.identity->id;
  const auto is_hidden = [&](const std::string& name) { return rules_.hides(label, name, true); };
  if (!columns_.contains(note) && std::ranges::none_of(table.columns, is_hidden, &ColumnSchema::name)) return;

  std::string& stored = columns_[note];
  std::set<std::string> gone;
  for (ByteReader reader(stored, "the note of a table's columns"); !reader.empty();) gone.emplace(reader.text());
  std::string now;
  const ColumnSchema* shown = nullptr;
  for (const ColumnSchema& column : table.columns) {
    put_text(now, column.name);
    if (gone.erase(column.name) == 0 && !rules_.hides(label, column.name)) shown = &column;
  }
  if (const auto hidden = std::ranges::find_if(gone, is_hidden); hidden != gone.end() && shown != nullptr) {
    throw Error(
        ErrorKind::usage,
        fmt::format("{} of {} is masked or left out, and may have been renamed to {}, which is not", *hidden, label,
                    shown->name),
        fmt::format(
            "Name both columns in that rule, until capture has caught up. If {} is another column, take {} out of "
            "the rule",
            shown->name, *hidden));
  }
  if (std::exchange(stored, now) != now) changed_.insert(note);
}

void RenameWatch::add_notes(std::vector<Note>& notes) {
  for (const std::string& name : std::exchange(changed_, {})) {
    const auto note = columns_.find(name);
    notes.push_back({note->first, note->second});
  }
}

}  // namespace detoast
