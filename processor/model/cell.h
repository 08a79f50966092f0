#pragma once

#include <cstdint>
#include <string_view>

namespace detoast {

enum class Presence : std::uint8_t { present, null, withheld };

/// What became of a withheld value.
enum class Fill : std::uint8_t {
  none,        ///< Not withheld, or not yet looked at.
  exact,       ///< The value the row had at this event.
  looked_up,   ///< Read from the source after the event, so possibly newer.
  unresolved,  ///< Unknown.
};

/// How a value's bytes are to be read. A stored value only fills a cell of its own encoding. The numbers are stored.
enum class Encoding : std::uint8_t {
  opaque = 0,
  postgres_text = 1,
  json_string = 2,
  json_array = 3,
  json_object = 4,
  json_scalar = 5,
  json_any = 6,  ///< Only on a withheld cell: any JSON value fits.
  avro = 7,      ///< The cell's `type` says of which schema.
  protobuf = 8,  ///< The same.
  mysql_text = 9,
};

inline bool fits(Encoding stored, Encoding wanted) {
  return stored == wanted ||
         (wanted == Encoding::json_any && stored >= Encoding::json_string && stored <= Encoding::json_scalar);
}

/// The shapes that Debezium gives its placeholder. Each tells something of how the column's values are encoded.
enum class MarkerForm : std::uint8_t {
  none,
  text,
  base64,
  hstore_text,
  hstore_map,
  text_array,
  base64_array,
  number_array,
  uuid_array,
};

/// What the connector hides of a column's values, which a lookup must hide too.
enum class Masking : std::uint8_t {
  none,
  hashed,  ///< The marker came as a hash, and so do the values.
  hidden,  ///< In a way that cannot be repeated, so the column is never looked up.
};

struct Cell {
  std::string_view name;
  /// The value, if it is present or has been filled.
  std::string_view bytes;
  /// For a withheld cell, the bytes of the record that stand in for the value, or its patch.
  std::string_view marker;
  /// Tells the column's types apart; zero if the input does not say.
  std::uint32_t type = 0;
  Presence presence = Presence::null;
  /// A decoder that finds a withheld value elsewhere in the message sets `bytes` and Fill::exact itself.
  Fill fill = Fill::none;
  Encoding encoding = Encoding::opaque;
  MarkerForm marker_form = MarkerForm::none;
  /// False for fixed-width types, which are never stored out of line.
  bool can_be_withheld = true;
  /// False if the record has no way to say NULL for it.
  bool can_be_null = true;
  /// The user declared that null in this column means "unchanged".
  bool null_is_marker = false;
  /// An earlier detoast flagged this value as looked up, so it is not worth remembering.
  bool inexact = false;
  /// The value has changed, and the log has only how: see ValueReader::patched().
  bool is_patch = false;
  Masking masking = Masking::none;
  /// The connector cuts values to this many characters; zero if it does not.
  std::uint32_t truncated_to = 0;

  /// A cell that was filled with NULL has Presence::null, and keeps its `fill`.
  bool has_value() const {
    return presence == Presence::present ||
           (presence == Presence::withheld && (fill == Fill::exact || fill == Fill::looked_up));
  }
  /// It has changed, and the log does not say how.
  bool is_lost() const { return is_patch && marker.empty(); }
  bool is_open() const { return presence == Presence::withheld && !has_value(); }
};

}  // namespace detoast
