#pragma once

#include "formats/debezium/draft/debezium_mapping.h"

namespace detoast::mysql {

const DebeziumMapping& debezium_mapping();

}  // namespace detoast::mysql
