#include "connectors/iceberg/format/avro_file.h"

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include <memory>
#include <utility>

#include "processor/base/random_token.h"

namespace detoast::iceberg {
namespace {

constexpr std::string_view avro_magic = "Obj\x01";
constexpr std::size_t marker_bytes = 16;
constexpr std::size_t block_bytes = std::size_t{64} << 10U;
constexpr std::size_t max_block_bytes = std::size_t{64} << 20U;

z_stream stream_of(std::string_view input) {
  return {.next_in = reinterpret_cast<const Bytef*>(input.data()), .avail_in = static_cast<uInt>(input.size())};
}

std::string deflated(std::string_view bytes) {
  z_stream stream = stream_of(bytes);
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  std::string out(deflateBound(&stream, bytes.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
  deflate(&stream, Z_FINISH);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

/// `step` fills the room that it is given, and returns how much it has written, and whether that was all.
std::string unpacked(const std::function<std::pair<std::size_t, bool>(char* room, std::size_t size)>& step) {
  std::string out;
  for (;;) {
    const std::size_t size = out.size();
    out.resize(size + block_bytes);
    const auto [written, is_all] = step(out.data() + size, block_bytes);
    out.resize(size + written);
    if (is_all) return out;
    if (written == 0 || out.size() > max_block_bytes)
      throw Error(ErrorKind::input, "a block is damaged, or has more than 64 MiB");
  }
}

std::string unpacked_block(std::string_view bytes, const std::string& codec) {
  if (codec.empty() || codec == "null") return std::string(bytes);
  if (codec == "zstandard") {
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    return unpacked([&](char* room, std::size_t size) {
      ZSTD_outBuffer output{room, size, 0};
      const std::size_t left = ZSTD_decompressStream(context.get(), &output, &input);
      return std::pair(ZSTD_isError(left) != 0 ? 0 : output.pos, left == 0);
    });
  }
  if (codec != "deflate")
    throw Error(ErrorKind::input, fmt::format("it is compressed with {:.20}", codec),
                "Set the table's write.avro.compression-codec to gzip, and rewrite its manifests");
  z_stream stream = stream_of(bytes);
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> ending(&stream, inflateEnd);
  return unpacked([&](char* room, std::size_t size) {
    stream.next_out = reinterpret_cast<Bytef*>(room);
    stream.avail_out = static_cast<uInt>(size);
    const int status = inflate(&stream, Z_NO_FLUSH);
    return std::pair(size - stream.avail_out, status == Z_STREAM_END);
  });
}

}  // namespace

AvroFileWriter::AvroFileWriter(const std::string& schema, std::map<std::string, std::string> header)
    : file_(avro_magic), marker_(random_token().substr(0, marker_bytes)) {
  header["avro.schema"] = schema;
  header["avro.codec"] = "deflate";
  avro::put_long(file_, std::ssize(header));
  for (const auto& [name, value] : header) {
    avro::put_bytes(file_, name);
    avro::put_bytes(file_, value);
  }
  (file_ += '\0') += marker_;
}

void AvroFileWriter::add(std::string_view record) {
  block_ += record;
  ++records_;
  if (block_.size() >= block_bytes) end_block();
}

void AvroFileWriter::end_block() {
  avro::put_long(file_, std::exchange(records_, 0));
  avro::put_bytes(file_, deflated(block_));
  file_ += marker_;
  block_.clear();
}

std::string AvroFileWriter::finish() {
  if (records_ > 0) end_block();
  return std::move(file_);
}

void read_avro_file(std::string_view file,
                    const std::function<void(avro::Reader& reader, const avro::Node& record)>& take) try {
  avro::Reader reader(file);
  if (reader.take(avro_magic.size()) != avro_magic) throw Error(ErrorKind::input, "it is not an Avro file");
  std::map<std::string, std::string> header;
  for (std::int64_t count = 0; (count = reader.number()) != 0;) {
    // A count below zero has the size of its block after it.
    if (count < 0) reader.number();
    for (; count != 0; count += count < 0 ? 1 : -1) {
      std::string& value = header[std::string(reader.text())];
      value = reader.text();
    }
  }
  const std::string_view marker = reader.take(marker_bytes);
  const avro::Schema schema(header["avro.schema"]);
  while (reader.place() != file.data() + file.size()) {
    const std::int64_t count = reader.number();
    const std::string block = unpacked_block(reader.text(), header["avro.codec"]);
    if (reader.take(marker_bytes) != marker || count > std::ssize(block))
      throw Error(ErrorKind::input, "a block is damaged");
    avro::Reader records(block);
    for (std::int64_t i = 0; i < count; ++i) take(records, schema.root());
    records.expect_end();
  }
} catch (const Error& error) {
  if (error.kind() != ErrorKind::input) throw;
  throw Error(ErrorKind::failed, "a manifest cannot be read: " + error.cause(), error.fix());
}

}  // namespace detoast::iceberg
