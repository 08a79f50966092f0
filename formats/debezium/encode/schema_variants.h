#pragma once

#include <map>

#include "formats/debezium/encode/event_format.h"
#include "formats/debezium/encode/event_schemas.h"

namespace detoast {

/// What a format makes of a table's envelope schema. An event gets Debezium's schema unless that would lose one of its
/// NULLs: the catalog may be newer than the event, and converters read a null as the field's default.
template <class Made>
class SchemaVariants {
 public:
  /// The table must outlive this.
  SchemaVariants(const TableSchema& table, const EventOptions& options, bool defaults_hide_nulls)
      : table_(&table), options_(options), fields_(envelope_schema(table, options, {}).parts[0].parts) {
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      if (!defaults_hide_nulls) fields_[i].default_json.clear();
      if (loses_nulls(fields_[i])) losing_nulls_.push_back(i);
    }
  }

  /// Valid until the next call. `make` takes a ConnectSchema.
  template <class Make>
  const Made& of(const Envelope& envelope, const Make& make) {
    made_optional_.clear();
    for (const std::size_t i : losing_nulls_) {
      const bool in_before = envelope.before != nullptr && envelope.event.capture.old_row_is_whole &&
                             has_lost_null(fields_[i], (*envelope.before)[i], *options_.mapping);
      if (in_before ||
          (envelope.after != nullptr && has_lost_null(fields_[i], (*envelope.after)[i], *options_.mapping))) {
        made_optional_.push_back(i);
      }
    }
    if (const auto found = made_.find(made_optional_); found != made_.end()) return found->second;
    if (made_.size() == max_variants) made_.clear();
    return made_.emplace(made_optional_, make(envelope_schema(*table_, options_, made_optional_))).first->second;
  }

 private:
  static constexpr std::size_t max_variants = 16;

  const TableSchema* table_;
  EventOptions options_;
  std::vector<ConnectSchema> fields_;
  std::vector<std::size_t> losing_nulls_;
  OptionalColumns made_optional_;
  std::map<OptionalColumns, Made> made_;
};

}  // namespace detoast
