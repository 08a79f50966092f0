#pragma once

#include <optional>
#include <string>

#include "formats/debezium/settings/capture_settings.h"
#include "formats/json/json_index.h"
#include "processor/model/record.h"

namespace detoast {

/// Throws ErrorKind::usage unless the table has the columns of that one of Eventuate's.
void check_eventuate_table(const TableSchema& table, EventuateSettings::Table kind);

/// Writes the rows of Eventuate Tram's table `message`, or of Eventuate Local's table `events`, as Eventuate CDC does.
/// Updates, deletes, and rows that are marked as published make no message.
class EventuateEncoder final : public RecordEncoder {
 public:
  explicit EventuateEncoder(const EventuateSettings& settings) : settings_(settings) {}

  std::span<const Record> encode(const Item& item) override;

 private:
  /// Nothing for NULL, and for a column that the table lacks.
  std::optional<std::string_view> text_of(const Event& event, std::string_view column);
  std::string_view made_id(const Event& event, std::string_view column);
  JsonValue read_headers(const Event& event);
  void write_tram(const Event& event);
  void write_local(const Event& event);
  void append_member(std::string_view name, std::optional<std::string_view> text);

  EventuateSettings settings_;
  JsonIndex index_;
  Arena texts_;
  std::string body_;
  Record record_;
};

}  // namespace detoast
