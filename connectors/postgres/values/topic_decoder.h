#pragma once

#include <memory>

#include "formats/debezium/draft/column_decoder.h"

namespace detoast::postgres {

/// As DebeziumMapping::decoder_for. The cells that it makes are Postgres's text.
std::unique_ptr<ColumnDecoder> topic_decoder(const ColumnHints& hints);

}  // namespace detoast::postgres
