#include "connectors/mysql/binlog/wire.h"

#include <zlib.h>

namespace detoast::mysql {

std::string inflated(std::string_view bytes) {
  ByteReader reader = event_reader(bytes);
  const unsigned header = reader.u8();
  const std::uint64_t size = big(reader, header & 7U);
  // Deflate cannot shrink anything further.
  constexpr std::size_t best_ratio = 1040;
  if (header >> 4U != 8 || size > max_event_bytes || size > bytes.size() * best_ratio) reader.fail();
  std::string out(size, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(reader.rest().data())),
                  .avail_in = static_cast<uInt>(reader.rest().size()),
                  .total_in = 0,
                  .next_out = reinterpret_cast<Bytef*>(out.data()),
                  .avail_out = static_cast<uInt>(size)};
  const bool is_raw = (header & 8U) != 0;
  if (inflateInit2(&stream, is_raw ? -MAX_WBITS : MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
  inflateEnd(&stream);
  if (!is_whole) reader.fail();
  return out;
}

}  // namespace detoast::mysql
