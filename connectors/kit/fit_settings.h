#pragma once

// Where a capture's settings meet its source and its sink.

#include "connectors/kit/source_type.h"

namespace detoast {

/// Throws ErrorKind::usage if the sink or the registry does not go with the formats of keys and values.
void check_formats(const Arguments& arguments, const CaptureSettings& settings, const SinkType& sink);

/// Gives the settings the source's mapping, and takes out what only a sink of records has. Throws ErrorKind::usage for
/// a connector of another kind of database.
void fit_settings(CaptureSettings& settings, const Arguments& arguments, const SourceType& source,
                  const SinkTraits& sink);

/// `type` is as connector_type_of() gives it. Throws ErrorKind::usage.
void check_connector_fits(const std::string& type, const SourceType& source);

}  // namespace detoast
