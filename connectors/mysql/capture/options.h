#pragma once

#include "connectors/kit/source_type.h"
#include "connectors/mysql/binlog/coordinates.h"
#include "connectors/mysql/client/address.h"

namespace detoast::mysql {

/// Starts what a state folder of such a capture belongs to, and the name by which a sink knows it. The pipeline's own
/// name follows each.
inline constexpr std::string_view capture_pipeline = "capture from MySQL as ";
inline constexpr std::string_view sink_pipeline_prefix = "mysql.";

std::vector<Option> source_options();

struct CaptureOptions {
  /// What the arguments say by themselves. The settings must outlive the options.
  CaptureOptions(const Arguments& arguments, const CaptureSettings& its_settings);

  bool keeps_copy() const { return settings->is_for_tables; }

  const CaptureSettings* settings;
  Address address;
  TableChoice choice;
  std::string pipeline;
  std::string state_folder;
  /// Where a first start begins; absent for the end of the log.
  std::optional<Coordinates> start_at;
  /// Where changes have been lost, forget the stored values and go on.
  bool accept_gap = false;
  bool exit_at_end = false;
  bool is_standby = false;
  /// This process has read the log before.
  bool has_run = false;
  /// As CaptureSetup's.
  std::size_t chunk_bytes = 0, readers = 1;
};

}  // namespace detoast::mysql
