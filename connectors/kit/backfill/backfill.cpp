#include "connectors/kit/backfill/backfill.h"

#include "connectors/kit/table_notes.h"
#include "processor/base/bytes.h"
#include "processor/base/string_map.h"

namespace detoast {
namespace {

// The table's id follows. A wanted key's note then has a zero byte and the key.
constexpr std::string_view note_prefix = "backfill ";

enum class NoteKind : std::uint8_t { keys = 0, scan = 1, initial_scan = 2 };

// The bits of a last byte, which is there only if one is set.
constexpr unsigned silent_scan = 1;
constexpr unsigned silent_keys = 2;
// These two say that more follows.
constexpr unsigned has_order = 4;
constexpr unsigned is_pruning = 8;

std::string key_notes_prefix(const std::string& table_id) { return std::string(note_prefix) + table_id + '\0'; }

}  // namespace

Backfill Backfill::load(const Notes& notes, const std::string& table_id) {
  Backfill backfill;
  const std::string prefix = key_notes_prefix(table_id);
  for (auto note = notes.lower_bound(prefix); note != notes.end() && note->first.starts_with(prefix); ++note) {
    backfill.want(std::string_view(note->first).substr(prefix.size()));
  }
  backfill.unsaved_keys_.clear();
  const auto note = notes.find(std::string(note_prefix) + table_id);
  if (note == notes.end()) return backfill;
  backfill.saved_ = note->second;
  ByteReader reader(note->second, "the note of a backfill in the state");
  const NoteKind kind{reader.u8()};
  backfill.signature = reader.text();
  backfill.rows_per_s = reader.varint();
  backfill.rows_read = reader.varint();
  if (kind != NoteKind::keys) backfill.scan = {kind == NoteKind::initial_scan, reader.texts(), reader.texts()};
  const unsigned bits = reader.empty() ? 0 : reader.u8();
  backfill.keys_are_silent_ = (bits & silent_keys) != 0;
  if (!backfill.scan) return backfill;
  backfill.scan->is_silent = (bits & silent_scan) != 0;
  if ((bits & has_order) != 0) backfill.scan->order = reader.text();
  if ((bits & is_pruning) != 0) backfill.scan->pruned_to = reader.texts();
  backfill.wants_look = (bits & is_pruning) != 0;
  return backfill;
}

std::optional<std::string_view> Backfill::table_of(std::string_view note_name) {
  if (!note_name.starts_with(note_prefix)) return std::nullopt;
  note_name.remove_prefix(note_prefix.size());
  return note_name.substr(0, note_name.find('\0'));
}

std::map<std::string, std::uint64_t> Backfill::rows_read_by_table(const Notes& notes) {
  std::map<std::string, std::uint64_t> rows;
  for (const auto& [name, bytes] : notes) {
    const std::optional<std::string_view> id = table_of(name);
    if (!id || name.find('\0') != std::string::npos) continue;
    // An id is the label with SQL's quotes.
    std::string label;
    for (std::size_t i = 1; i + 1 < id->size(); ++i) {
      if ((*id)[i] == '"' && (*id)[++i] == '.') {
        label += (*id)[i++];
      } else {
        label += (*id)[i];
      }
    }
    rows[label] = load(notes, std::string(*id)).rows_read;
  }
  return rows;
}

std::string Backfill::serialize() const {
  if (!is_pending()) return {};
  std::string out{static_cast<char>(!scan              ? NoteKind::keys
                                    : scan->is_initial ? NoteKind::initial_scan
                                                       : NoteKind::scan)};
  put_text(out, signature);
  put_varint(out, rows_per_s);
  put_varint(out, rows_read);
  if (scan) {
    put_texts(out, scan->after);
    put_texts(out, scan->until);
  }
  const Scan& range = scan ? *scan : Scan();
  const unsigned bits = (range.is_silent ? silent_scan : 0) | (keys_are_silent_ ? silent_keys : 0) |
                        (range.order.empty() ? 0 : has_order) | (range.pruned_to ? is_pruning : 0);
  if (bits != 0) out += static_cast<char>(bits);
  if (!range.order.empty()) put_text(out, range.order);
  if (range.pruned_to) put_texts(out, *range.pruned_to);
  return out;
}

// The sink's keys say nothing until the stream has passed what made its rows stale, which the look waits for.
void Backfill::carry_out(std::string order) {
  cancel();
  scan = {.order = std::move(order)};
  if (!orders_pruning(scan->order)) return;
  scan->pruned_to.emplace();
  wants_look = true;
}

void Backfill::start_scan(bool is_initial, bool is_silent) {
  if (scan && !scan->order.empty()) return carry_out(scan->order);
  cancel();
  scan = {.is_initial = is_initial, .is_silent = is_silent};
}

void Backfill::advance(std::vector<std::string> after, std::vector<std::string> until) {
  scan.value().after = std::move(after);
  scan->until = std::move(until);
}

void Backfill::end_scan() { scan.reset(); }

void Backfill::want(std::string_view key, bool is_silent) {
  keys_are_silent_ = is_silent && (wanted_.empty() || keys_are_silent_);
  if (!wanted_.emplace(key).second) return;
  wanted_bytes_ += key.size() + entry_overhead_bytes;
  unsaved_keys_.emplace(key);
}

void Backfill::settle(std::string_view key) {
  const auto found = wanted_.find(key);
  if (found == wanted_.end()) return;
  wanted_bytes_ -= key.size() + entry_overhead_bytes;
  unsaved_keys_.insert(wanted_.extract(found));
}

void Backfill::cancel() {
  scan.reset();
  signature.clear();
  rows_read = 0;
  not_before = {};
  unsaved_keys_.merge(wanted_);
  wanted_.clear();
  wanted_bytes_ = 0;
}

// A commit may fall between any two. The table's own note comes first, since a new scan covers the keys that go.
std::vector<Note> Backfill::take_notes(const std::string& table_id, Arena& arena) {
  std::vector<Note> notes;
  if (std::string bytes = serialize(); bytes != saved_) {
    notes.push_back({arena.copy(std::string(note_prefix) + table_id), arena.copy(bytes)});
    saved_ = std::move(bytes);
  }
  for (const std::string& key : unsaved_keys_) {
    notes.push_back({arena.copy(key_notes_prefix(table_id) + key), wanted_.contains(key) ? "1" : ""});
  }
  unsaved_keys_.clear();
  return notes;
}

}  // namespace detoast
