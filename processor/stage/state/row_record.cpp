#include "processor/stage/state/row_record.h"

#include <xxhash.h>

#include <algorithm>

namespace detoast {
namespace {

// A value's tag holds its kind in the two low bits, then whether a ReadPoint follows, then its encoding.
constexpr unsigned kind_mask = 3;
constexpr unsigned read_point_bit = 4;
constexpr unsigned encoding_shift = 3;

}  // namespace

ValueHash ValueHash::of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

StoredValue StoredValue::of(ColumnId column, std::string_view bytes, Encoding encoding) {
  StoredValue value{.column = column, .kind = Kind::short_value, .encoding = encoding, .bytes = bytes};
  if (bytes.size() > max_short_bytes) {
    value.kind = Kind::long_value;
    value.hash = ValueHash::of(bytes);
    value.size_bytes = bytes.size();
  }
  return value;
}

bool StoredValue::same_value(const StoredValue& other) const {
  if (kind != other.kind || encoding != other.encoding) return false;
  return kind == Kind::long_value ? hash == other.hash && size_bytes == other.size_bytes : bytes == other.bytes;
}

const StoredValue* RowRecord::find(ColumnId column) const {
  const auto found = std::ranges::lower_bound(values, column, {}, &StoredValue::column);
  return found != values.end() && found->column == column ? &*found : nullptr;
}

void RowRecord::read(ByteReader& reader) {
  lsn = Lsn{reader.varint()};
  commit_time_us = reader.signed_varint();
  deleted_at_s = reader.signed_varint();
  revision = reader.varint();
  values.assign(reader.count(), {});
  for (StoredValue& value : values) {
    value.column = ColumnId{reader.varint32()};
    const unsigned tag = reader.u8();
    value.kind = static_cast<StoredValue::Kind>(tag & kind_mask);
    value.encoding = static_cast<Encoding>(tag >> encoding_shift);
    value.lsn = Lsn{number(lsn) - reader.varint()};
    if ((tag & read_point_bit) != 0) value.exact_from = {Lsn{reader.varint()}, reader.signed_varint()};
    if (value.kind == StoredValue::Kind::short_value) value.bytes = reader.text();
    if (value.kind == StoredValue::Kind::long_value) {
      value.size_bytes = reader.varint();
      value.hash = {reader.u64(), reader.u64()};
    }
  }
}

void RowRecord::append_to(std::string& out) const {
  put_varint(out, number(lsn));
  put_signed_varint(out, commit_time_us);
  put_signed_varint(out, deleted_at_s);
  put_varint(out, revision);
  put_varint(out, values.size());
  for (const StoredValue& value : values) {
    const bool has_read_point = value.exact_from != ReadPoint{};
    put_varint(out, static_cast<std::uint32_t>(value.column));
    out.push_back(static_cast<char>(static_cast<unsigned>(value.kind) | (has_read_point ? read_point_bit : 0) |
                                    static_cast<unsigned>(value.encoding) << encoding_shift));
    put_varint(out, number(lsn) - number(value.lsn));
    if (has_read_point) {
      put_varint(out, number(value.exact_from.lsn));
      put_signed_varint(out, value.exact_from.commit_time_us);
    }
    if (value.kind == StoredValue::Kind::short_value) put_text(out, value.bytes);
    if (value.kind == StoredValue::Kind::long_value) {
      put_varint(out, value.size_bytes);
      put_u64(out, value.hash.high);
      put_u64(out, value.hash.low);
    }
  }
}

}  // namespace detoast
