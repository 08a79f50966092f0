#include "processor/stage/state/rows.h"

#include <lz4.h>

#include <algorithm>

#include "detoast/error.h"
#include "processor/base/codes.h"

namespace detoast {
namespace {

// The first byte of a stored long value.
constexpr char stored_plain = 0;
constexpr char stored_lz4 = 1;
constexpr char stored_in_pieces = 2;

// The store holds what it writes several times over.
constexpr std::size_t max_whole_bytes = std::size_t{8} << 20U;
constexpr std::size_t piece_bytes = std::size_t{1} << 20U;

bool unpack(std::string_view stored, char* out, std::size_t size) {
  if (stored.empty()) return false;
  const std::string_view body = stored.substr(1);
  if (stored[0] == stored_lz4) {
    return LZ4_decompress_safe(body.data(), out, static_cast<int>(body.size()), static_cast<int>(size)) ==
           static_cast<int>(size);
  }
  return stored[0] == stored_plain && body.size() == size && body.copy(out, size) == size;
}

}  // namespace

void Row::parse() {
  ByteReader reader(bytes, "a row record in the state");
  record.read(reader);
  trailer = reader.rest();
  exists = true;
  long_values.clear();
  for (const StoredValue& value : record.values) {
    if (value.kind == StoredValue::Kind::long_value) long_values.push_back(value);
  }
}

void Row::clear() {
  exists = false;
  record.values.clear();
  record = {.values = std::move(record.values)};
  trailer = {};
  long_values.clear();
}

void Rows::load(Row& row) {
  if (state_.get(KeySpace::records, row.key, row.bytes)) {
    row.parse();
  } else {
    row.clear();
  }
}

void Rows::save(const Row& row, std::string_view trailer) {
  for (const StoredValue& old : row.long_values) {
    const StoredValue* now = row.record.find(old.column);
    const bool is_long = now != nullptr && now->kind == StoredValue::Kind::long_value;
    if (!is_long) state_.erase(KeySpace::values, value_key(row.key, old.column));
    if (!is_long || now->hash != old.hash) erase_pieces(row, old);
  }
  for (const StoredValue& value : row.record.values) {
    if (value.kind != StoredValue::Kind::long_value) continue;
    const auto stored = std::ranges::lower_bound(row.long_values, value.column, {}, &StoredValue::column);
    if (stored != row.long_values.end() && stored->column == value.column && stored->hash == value.hash) continue;
    put_long_value(value_key(row.key, value.column), value.bytes);
  }
  buffer_.clear();
  row.record.append_to(buffer_);
  state_.put(KeySpace::records, row.key, buffer_.append(trailer));
}

void Rows::erase(const Row& row) {
  if (!row.exists) return;
  for (const StoredValue& value : row.long_values) {
    state_.erase(KeySpace::values, value_key(row.key, value.column));
    erase_pieces(row, value);
  }
  state_.erase(KeySpace::records, row.key);
}

void Rows::erase_pieces(const Row& row, const StoredValue& value) {
  if (value.size_bytes <= max_whole_bytes || !spill_) return;
  const std::string key = value_key(row.key, value.column);
  for (std::size_t i = 0; i * piece_bytes < value.size_bytes; ++i) state_.erase(KeySpace::values, piece_key(key, i));
}

bool Rows::fits(std::string_view bytes, std::size_t max_bytes) {
  return bytes.size() < max_bytes || pack(bytes).size() <= max_bytes;
}

// Compressing here, and not in the store, also shrinks the staged state, the store's log and its cache.
const std::string& Rows::pack(std::string_view bytes) {
  buffer_.resize(1 + bytes.size());
  const int size = static_cast<int>(bytes.size());
  const int packed = bytes.size() > LZ4_MAX_INPUT_SIZE
                         ? 0
                         : LZ4_compress_default(bytes.data(), buffer_.data() + 1, size, size - size / 8);
  buffer_[0] = packed > 0 ? stored_lz4 : stored_plain;
  if (packed > 0) {
    buffer_.resize(1 + static_cast<std::size_t>(packed));
  } else {
    std::ranges::copy(bytes, buffer_.begin() + 1);
  }
  return buffer_;
}

void Rows::put_long_value(const std::string& key, std::string_view bytes) {
  if (bytes.size() <= max_whole_bytes || !spill_) return state_.put(KeySpace::values, key, pack(bytes));
  state_.put(KeySpace::values, key, {&stored_in_pieces, 1});
  for (std::size_t i = 0; i * piece_bytes < bytes.size(); ++i) {
    state_.put(KeySpace::values, piece_key(key, i), pack(bytes.substr(i * piece_bytes, piece_bytes)));
    spill_();
  }
}

bool Rows::read_long_value(const std::string& key, char* out, std::size_t size) {
  if (!state_.get(KeySpace::values, key, buffer_)) return false;
  if (!buffer_.starts_with(stored_in_pieces)) return unpack(buffer_, out, size);
  for (std::size_t at = 0; at < size; at += piece_bytes) {
    if (!state_.get(KeySpace::values, piece_key(key, at / piece_bytes), buffer_) ||
        !unpack(buffer_, out + at, std::min(piece_bytes, size - at))) {
      return false;
    }
  }
  return true;
}

std::string_view Rows::read(const Row& row, const StoredValue& value, Arena& arena) {
  if (value.kind != StoredValue::Kind::long_value || !value.bytes.empty()) return value.bytes;
  char* out = arena.allocate(value.size_bytes);
  const std::string_view bytes(out, value.size_bytes);
  if (!read_long_value(value_key(row.key, value.column), out, bytes.size()) || ValueHash::of(bytes) != value.hash) {
    throw Error(ErrorKind::failed, "a value in the state is damaged: it does not match its hash",
                "Check the disk, then drop the stored values with `detoast state forget --state DIR`")
        .coded(codes::state_damaged);
  }
  return bytes;
}

}  // namespace detoast
