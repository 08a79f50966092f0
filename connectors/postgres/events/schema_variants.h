#pragma once

#include <map>

#include "connectors/postgres/events/event_format.h"
#include "connectors/postgres/events/event_schemas.h"

namespace detoast::postgres {

/// What a format makes of a layout's envelope schema. An event gets Debezium's schema unless that would lose one of its
/// NULLs: the catalog may be newer than the event, and converters read a null as the field's default.
template <class Made>
class SchemaVariants {
 public:
  /// The layout must outlive this.
  SchemaVariants(const TableLayout& layout, const ValueModes& modes, bool defaults_hide_nulls)
      : layout_(&layout), modes_(modes), fields_(envelope_schema(layout, modes, {}).parts[0].parts) {
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      if (!defaults_hide_nulls) fields_[i].default_json.clear();
      if (is_tight(fields_[i])) tight_.push_back(i);
    }
  }

  /// Valid until the next call. `make` takes a ConnectSchema.
  template <class Make>
  const Made& of(const Envelope& envelope, const Make& make) {
    loosened_.clear();
    for (const std::size_t i : tight_) {
      const bool in_before = envelope.before != nullptr && envelope.change.old_is_whole &&
                             needs_loosening(fields_[i], (*envelope.before)[i]);
      if (in_before || (envelope.after != nullptr && needs_loosening(fields_[i], (*envelope.after)[i]))) {
        loosened_.push_back(i);
      }
    }
    if (const auto found = made_.find(loosened_); found != made_.end()) return found->second;
    if (made_.size() == max_variants) made_.clear();
    return made_.emplace(loosened_, make(envelope_schema(*layout_, modes_, loosened_))).first->second;
  }

 private:
  static constexpr std::size_t max_variants = 16;

  const TableLayout* layout_;
  ValueModes modes_;
  std::vector<ConnectSchema> fields_;
  std::vector<std::size_t> tight_;
  Loosened loosened_;
  std::map<Loosened, Made> made_;
};

}  // namespace detoast::postgres
