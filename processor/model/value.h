#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <variant>
#include <vector>

#include "processor/base/arena.h"
#include "processor/model/column_type.h"

namespace detoast {

/// A cell's value in a form that does not depend on its source.
struct Value {
  /// UTF-8. A UUID is its usual 36 characters.
  struct Text {
    std::string_view text;
  };
  struct Bytes {
    std::string_view bytes;
  };
  /// An optional minus, digits and an optional point. It has no exponent.
  struct Decimal {
    std::string_view digits;
  };
  struct Date {
    std::int32_t days_since_1970;
  };
  struct Time {
    std::int64_t micros_since_midnight;
  };
  /// In UTC if its type has a time zone.
  struct Timestamp {
    std::int64_t micros_since_1970;
  };
  /// The source's own text, for a type that has none of these forms, and for a value that its type's form cannot hold,
  /// such as an infinite date, a decimal NaN or an array of several dimensions.
  struct SourceText {
    std::string_view text;
  };
  /// Only an element of a list can be NULL, which is std::monostate.
  using List = std::vector<Value>;

  std::variant<std::monostate, bool, std::int64_t, double, Text, Bytes, Decimal, Date, Time, Timestamp, List,
               SourceText>
      form;
};

/// Turns the bytes of a source's cells into values.
class ValueReader {
 public:
  virtual ~ValueReader() = default;

  /// The value's views point into `bytes` or `arena`. Bytes that are not of this type throw ErrorKind::failed.
  virtual Value read(const ColumnType& type, std::string_view bytes, Arena& arena) const = 0;
  /// For a source whose cells can be patches: what the patch makes of the value before it. It lies in `arena`. Throws
  /// ErrorKind::failed if the two do not fit.
  virtual std::string_view patched(std::string_view /*bytes*/, std::string_view /*patch*/, Arena& /*arena*/) const {
    throw std::logic_error("this source has no patches");
  }
};

}  // namespace detoast
