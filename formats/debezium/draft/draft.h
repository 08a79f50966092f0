#pragma once

// A record as Connect has it before its converter, but with no value in it: each part says where its value comes from.
// All events of one kind of one table share a draft, so transforms run once, and not for each event.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "formats/connect/inferred_schema.h"
#include "processor/base/arena.h"
#include "processor/model/record.h"

namespace detoast {

/// The event that a draft is written for.
struct Occasion {
  const Event& event;
  std::int64_t now_ns;
  /// What lies between the event's own order in its transaction and that of this record.
  std::uint64_t order_offset;
  /// The rows as the value shows them. The key takes the event's own.
  std::span<const Cell> before, after;
  /// For one value at a time, such as a fact's text.
  std::string& scratch;
  Arena& arena;
  /// If it is set, long texts are listed there and not written.
  std::vector<Record::LongText>* long_texts = nullptr;
  /// For a row of an outbox whose payload is expanded: that as JSON.
  std::string_view expanded_payload;
};

struct JsonText {
  std::string_view json;
};
using FactValue = std::variant<std::monostate, std::int64_t, std::string_view, JsonText>;
/// Gives a value that is not a column's, such as the commit time.
using Fact = FactValue (*)(const Occasion& occasion);

/// A value that differs from event to event.
struct Slot {
  const Cell& cell_in(const Occasion& occasion) const {
    if (is_in_key) return is_old ? occasion.event.old_cells[column] : occasion.event.cells[column];
    return is_old ? occasion.before[column] : occasion.after[column];
  }
  /// True if `null_json` is to be written for the cell.
  bool counts_as_null(const Cell& cell) const {
    return cell.presence == Presence::null || (is_filler && !cell.has_value());
  }

  /// Null for a column.
  Fact fact = nullptr;
  std::size_t column = 0;
  bool is_old = false;
  bool is_in_key = false;
  /// The row is an old one, of which the log has only the key.
  bool is_filler = false;
  std::string null_json = "null";
};

/// A key, a value or a header, or a field of one.
struct Part {
  static Part constant(ConnectSchema schema, std::string json);
  static Part text(const std::string& name, std::string_view text, bool is_optional = false);
  static Part of_fact(ConnectSchema schema, Fact fact);
  static Part structure(ConnectSchema head, std::vector<Part> fields);

  /// True for a struct that is made of `fields`. One that is a column's value is not.
  bool has_fields() const { return !slot && json.empty(); }
  /// Null if it has none of this name.
  const Part* field(std::string_view name) const;
  Part as(std::string name) const;
  ConnectSchema whole_schema() const;
  /// Has each null in it written as its schema's default, as most of Connect does.
  void replace_nulls();

  /// That of a struct lacks the parts that `fields` stand for.
  ConnectSchema schema;
  /// At most one of these three is set.
  std::vector<Part> fields;
  std::optional<Slot> slot;
  std::string json;
  /// The value is null, whatever they say.
  bool is_null = false;
};

/// The columns of an outbox that decide more than the bytes of a record, by index.
struct OutboxColumns {
  std::size_t id = 0, route = 0, payload = 0;
  std::optional<std::size_t> partition, timestamp;
  /// Absent if the payload is not expanded.
  std::optional<Inference> expansion;
};

/// What the rows of an outbox that share a draft have in common.
struct OutboxRow {
  std::string route;
  bool has_empty_payload = false;
  /// Absent if the payload is not expanded.
  std::optional<ConnectSchema> payload_schema;
};

struct Draft {
  /// True if the value is one of Debezium's change events.
  bool is_envelope() const { return value && value->has_fields() && value->schema.name.ends_with(".Envelope"); }
  bool is_tombstone() const { return !value || value->is_null; }

  std::string topic;
  /// Absent where there is no schema either.
  std::optional<Part> key, value;
  /// Each has its name as its schema's `field`.
  std::vector<Part> headers;
  /// For a tombstone, the value of its delete. Debezium's two records share their headers until a transform copies
  /// them.
  std::optional<Part> deleted;
  /// An outbox router sets the columns. Without a row it then drops the record, which is how an outbox is found.
  std::optional<OutboxColumns> outbox;
  const OutboxRow* outbox_row = nullptr;
};

}  // namespace detoast
