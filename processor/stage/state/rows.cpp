#include "processor/stage/state/rows.h"

#include <lz4.h>

#include <algorithm>

#include "detoast/error.h"

namespace detoast {
namespace {

// The first byte of a stored long value.
constexpr char stored_plain = 0;
constexpr char stored_lz4 = 1;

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
    if (value.kind == StoredValue::Kind::long_value) long_values.emplace_back(value.column, value.hash);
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
  for (const auto& [column, hash] : row.long_values) {
    const StoredValue* now = row.record.find(column);
    if (now == nullptr || now->kind != StoredValue::Kind::long_value) {
      state_.erase(KeySpace::values, value_key(row.key, column));
    }
  }
  for (const StoredValue& value : row.record.values) {
    if (value.kind != StoredValue::Kind::long_value) continue;
    const auto stored = std::ranges::lower_bound(row.long_values, value.column, {}, [](auto& v) { return v.first; });
    if (stored != row.long_values.end() && stored->first == value.column && stored->second == value.hash) continue;
    put_long_value(value_key(row.key, value.column), value.bytes);
  }
  buffer_.clear();
  row.record.append_to(buffer_);
  state_.put(KeySpace::records, row.key, buffer_.append(trailer));
}

void Rows::erase(const Row& row) {
  if (!row.exists) return;
  for (const auto& [column, hash] : row.long_values) state_.erase(KeySpace::values, value_key(row.key, column));
  state_.erase(KeySpace::records, row.key);
}

// Compressing here, and not in the store, also shrinks the staged state, the store's log and its cache.
void Rows::put_long_value(std::string_view key, std::string_view bytes) {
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
  state_.put(KeySpace::values, key, buffer_);
}

std::string_view Rows::read(const Row& row, const StoredValue& value, Arena& arena) {
  if (value.kind != StoredValue::Kind::long_value || !value.bytes.empty()) return value.bytes;
  char* out = arena.allocate(value.size_bytes);
  const std::string_view bytes(out, value.size_bytes);
  if (!state_.get(KeySpace::values, value_key(row.key, value.column), buffer_) || !unpack(buffer_, out, bytes.size()) ||
      ValueHash::of(bytes) != value.hash) {
    throw Error(ErrorKind::failed, "a value in the state is damaged: it does not match its hash",
                "Check the disk, then drop the stored values with `detoast state forget --state DIR`");
  }
  return bytes;
}

}  // namespace detoast
