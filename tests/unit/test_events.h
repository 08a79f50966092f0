#pragma once

#include <string>
#include <string_view>

#include "processor/base/arena.h"
#include "processor/model/event.h"

namespace detoast {

/// Makes events of one table from a short notation. A row is "name=value name=value", where the value ? is withheld,
/// - is NULL, a digit is of a fixed width, and a capital letter stands for a long value.
class TestEvents {
 public:
  static constexpr std::size_t long_bytes = 1000;

  /// The event's LSN and commit time are both `at`.
  Event make(Op op, std::string_view key, std::string_view row, std::int64_t at,
             SourceTraits source = {.redelivers = true}) {
    Event event;
    event.op = op;
    event.source = source;
    event.table = {"docs", "public.docs"};
    event.key = arena_.copy(key);
    event.lsn = Lsn{static_cast<std::uint64_t>(at)};
    event.commit_time_us = at;
    event.xid = 1;
    event.small_means_inline = op != Op::snapshot;
    if (op == Op::snapshot) event.read_at.commit_time_us = at;
    for (row = arena_.copy(row); !row.empty();) {
      const std::string_view pair = row.substr(0, row.find(' '));
      row.remove_prefix(std::min(pair.size() + 1, row.size()));
      event.cells.push_back(cell(pair.substr(0, pair.find('=')), pair.substr(pair.find('=') + 1)));
    }
    return event;
  }

  /// The row in the same notation, with ~ after a value that is flagged as looked up.
  static std::string show(const Event& event) {
    std::string row;
    for (const Cell& cell : event.cells) {
      row.append(row.empty() ? "" : " ").append(cell.name) += '=';
      if (cell.has_value()) {
        row += cell.bytes.substr(0, cell.bytes.find('.'));
      } else {
        row += cell.presence == Presence::null ? '-' : '?';
      }
      if (cell.fill == Fill::looked_up) row += '~';
    }
    return row;
  }

 private:
  Cell cell(std::string_view name, std::string_view value) {
    if (value == "?") return {.name = name, .presence = Presence::withheld};
    if (value == "-") return {.name = name};
    std::string bytes(value);
    if (value[0] >= 'A' && value[0] <= 'Z') bytes.resize(long_bytes, '.');
    return {
        .name = name, .bytes = arena_.copy(bytes), .presence = Presence::present, .can_be_withheld = value[0] > '9'};
  }

  Arena arena_;
};

}  // namespace detoast
