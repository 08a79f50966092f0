#include "connectors/postgres/capture/pgoutput.h"

namespace detoast::postgres::pgoutput {
namespace {

constexpr const char* what = "a message from Postgres's replication stream";

inline TupleValue read_value(ByteReader& reader) {
  switch (reader.u8()) {
    case 'n':
      return {Presence::null};
    case 'u':
      return {Presence::withheld};
    case 't':
      return {Presence::present, reader.take(reader.u32())};
    default:
      reader.fail();
  }
}

Relation read_relation(ByteReader& reader) {
  Relation relation{Oid{reader.u32()}, std::string(reader.c_string()), std::string(reader.c_string()),
                    static_cast<char>(reader.u8())};
  for (unsigned left = reader.u16(); left > 0; --left) {
    const bool is_flagged = (reader.u8() & 1U) != 0;
    relation.columns.push_back(
        {std::string(reader.c_string()), Oid{reader.u32()}, static_cast<std::int32_t>(reader.u32()), is_flagged});
  }
  return relation;
}

Change read_change(ByteReader& reader, Op op) {
  Change change{op, Oid{reader.u32()}};
  std::uint8_t tag = reader.u8();
  if (tag == 'K' || tag == 'O') {
    change.old_is_row = tag == 'O';
    const std::string_view start = reader.rest();
    for (unsigned left = reader.u16(); left > 0; --left) read_value(reader);
    change.old_tuple = start.substr(0, start.size() - reader.rest().size());
    if (op == Op::remove) return change;
    tag = reader.u8();
  }
  if (tag != 'N' || op == Op::remove || reader.empty()) reader.fail();
  change.new_tuple = reader.rest();
  return change;
}

Truncate read_truncate(ByteReader& reader) {
  Truncate truncate;
  std::uint32_t left = reader.u32();
  reader.u8();
  for (; left > 0; --left) truncate.relations.push_back(Oid{reader.u32()});
  return truncate;
}

/// Copies a message, and converts the texts in it.
class Conversion {
 public:
  Conversion(std::string_view bytes, const CodePage& page) : reader(bytes, what), page_(page) {}

  char copy_tag() { return (out += reader.take(1)).back(); }
  void copy(std::size_t size) { out += reader.take(size); }
  unsigned copy_count() {
    const std::string_view count = reader.take(2);
    out += count;
    return ByteReader(count, what).u16();
  }
  void convert_name() { out.append(page_.to_utf8(reader.c_string())) += '\0'; }

  void convert_tuple() {
    for (unsigned left = copy_count(); left > 0; --left) {
      if (copy_tag() != 't') continue;
      const std::string text = page_.to_utf8(reader.take(reader.u32()));
      std::string size;
      put_u64(size, text.size());
      out.append(size, 4) += text;
    }
  }

  ByteReader reader;
  std::string out;

 private:
  const CodePage& page_;
};

}  // namespace

std::string converted(std::string_view bytes, const CodePage& page) {
  Conversion message(bytes, page);
  const char tag = message.copy_tag();
  if (tag == 'I' || tag == 'U' || tag == 'D') {
    for (message.copy(4); !message.reader.empty(); message.convert_tuple()) message.copy_tag();
  } else if (tag == 'R') {
    message.copy(4);
    message.convert_name();
    message.convert_name();
    message.copy(1);
    for (unsigned left = message.copy_count(); left > 0; --left) {
      message.copy(1);
      message.convert_name();
      message.copy(8);
    }
  } else if (tag == 'M') {
    message.copy(9);
    message.convert_name();
  }
  return std::move(message.out.append(message.reader.rest()));
}

Message parse(std::string_view bytes) {
  ByteReader reader(bytes, what);
  switch (reader.u8()) {
    case 'B':
      return Begin{Lsn{reader.u64()}, static_cast<std::int64_t>(reader.u64() + epoch_us), reader.u32()};
    case 'C':
      reader.take(9);
      return Commit{Lsn{reader.u64()}};
    case 'R':
      return read_relation(reader);
    case 'I':
      return read_change(reader, Op::create);
    case 'U':
      return read_change(reader, Op::update);
    case 'D':
      return read_change(reader, Op::remove);
    case 'T':
      return read_truncate(reader);
    case 'M':
      return LogicalMessage{(reader.u8() & 1U) != 0, Lsn{reader.u64()}, reader.c_string(), reader.take(reader.u32())};
    case 'O':
    case 'Y':
      return Ignored{};
    default:
      reader.fail();
  }
}

void read_tuple(std::string_view tuple, std::size_t count, std::vector<TupleValue>& values) {
  values.assign(count, {});
  if (tuple.empty()) return;
  ByteReader reader(tuple, what);
  if (reader.u16() != count) reader.fail();
  for (TupleValue& value : values) value = read_value(reader);
}

}  // namespace detoast::postgres::pgoutput
