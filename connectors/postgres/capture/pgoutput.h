#pragma once

// Version 1 of pgoutput's protocol. Integers are big-endian and strings end with a zero byte.
//
//   Begin     'B' commit_lsn:8 time:8 xid:4
//   Commit    'C' flags:1 commit_lsn:8 end_lsn:8 time:8
//   Relation  'R' oid:4 schema name identity:1 count:2 (flags:1 name type:4 modifier:4)*
//   Insert    'I' oid:4 'N' tuple
//   Update    'U' oid:4 [('K' | 'O') tuple] 'N' tuple
//   Delete    'D' oid:4 ('K' | 'O') tuple
//   Truncate  'T' count:4 options:1 (oid:4)*
//   Message   'M' flags:1 lsn:8 prefix size:4 bytes
//   tuple     count:2 ('n' | 'u' | 't' size:4 bytes)*

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "connectors/kit/backfill/read_rows.h"
#include "connectors/postgres/client/code_page.h"
#include "connectors/postgres/client/connection.h"
#include "processor/base/bytes.h"
#include "processor/model/event.h"

namespace detoast::postgres::pgoutput {

/// Postgres counts microseconds from the start of 2000.
inline constexpr std::int64_t epoch_us = 946'684'800'000'000;

struct Begin {
  Lsn commit_lsn;
  std::int64_t commit_time_us;
  std::uint32_t xid;
};

struct Commit {
  Lsn end_lsn;
};

struct Relation {
  struct Column {
    std::string name;
    Oid type{};
    std::int32_t modifier = -1;
    /// Part of the replica identity, which under FULL every column is.
    bool is_flagged = false;
  };

  Oid oid{};
  std::string schema;
  std::string name;
  char identity = 'd';
  std::vector<Column> columns;
};

struct Change {
  Op op;
  Oid relation;
  /// Empty if absent. Columns outside the replica identity are NULL in the old tuple, whatever its tag.
  std::string_view old_tuple;
  std::string_view new_tuple;
  /// The old tuple is tagged as a whole row, not as a key.
  bool old_is_row = false;
};

struct Truncate {
  std::vector<Oid> relations;
};

/// What pg_logical_emit_message() wrote.
struct LogicalMessage {
  bool is_transactional;
  Lsn lsn;
  std::string_view prefix, content;
};

/// Origins and types are of no use here.
struct Ignored {};

using Message = std::variant<Ignored, Begin, Commit, Relation, Change, Truncate, LogicalMessage>;

/// Its views point into `bytes`.
Message parse(std::string_view bytes);

using TupleValue = RawValue;

/// Replaces `values` with those of a tuple, which must have `count` of them unless it is absent.
void read_tuple(std::string_view tuple, std::size_t count, std::vector<TupleValue>& values);

/// The message with its names and values in UTF-8.
std::string converted(std::string_view bytes, const CodePage& page);

}  // namespace detoast::postgres::pgoutput
