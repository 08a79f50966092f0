#pragma once

#include <span>
#include <string_view>

#include "processor/model/batch.h"
#include "processor/model/table_schema.h"

namespace detoast {

/// A column's value in a row, in the source's encoding.
struct RawValue {
  Presence presence = Presence::null;
  std::string_view text;
};

/// Adds the event of a row that a snapshot or a backfill has read. Its values must live as long as the batch.
Event& add_read_row(const TableSchema& schema, std::span<const RawValue> row, const CaptureFacts& facts, Batch& batch);

/// Adds the delete of a row of which only the key is known.
Event& add_removal(const TableSchema& schema, std::string_view key, const CaptureFacts& facts, Batch& batch);

}  // namespace detoast
